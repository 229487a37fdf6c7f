// The autoscaler has a lock only while it has steps that need it, and queues for it as a manual run does.
import type { PlannedStep, StepInFlight } from '../../contract/activities/converge.ts';
import { isScalingStep } from '../../contract/steps.ts';
import { sameHolder } from '../../contract/stored/lock.ts';
import type { Facts } from '../../domain/plan/types.ts';
import { leasesBlocking } from '../../domain/plan/unreadable-leases.ts';
import type { Lock } from '../../state/store.ts';
import { ALL_POOLS, blockingRun, isInFlight, release, tryLock, waitingRun } from '../locks/locks.ts';
import type { Context } from '../runtime/context.ts';

/** A purchase does not take its pool's lock, or pods would wait for a rollout's batch. Other runs see its host's lock. */
export function lockSubjectOf(step: PlannedStep): string {
  return step.action === 'add' && isScalingStep(step) ? ALL_POOLS : step.pool;
}

export async function heldSubjects({ store, run }: Context): Promise<Set<string>> {
  const { locks } = await store.listLocks();
  return new Set(
    locks
      .filter(({ kind, state }) => kind === 'pool' && sameHolder(state.holder, run.holder))
      .map(({ state }) => state.subject),
  );
}

/** Gives the steps whose locks it now has. Every other lock that no step in flight needs is given up, and its queue left. */
export async function lockFor(
  context: Context,
  steps: readonly PlannedStep[],
  inFlight: readonly StepInFlight[],
): Promise<PlannedStep[]> {
  const wanted = new Set(steps.map(lockSubjectOf));
  const held = new Set<string>();
  for (const subject of wanted) if (!(await tryLock(context, 'pool', subject, { queue: true }))) held.add(subject);
  const isOurs = ({ state }: Lock): boolean =>
    [state.holder, ...state.waiting].some((each) => sameHolder(each, context.run.holder));
  await release(
    context,
    (lock) => isOurs(lock) && !isInFlight(lock, inFlight) && !(lock.kind === 'pool' && wanted.has(lock.state.subject)),
  );
  return steps.filter((step) => held.has(lockSubjectOf(step)));
}

/** By pool: another run that is at work in it. One that only plans has the lock for a moment, and is queued for. */
export async function workingRuns(context: Context, facts: Facts): Promise<Map<string, string>> {
  const { spec, observation } = facts;
  const busy = new Map(observation.busy);
  for (const pool of Object.keys(spec.pools).filter((each) => leasesBlocking(each, facts).length === 0)) {
    const ahead = await blockingRun(context, await context.store.readLock('pool', pool));
    const isAtWork = ahead?.is !== 'running' || observation.locks.some((lock) => lock.pool === pool && lock.lockedBy);
    if (ahead && isAtWork) busy.set(pool, `Pool ${pool} is held by ${ahead.by}.`);
  }
  return busy;
}

/** By pool: the run for which no host is bought in it now. An add-node that has the lock of purchases is queued for. */
export async function runsBlockingPurchases(
  context: Context,
  { spec, observation }: Facts,
  inFlight: readonly StepInFlight[],
): Promise<Map<string, string>> {
  const ahead = await blockingRun(context, await context.store.readLock('pool', ALL_POOLS));
  // Purchases that overlap would keep the lock for good, so no more begin while an add-node waits for it.
  const other =
    ahead && ahead.is !== 'running' ? ahead : inFlight.length > 0 ? await waitingRun(context, ALL_POOLS) : undefined;
  const everywhere = other
    ? Object.keys(spec.pools).map((pool) => [pool, `Purchases wait for ${other.by}.`] as const)
    : [];
  return new Map([...observation.busy, ...everywhere]);
}
