// One writer per pool and per host: who may take a lock, and when.
import type { StepInFlight } from '../../contract/activities/converge.ts';
import {
  type Holder,
  type Journal,
  LOCK_FORMAT,
  type LockKind,
  sameHolder,
  snapshotAfter,
  type SpecSnapshot,
} from '../../contract/stored/lock.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { type Lock, vacateLock } from '../../state/store.ts';
import type { Context } from '../runtime/context.ts';
import { isOpen } from './holders.ts';
import { runningHookJob } from './hook-jobs.ts';

/**
 * `expiring`: its holder has closed, but a write of that run's may still be in flight.
 * `foreign`: its holder is in another Temporal namespace, or in a database that was lost, and cannot be asked.
 */
export type Busy = { is: 'running' | 'expiring' | 'foreign'; by: string };
export type Availability = { is: 'mine' | 'free' } | Busy;

/** The subject of the lock that serializes purchases under `limits` or `autoscale`, across pools. No pool can have this name. */
export const ALL_POOLS = 'all.pools';

export function isBusy(availability: Availability): availability is Busy {
  return 'by' in availability;
}

export async function availabilityOf(context: Context, lock: Lock | undefined): Promise<Availability> {
  const holder = lock?.state.holder;
  if (!holder) return { is: 'free' };
  if (sameHolder(holder, context.run.holder)) return { is: 'mine' };
  const run = `run ${holder.workflowId}`;
  if (holder.namespaceId !== context.run.holder.namespaceId) {
    return { is: 'foreign', by: `${run} of another Temporal (if that is gone, run \`fleetwright unlock\`)` };
  }
  if (await isOpen(context, holder)) return { is: 'running', by: run };
  const settled = Date.now() > lock.expiresAt;
  return settled ? { is: 'free' } : { is: 'expiring', by: `${run}, which has just closed` };
}

async function openWaiters(context: Context, lock: Lock | undefined): Promise<Holder[]> {
  const ours = lock?.state.waiting.filter(({ namespaceId }) => namespaceId === context.run.holder.namespaceId) ?? [];
  const open = await Promise.all(ours.map((waiter) => isOpen(context, waiter)));
  return ours.filter((_, index) => open[index]);
}

/** The first run that waits for a lock which this run has. */
export async function waitingRun(context: Context, pool: string): Promise<Busy | undefined> {
  const [first] = await openWaiters(context, await context.store.readLock('pool', pool));
  return first && { is: 'running', by: `run ${first.workflowId}` };
}

/** Who is ahead of this run, as the holder or in the queue. */
export async function blockingRun(context: Context, lock: Lock | undefined): Promise<Busy | undefined> {
  const availability = await availabilityOf(context, lock);
  if (availability.is !== 'free') return isBusy(availability) ? availability : undefined;
  const [first] = await openWaiters(context, lock);
  return first && !sameHolder(first, context.run.holder) ? { is: 'running', by: `run ${first.workflowId}` } : undefined;
}

export interface LockRequest {
  /** Manual runs queue. Converge does not, so they go before its next batch. */
  queue?: true;
  snapshot?: SpecSnapshot;
  journal?: (inherited: Journal | undefined, previousHolder: 'this-run' | 'another') => Journal;
}

/** Gives the run that blocks this one, or undefined once this run has the lock. */
export function tryLock(
  context: Context,
  kind: LockKind,
  subject: string,
  request: LockRequest = {},
): Promise<Busy | undefined> {
  const { store, run } = context;
  return untilNoConflict(async () => {
    const lock = await store.readLock(kind, subject);
    const ahead = await blockingRun(context, lock);
    const others = (await openWaiters(context, lock)).filter((waiter) => !sameHolder(waiter, run.holder));
    if (!ahead) {
      const before = lock?.state;
      const previous = sameHolder(before?.holder, run.holder) ? 'this-run' : 'another';
      const journal = request.journal?.(before?.journal, previous) ?? before?.journal;
      // The stored entry of this run may have keys that a newer worker wrote.
      const holder = [before?.holder, ...(before?.waiting ?? [])].find((each) => sameHolder(each, run.holder));
      await store.swapLock(kind, lock, {
        state: {
          ...before,
          format: LOCK_FORMAT.latest,
          subject,
          holder: holder ?? run.holder,
          waiting: others,
          journal,
        },
        snapshot: request.snapshot && snapshotAfter(lock?.readSnapshot(), request.snapshot),
      });
    } else if (lock && request.queue && !lock.state.waiting.some((waiter) => sameHolder(waiter, run.holder))) {
      await store.swapLock(kind, lock, { state: { ...lock.state, waiting: [...others, run.holder] } });
    }
    return ahead;
  });
}

/**
 * Releases the chosen locks, and leaves their queues. A lock whose holder has closed goes too, unless its journal is
 * needed.
 */
export function release(context: Context, chosen: (lock: Lock) => boolean): Promise<void> {
  const { store, run } = context;
  const releaseOne = async (lock: Lock): Promise<void> => {
    const isMine = sameHolder(lock.state.holder, run.holder);
    if (lock.kind === 'host' && !isMine) return;
    const waiting = (await openWaiters(context, lock)).filter((waiter) => !sameHolder(waiter, run.holder));
    const isVacant = isMine || (await availabilityOf(context, lock)).is === 'free';
    // Keep the lock stored while a hook's Job runs. Job names are derived from its ID, so under a new lock the next run
    // would start a second Job.
    if (isVacant && (await runningHookJob(context, lock.state.journal)))
      await store.swapLock(lock.kind, lock, { state: { ...lock.state, waiting, holder: undefined } });
    else if (isVacant) await vacateLock(store, lock, waiting);
    else if (waiting.length !== lock.state.waiting.length)
      await store.swapLock(lock.kind, lock, { state: { ...lock.state, waiting } });
  };
  return untilNoConflict(async () => {
    await Promise.all((await store.listLocks()).locks.filter(chosen).map(releaseOne));
  });
}

export async function releaseLocks(context: Context, { which }: { which: 'pool' | 'all' }): Promise<null> {
  await release(context, (lock) => which === 'all' || lock.kind === 'pool');
  return null;
}

/** Whether a converge's child that is still at work needs the lock. A host that it has named itself inherits the step's ID. */
export function isInFlight(lock: Lock, inFlight: readonly StepInFlight[]): boolean {
  if (inFlight.length === 0) return false;
  if (lock.kind === 'pool' && lock.state.subject === ALL_POOLS) return inFlight.some(({ action }) => action === 'add');
  const step = lock.kind === 'host' && lock.readSnapshot()?.step;
  return inFlight.some(({ id, pool }) => (lock.kind === 'pool' ? pool === lock.state.subject : id === step));
}
