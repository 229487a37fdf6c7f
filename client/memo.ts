// What the client writes on a run, so that a list can tell who did what without reading its history.
import { z } from 'zod';
import type { WorkflowType } from '../contract/names.ts';
import { escapeMarkdown } from '../contract/text/status-text.ts';
import { qualified } from '../contract/text/words.ts';

export const memoSchema = z.object({
  cluster: z.string().nullable(),
  /** The pool, node or StatefulSet. */
  target: z.string().nullable(),
  dryRun: z.boolean(),
  startedBy: z.string(),
});

export type Memo = z.output<typeof memoSchema>;

const anyInput = z
  .object({
    cluster: z.string(),
    pool: z.string(),
    node: z.string(),
    statefulSet: z.object({ namespace: z.string(), name: z.string() }),
    dryRun: z.boolean(),
  })
  .partial()
  .catch({});

/** Takes any input, since `history` also lists runs that refused theirs. */
export function memoOf(input: unknown, startedBy: string): Memo {
  const { cluster = null, pool, node, statefulSet, dryRun = false } = anyInput.parse(input);
  return { cluster, target: pool ?? node ?? (statefulSet ? qualified(statefulSet) : null), dryRun, startedBy };
}

export function summaryOf(type: WorkflowType, { cluster, target, dryRun, startedBy }: Memo): string {
  const scope = target ? `pool ${target} of ${cluster}` : cluster;
  const what = {
    'add-node': `Add a host to pool ${target} of ${cluster}`,
    'roll-worker': `Replace ${target} in ${cluster}`,
    'roll-control-plane': `Replace control-plane host ${target} in ${cluster}`,
    'upgrade-cluster': `Upgrade k3s in ${cluster}`,
    'create-cluster': `Create ${cluster}`,
    'destroy-cluster': `Destroy ${cluster}`,
    'autoscale-cluster': `Autoscale ${cluster}`,
    'delete-host': `Delete ${target} from ${cluster}`,
    'converge-cluster': `Converge ${cluster}`,
    'reboot-host': `Reboot ${target} in ${cluster}`,
    'rebuild-host': `Rebuild ${target} in ${cluster}`,
    'pause-rollout': `Pause rollouts in ${scope}`,
    'resume-rollout': `Lift the freeze of ${scope}`,
    'hold-host': `Hold ${target} in ${cluster}`,
    'release-host': `Release ${target} in ${cluster}`,
    'trial-host': `Try a host of pool ${target} in ${cluster}`,
  }[type];
  return escapeMarkdown(`${dryRun ? 'Dry run. ' : ''}${what}, for ${startedBy}`.slice(0, 200));
}
