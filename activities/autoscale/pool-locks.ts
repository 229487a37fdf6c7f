// The autoscaler has a pool's lock only while it has steps in it, and queues for it as a manual run does.
import type { PlannedStep, StepInFlight } from '../../contract/activities/converge.ts';
import { isScalingStep } from '../../contract/steps.ts';
import { sameHolder } from '../../contract/stored/lock.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import type { Decision } from '../../domain/autoscale/decide.ts';
import type { Lock } from '../../state/store.ts';
import { ALL_POOLS, isInFlight, release, tryLock } from '../locks/locks.ts';
import { isLimited } from '../plan/size-limit.ts';
import type { Context } from '../runtime/context.ts';

/** As add-node does under `limits`, since neither raises a count before its host is ready. */
export function needsAllPools(step: PlannedStep, record: ClusterRecord): boolean {
  return step.action === 'add' && isScalingStep(step) && isLimited(record);
}

export async function heldPools({ store, run }: Context): Promise<Set<string>> {
  const { locks } = await store.listLocks();
  return new Set(
    locks
      .filter(({ kind, state }) => kind === 'pool' && sameHolder(state.holder, run.holder))
      .map(({ state }) => state.subject),
  );
}

/** Gives the steps whose locks it now has. Every other lock that no step in flight needs is given up, and its queue left. */
export async function lockPoolsFor(
  context: Context,
  { steps, awaited }: Pick<Decision, 'steps' | 'awaited'>,
  record: ClusterRecord,
  inFlight: readonly StepInFlight[],
): Promise<PlannedStep[]> {
  const wanted = new Set([...steps.map(({ pool }) => pool), ...awaited]);
  const held = new Set<string>();
  for (const pool of [...wanted].sort()) if (!(await tryLock(context, 'pool', pool, { queue: true }))) held.add(pool);
  let free = steps.filter(({ pool }) => held.has(pool));
  if (free.some((step) => needsAllPools(step, record))) {
    wanted.add(ALL_POOLS);
    if (await tryLock(context, 'pool', ALL_POOLS, { queue: true }))
      free = free.filter((step) => !needsAllPools(step, record));
  }
  const isOurs = ({ state }: Lock): boolean =>
    [state.holder, ...state.waiting].some((each) => sameHolder(each, context.run.holder));
  await release(
    context,
    (lock) => isOurs(lock) && !isInFlight(lock, inFlight) && !(lock.kind === 'pool' && wanted.has(lock.state.subject)),
  );
  return free;
}
