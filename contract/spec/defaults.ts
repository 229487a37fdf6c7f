// A spec with every default filled in, still in the form in which it is written.
import { own } from '../collections.ts';
import { type JsonSchema, longFormSchema, schemaAt } from './json-schema.ts';
import { parseSpec, type WrittenSpec } from './spec.ts';

function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * The parsed value has the defaults and the long forms. It cannot be written back where parsing changes its kind, as
 * for a duration, or its keys, as for a gate. There the written value is taken, or else the schema's default.
 */
function filled(schema: JsonSchema | undefined, given: unknown, parsed: unknown): unknown {
  const written = given ?? schema?.default;
  if (schema?.type === 'string' && typeof parsed === 'number') return written;
  const value = parsed ?? written;
  if (value === undefined || (value === '' && written === undefined)) return undefined;
  if (schema?.type === 'array') {
    const items = [written].flat();
    return [value].flat().map((item, index) => filled(schemaAt(schema, index), items[index], item));
  }
  if (!isMapping(value)) return value;
  const entries = Object.keys(schema?.properties ?? value).map((key) => {
    const part = (of: unknown): unknown => (isMapping(of) ? own(of, key) : undefined);
    return [key, filled(schemaAt(schema, key), part(written), part(parsed))] as const;
  });
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

export function withDefaults(written: unknown): WrittenSpec {
  return filled(longFormSchema(), written, parseSpec(written)) as WrittenSpec;
}
