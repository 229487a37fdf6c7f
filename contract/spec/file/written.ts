// From a tree to plain data. It refuses values that YAML reads differently from what the writer probably meant.
import { IGNORED_KEY, type JsonSchema, knownKeys, schemaAt, takesText } from '../json-schema.ts';
import { fieldName, type Mistake, shown } from './mistake.ts';
import type { Entry, Tree } from './tree.ts';

/** Mappings that could be meant either way when left blank, and where a wrong guess replaces hosts. */
const NEVER_BLANK = new Map([
  ['repair', 'Write `repair: {}` to turn it on, or remove the key.'],
  ['image', 'Name an image, or remove the key for the default one.'],
]);

/** In much of Europe, 1.200 is twelve hundred. */
const MAYBE_THOUSANDS = /^[1-9]\d{0,2}\.\d{3}$/;

interface Place {
  path: PropertyKey[];
  schema: JsonSchema | undefined;
  mistakes: Mistake[];
}

export function toWritten(tree: Tree, schema: JsonSchema): { value: unknown; mistakes: Mistake[] } {
  const mistakes: Mistake[] = [];
  return { value: valueOf(tree, { path: [], schema, mistakes }), mistakes };
}

function valueOf(tree: Tree, place: Place): unknown {
  switch (tree.kind) {
    case 'list':
      return tree.items.map((item, index) => valueOf(item, inside(place, index)));
    case 'map':
      return Object.fromEntries(
        [...tree.entries]
          .filter(([key, entry]) => isKept(key, entry, place))
          .map(([key, { value }]) => [key, valueOf(value, inside(place, key))]),
      );
    case 'scalar':
      return scalarOf(tree, place);
  }
}

function inside(place: Place, step: PropertyKey): Place {
  return { ...place, path: [...place.path, step], schema: schemaAt(place.schema, step) };
}

function isKept(key: string, { keyAt, value }: Entry, place: Place): boolean {
  if (place.path.length === 0 && IGNORED_KEY.test(key)) return false;
  const field = inside(place, key);
  if (key === '__proto__') {
    // Zod would skip it in silence.
    place.mistakes.push({ at: keyAt, message: `${fieldName(field.path)} is not a usable key. Rename it.` });
    return false;
  }
  if (value.kind !== 'scalar' || value.value !== null || !knownKeys(place.schema).includes(key)) return true;

  // A `null` that is spelled out unsets a field, which is how a merged one is taken back.
  if (value.source !== '') return false;
  const advice = NEVER_BLANK.get(key);
  if (advice) place.mistakes.push({ at: value.at, message: `${fieldName(field.path)} is blank. ${advice}` });
  return field.schema?.type !== 'object' && field.schema?.type !== 'array';
}

function scalarOf({ at, value, source }: Tree & { kind: 'scalar' }, { path, schema, mistakes }: Place): unknown {
  if (path[0] === 'limits' && typeof value === 'number' && MAYBE_THOUSANDS.test(source)) {
    const message = `${fieldName(path)}: ${source} is ambiguous. Write ${source.replace('.', '')} or ${Number(value.toFixed(2))}.`;
    mistakes.push({ at, message });
  }
  if (!takesText(schema) || String(value) === source) return value;
  // As text, `TRUE` would not match the running servers' flag. A pool's stays text, which its hosts' digests cover.
  if (typeof value === 'boolean' && path.slice(0, -1).join('.') === 'controlPlane.k3sConfig') return value;
  // The status of a Kubernetes condition is "True", and never "true".
  if (typeof value === 'boolean') return source;
  if (typeof value === 'number') {
    const cause = `${fieldName(path)}: ${shown(source)} is read as the number ${value}.`;
    mistakes.push({ at, message: `${cause} ${howToMend(path, source)}` });
  }
  return value;
}

function howToMend(path: PropertyKey[], source: string): string {
  return path.join('.') === 'k3s.version'
    ? 'Write a full release, such as v1.34.3+k3s1, or `cluster`.'
    : `Put it in quotes: "${shown(source)}".`;
}
