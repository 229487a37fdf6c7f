// The kinds of value that a spec is made of.
import parseDuration from 'parse-duration';
import { z } from 'zod';
import type { Labels } from '../values.ts';

const DURATION = /^(\d+(\.\d+)?\s*(ms|s|m|h|d|w)\s*)+$/;
const LONGEST_MS = 10 * 365 * 86_400_000;
const durationHelp = 'expected a duration with a unit, such as 90s, 10m or 1h30m';

/** Written as text, understood as milliseconds. */
export const duration = z
  .string(durationHelp)
  .trim()
  .regex(DURATION, durationHelp)
  .transform((text) => Math.round(parseDuration(text) ?? 0))
  .pipe(z.number().max(LONGEST_MS, 'longer than ten years'));

export const positiveDuration = duration.pipe(z.number().positive('must be longer than zero'));

/** A list, or a single value in its place. */
export function list<T extends z.ZodType>(item: T, min = 0): z.ZodType<z.output<T>[], z.input<T> | z.input<T>[]> {
  const items = z.array(item).min(min, `needs at least ${min} value`).max(200);
  const wrap = (value: unknown): unknown => (value === undefined || Array.isArray(value) ? value : [value]);
  return z.preprocess(wrap, items) as z.ZodType<z.output<T>[], z.input<T> | z.input<T>[]>;
}

export const text = z.string().min(1, 'must not be empty');

export function dnsLabel(maxLength: number): z.ZodString {
  return z
    .string()
    .max(maxLength, `longer than ${maxLength} characters`)
    .regex(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/, 'use lower-case letters, digits and inner hyphens');
}

export const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/, 'use lower-case letters, digits, and inner dots and hyphens');

/** A server type or a location. Hetzner's console shows them in capitals, and its API wants lower case. */
export const hetznerName = z
  .string()
  .trim()
  .regex(/^[A-Za-z0-9-]+$/, 'expected one name of letters, digits and hyphens; write several as [a, b]')
  .toLowerCase();

// Kubernetes and Hetzner have the same rules for labels, and nothing that passes them can escape a selector.
const NAME = '[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?';
const PREFIX = '[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?';

export const LABEL_KEY = new RegExp(`^(${PREFIX}/)?${NAME}$`);

export const labelKey = z
  .string()
  .regex(LABEL_KEY, 'not a label key: [prefix/]name, of letters, digits and inner . _ -');

/** `true` and `3` are what people mean by them. A fraction is refused: `1.10` would silently become "1.1". */
export const scalar = z
  .union([z.string(), z.boolean(), z.int()], 'expected text; put it in quotes')
  .transform((value) => String(value));

export const labelValue = scalar.pipe(
  z.string().regex(new RegExp(`^(${NAME})?$`), 'not a label value: up to 63 letters, digits and inner . _ -'),
);

type Scalar = z.input<typeof scalar>;
type WrittenLabels = Record<string, Scalar> | string | (string | { key: string; value: Scalar })[];

const pairHelp = 'expected key=value, or a mapping of `key` and `value`. For an empty value write key=.';

/** A mapping; or a list of `key=value` as kube-hetzner has it, or of `{key, value}` as hetzner-k3s does. */
function labelMap(key: z.ZodString): z.ZodType<Labels, WrittenLabels> {
  const pair = z.preprocess(
    (item) => (typeof item === 'string' ? (/^(?<key>[^=]*)=(?<value>.*)$/s.exec(item)?.groups ?? item) : item),
    z.strictObject({ key: z.unknown(), value: z.unknown() }).refine((both) => Object.keys(both).length === 2),
  );
  const checked = z.object({ key, value: labelValue });
  const toMapping = (written: unknown, context: z.RefinementCtx): unknown => {
    if (typeof written !== 'string' && !Array.isArray(written)) return written;
    const found = new Map<string, string>();
    for (const [index, item] of [written].flat().entries()) {
      const report = (message: string, path: PropertyKey[] = []): void =>
        context.addIssue({ code: 'custom', message, path: [index, ...path] });
      const split = pair.safeParse(item).data;
      const label = split && checked.safeParse(split);
      if (!label) report(pairHelp);
      else if (!label.success) label.error.issues.forEach(({ message, path }) => report(message, path));
      else if ((found.get(label.data.key) ?? label.data.value) === label.data.value)
        found.set(label.data.key, label.data.value);
      else report(`${label.data.key} has another value earlier in the list. Keep one of the two.`);
    }
    return Object.fromEntries(found);
  };
  return z.preprocess(toMapping, z.record(key, labelValue)) as z.ZodType<Labels, WrittenLabels>;
}

export const labels = labelMap(labelKey);

/** A key that an operator may have us set. */
export const settableKey = labelKey.refine(
  (key) => !/^(fleetwright|hetzner\.cloud)\/|^kubernetes\.io\/(hostname|arch|os)$/.test(key),
  'this key is reserved',
);

export const settableLabels = labelMap(settableKey);

const TAINT = /^(?<key>[^=:]+)(=(?<value>[^:]*))?:(?<effect>\w+)$/;
const effectInValue = z.strictObject({ key: z.string(), value: z.string().regex(/^[^:]*:\w+$/) });

/** Splits `key=value:Effect`, and the `{key, value: value:Effect}` of hetzner-k3s. Anything else passes through. */
export function splitTaint(written: unknown): unknown {
  if (typeof written === 'string') return TAINT.exec(written)?.groups ?? written;
  const taint = effectInValue.safeParse(written).data;
  const [value, effect] = taint?.value.split(':') ?? [];
  return taint ? { key: taint.key, value, effect } : written;
}

export const CLUSTER_NAME_LENGTH = 24;

export const POOL_NAME_LENGTH = 20;

export const clusterName = dnsLabel(CLUSTER_NAME_LENGTH);

export const poolName = dnsLabel(POOL_NAME_LENGTH);
