// What a converge stores of each pool's rollout, before a batch and after it.
import type { HostStep } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import { present } from '../../contract/lookup.ts';
import { isRolloutStep } from '../../contract/steps.ts';
import type { ClusterRecord, PoolState } from '../../contract/stored/record.ts';
import { withState } from '../pool/record.ts';
import type { Facts, Plan } from './types.ts';

/** The canary is stored before it is touched, so that a run which is terminated meanwhile skips no soak. */
export function withRollouts(
  record: ClusterRecord,
  plan: Plan,
  batch: readonly HostStep[],
  { spec, observation }: Facts,
): ClusterRecord {
  return [...plan.rollouts].reduce((each, [pool, rollout]) => {
    // The run that is at work there knows better.
    if (observation.busy.has(pool)) return each;
    const first = batch.find((step) => step.pool === pool && isRolloutStep(step));
    const host = first && observation.hosts.find(({ name }) => name === first.host);
    const serverId = host && present(host.server)?.id;
    const needsCanary = (own(spec.pools, pool)?.rollout.soak ?? 0) > 0 && !rollout?.canary?.soak;
    const canary = needsCanary && serverId !== undefined ? { serverId } : rollout?.canary;
    return withState(each, pool, () => ({ rollout: rollout && { ...rollout, canary } }));
  }, record);
}

export function withProgress(
  { rollout }: PoolState,
  batch: string,
  { done, workedMs }: { done: number; workedMs: number },
): Partial<PoolState> {
  if (!rollout || rollout.batch === batch) return {};
  return { rollout: { ...rollout, batch, done: rollout.done + done, workedMs: rollout.workedMs + workedMs } };
}
