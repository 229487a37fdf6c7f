// The settings that say when and how a host may be taken out of service.
import parseJsonPath from 'jsonpath-rfc9535/parser';
import { z } from 'zod';
import { dnsLabel, duration, labels, list, objectName, poolName, positiveDuration, scalar, text } from './values.ts';

export const drainSchema = z.strictObject({
  emptyDir: z
    .enum(['evict', 'block'])
    .default('evict')
    .describe('Pods with an emptyDir volume, whose content is lost.'),
  ownerless: z.enum(['evict', 'block']).default('block').describe('Pods that no controller would recreate.'),
  singleReplica: z
    .enum(['evict', 'surge'])
    .default('evict')
    .describe('With `surge`, a one-replica Deployment gets a ready second pod before its first is evicted.'),
  revertedSurge: z
    .enum(['evict', 'block'])
    .default('block')
    .describe('A Deployment whose second replica something takes away, as Argo CD or an autoscaler does.'),
  pinned: z
    .enum(['ignore', 'block'])
    .default('block')
    .describe('Pods that their controller ties to this host. With `ignore`, they stop with it.'),
  unschedulable: z
    .enum(['evict', 'block'])
    .default('block')
    .describe('Pods that no other node could run. With `evict`, they are left Pending.'),
  sharedPaths: list(z.string().startsWith('/', 'expected an absolute path'))
    .default([])
    .describe("Directories that hold nothing of one host's own, such as an NFS mount."),
});

function accepts(parse: (value: string) => unknown): (value: string) => boolean {
  return (value) => {
    try {
      parse(value);
      return true;
    } catch {
      return false;
    }
  };
}

const jsonPath = text
  .transform((path) =>
    path
      .replace(/^\{(.*)\}$/, '$1')
      .replace(/^(?![$.[])/, '.')
      .replace(/^(?!\$)/, '$'),
  )
  .refine(accepts(parseJsonPath), 'not a JSONPath, such as .status.phase');

const resources = {
  apiVersion: z.string().regex(/^([a-z0-9][a-z0-9.-]*\/)?v[a-z0-9]+$/, 'expected group/version, such as apps/v1'),
  kind: z.string().regex(/^[A-Za-z][A-Za-z0-9]*$/, 'expected a kind, such as Deployment'),
  namespace: dnsLabel(63).optional(),
  name: objectName.optional(),
  selector: labels.optional(),
  path: jsonPath,
};

export const gateSchema = z
  .strictObject({
    available: z
      .strictObject({
        kind: z.enum(['Deployment', 'StatefulSet', 'DaemonSet']).default('Deployment'),
        namespace: dnsLabel(63).default('default'),
        name: objectName,
      })
      .optional()
      .describe('Every replica of this workload is available.'),
    value: z
      .strictObject({ ...resources, equals: list(scalar, 1) })
      .optional()
      .describe(
        'The path yields at least one value, and each is in `equals`. Unless it has a filter or a wildcard, every resource must have the field.',
      ),
    noneNamesHost: z
      .strictObject(resources)
      .optional()
      .describe('In no such resource does the path yield the name of the host.'),
    before: list(z.enum(['disrupt', 'evict', 'delete']), 1)
      .default(['disrupt', 'delete'])
      .describe(
        'When the gate must hold: `disrupt` (the cordon), `evict` (the first eviction, after the `preDrain` hooks) or `delete`. Default: `[disrupt, delete]`.',
      ),
  })
  .transform(({ before, available, value, noneNamesHost }, context) => {
    const checks = [
      available && ({ check: 'available', ...available } as const),
      value && ({ check: 'value', ...value } as const),
      noneNamesHost && ({ check: 'noneNamesHost', ...noneNamesHost } as const),
    ].filter((check) => check !== undefined);
    if (checks[0] && checks.length === 1) return { ...checks[0], before };
    context.addIssue('a gate has exactly one of available, value and noneNamesHost');
    return z.NEVER;
  });

export const hookSchema = z.strictObject({
  image: text,
  command: list(scalar, 1)
    .refine(([program]) => !/\s/.test(String(program)), 'no shell splits this; write it as [program, argument, ...]')
    .describe('The program and its arguments. There is no shell, but Kubernetes expands `$(VAR)`.'),
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'not a variable name'), scalar).default({}),
  envFromSecrets: list(objectName).default([]).describe("Secrets in the hook's namespace, as variables."),
  namespace: dnsLabel(63).default('fleetwright'),
  serviceAccount: objectName.optional(),
  runOn: z.enum(['any', 'host']).default('any').describe('With `host`, the Job runs on the host that it is about.'),
  timeout: positiveDuration.prefault('10m'),
});

