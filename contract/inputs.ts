// What each workflow takes.
import { z } from 'zod';
import { Failure } from './failures.ts';
import type { WorkflowType } from './names.ts';
import { poolCount } from './spec/pool.ts';
import { k3sRelease } from './spec/spec.ts';
import { clusterName, dnsLabel, objectName, poolName, positiveDuration } from './spec/values.ts';
import { describeIssues } from './text/issues.ts';
import { RESTART_METHODS } from './values.ts';

const common = { cluster: clusterName, dryRun: z.boolean().default(false) };
const spec = z.record(z.string(), z.unknown(), 'expected the spec as an object').optional();
const consent = { data: z.enum(['keep', 'discard']).default('keep'), force: z.boolean().default(false) };
const overwrite = z.strictObject({ pool: poolName, current: z.int(), file: z.int() });

const message = z.string().max(500, 'longer than 500 characters').optional();
const approve = z
  .union([z.boolean(), z.array(z.string()).max(5000)], 'expected true or a list of step IDs')
  .default(false);

const restriction = { for: positiveDuration.optional(), message };

const restart = z.strictObject({
  pool: poolName,
  /** Default: the pool's `rollout.strategy`. */
  by: z.enum(RESTART_METHODS).optional(),
  olderThan: positiveDuration.optional(),
  ignoreWindows: z.boolean().default(false),
});

export const inputSchemas = {
  'add-node': z.strictObject({ ...common, pool: poolName }),
  'roll-worker': z.strictObject({ ...common, ...consent, node: objectName }),
  'delete-host': z
    .strictObject({
      ...common,
      ...consent,
      node: objectName.optional(),
      statefulSet: z.strictObject({ namespace: dnsLabel(63), name: objectName }).optional(),
      keepCount: z.boolean().default(false),
    })
    .refine(({ node, statefulSet }) => !node !== !statefulSet, 'give exactly one of node and statefulSet')
    .refine(
      ({ statefulSet, force, keepCount }) => !statefulSet || !(force || keepCount),
      'force and keepCount go with node',
    ),
  'converge-cluster': z
    .strictObject({
      ...common,
      spec,
      approve,
      /** What `approve: true` does, for use beside a list of step IDs. */
      releaseBrakes: z.boolean().default(false),
      refreshImages: z.boolean().default(false),
      /** Which manual count changes `spec` may undo: any (the default), none, or those of a report's `overwrites`. */
      overwrite: z
        .union([z.boolean(), z.array(overwrite).max(5000)], "expected true, false or a report's overwrites")
        .optional(),
      /** Stores nothing if an image or a look-up has failed, since the plan then leaves steps out. */
      completePlan: z.boolean().optional(),
      /** Puts `spec` into the report of a dry run. */
      includeSpec: z.boolean().optional(),
      /** Puts into the report of a dry run the revisions, or the holds that take a list of every pod to find. */
      include: z.array(z.enum(['revisions', 'holds'])).optional(),
      /** For the revision that this run stores. */
      message,
      /** In place of `spec`: goes back to a revision, by default the one before the latest. */
      undo: z.strictObject({ toRevision: z.int().min(1).optional() }).optional(),
      scale: z.strictObject({ pool: poolName, count: poolCount }).optional(),
      restart: restart.optional(),
      cancelRestart: z.strictObject({ pool: poolName }).optional(),
      /** Sets `k3s.version`, and tries again what an earlier failure has halted. */
      upgrade: z.strictObject({ version: k3sRelease }).optional(),
    })
    .refine(
      ({ spec, undo, scale, restart, cancelRestart, upgrade }) =>
        [spec, undo, scale, restart, cancelRestart, upgrade].filter(Boolean).length <= 1,
      'give at most one of spec, undo, scale, restart, cancelRestart and upgrade',
    )
    .refine(
      ({ undo, refreshImages }) => !(undo && refreshImages),
      'undo restores the image pins, so it cannot refresh them',
    ),
  'trial-host': z.strictObject({ ...common, pool: poolName, spec }),
  'reboot-host': z.strictObject({ ...common, node: objectName }),
  'rebuild-host': z.strictObject({ ...common, node: objectName, data: consent.data }),
  'pause-rollout': z.strictObject({ ...common, pool: poolName.optional(), ...restriction }),
  'resume-rollout': z.strictObject({ ...common, pool: poolName.optional() }),
  'hold-host': z.strictObject({ ...common, node: objectName, ...restriction }),
  'release-host': z.strictObject({ ...common, node: objectName }),
  'roll-control-plane': z.strictObject({ ...common, ...consent, node: objectName }),
  'upgrade-cluster': z.strictObject({
    ...common,
    version: k3sRelease,
    approve,
    releaseBrakes: z.boolean().default(false),
    message,
  }),
  'create-cluster': z.strictObject({ ...common, spec: spec.unwrap() }),
  'destroy-cluster': z
    .strictObject({ ...common, confirm: z.string().optional(), data: consent.data })
    .refine(({ cluster, confirm, dryRun }) => confirm === cluster || (dryRun && confirm === undefined), {
      path: ['confirm'],
      error: "expected the cluster's name",
    }),
  'autoscale-cluster': z.strictObject(common),
} satisfies Record<WorkflowType, z.ZodType>;

export type Input<T extends WorkflowType> = z.input<(typeof inputSchemas)[T]>;
export type ParsedInput<T extends WorkflowType> = z.output<(typeof inputSchemas)[T]>;

export function parseInput<T extends WorkflowType>(type: T, args: readonly unknown[]): ParsedInput<T> {
  if (args.length !== 1)
    throw new Failure('InvalidInput', `${type} takes one JSON object, and got ${args.length} arguments.`);
  const parsed = inputSchemas[type].safeParse(args[0]);
  if (parsed.success) return parsed.data as ParsedInput<T>;
  throw new Failure('InvalidInput', `The input of ${type} is not valid: ${describeIssues(parsed.error)}.`);
}