export const hooksSchema = z.strictObject({
  postJoin: list(hookSchema).default([]).describe('Jobs that run once a new host is ready.'),
  preDrain: list(hookSchema).default([]).describe('Jobs that run before the first eviction.'),
  preDelete: list(hookSchema).default([]).describe('Jobs that run after the drain.'),
});

export const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;
const dayHelp = `expected a day: ${DAYS.join(', ')}`;
const day = z
  .string(dayHelp)
  .toLowerCase()
  .transform((name) => name.replace(/^(mon|tue|wed|thu|fri|sat|sun)(s|nes|rs|ur)?day$/, '$1'))
  .pipe(z.enum(DAYS, dayHelp));
const timeHelp = 'expected a time of day, such as "02:00"';
const timeOfDay = z
  .string(timeHelp)
  .regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, timeHelp)
  .transform((time) => time.padStart(5, '0'));

const windowSchema = z
  .strictObject({
    days: list(day, 1)
      .default([...DAYS])
      .describe('The days on which the window opens, from `mon` to `sun`. Default: all.'),
    from: timeOfDay,
    to: timeOfDay.describe('Such as "05:00". A time before `from` is on the next day.'),
    timeZone: text.default('UTC').refine(
      accepts((timeZone) => new Intl.DateTimeFormat('en', { timeZone })),
      'not a time zone, such as Europe/Berlin',
    ),
  })
  .refine(({ from, to }) => from !== to, 'the window is empty; a whole day is from "00:00" to "24:00"');

const concurrency = z.union(
  [z.int().min(1), z.string().regex(/^(100|[1-9]\d?)%$/)],
  'expected a number from 1, or a percentage',
);

export const clusterRolloutSchema = z.strictObject({
  order: list(poolName).default([]).describe('These pools roll one after the other, and then the rest together.'),
  concurrency: concurrency.optional().describe('How many hosts are disrupted at once, in all pools together.'),
});

export const rebootSchema = z.strictObject({
  whenRequired: z.boolean().default(false).describe('Reboot a host that reports that it needs it.'),
  maxUptime: positiveDuration.optional().describe('Reboot a host that has been up for longer.'),
});

export const rolloutSchema = z.strictObject({
  strategy: z
    .enum(['replace', 'rebuild'])
    .default('replace')
    .describe('With `rebuild`, a host keeps its server and gets a fresh disk, if that mends its drift.'),
  concurrency: concurrency
    .default(1)
    .describe('How many hosts are disrupted at once, after one canary: a number, or a share such as `25%`.'),
  ahead: z.int().min(0).max(50).default(0).describe('How many replacements may boot before their turn, up to 50.'),
  soak: duration.prefault('0s').describe('How long the canary must stay ready before the rest follow.'),
  windows: list(windowSchema).default([]).describe('When voluntary disruption may start. None means always.'),
  backoff: positiveDuration.prefault('1h').describe('How long converge leaves a host that it could not disrupt.'),
});

export type DrainSettings = z.output<typeof drainSchema>;
export type Gate = z.output<typeof gateSchema>;
export type GateStage = Gate['before'][number];
export type Hook = z.output<typeof hookSchema>;
export type HookStage = keyof z.output<typeof hooksSchema>;
export type Window = z.output<typeof windowSchema>;
