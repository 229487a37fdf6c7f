// Reads every lock: who has it, and what its journal says.
import type { HostLock, UnreadableLease } from '../../domain/plan/types.ts';
import { availabilityOf, isBusy } from '../locks/locks.ts';
import type { Context } from '../runtime/context.ts';

export interface ObservedLocks {
  locks: HostLock[];
  /** By pool: a run that has closed may still have a write in flight there, so the pool counts as locked. */
  settling: Map<string, string>;
  unreadableLeases: UnreadableLease[];
  /** StatefulSets whose deletion was begun by a run that has closed without giving up its lock. */
  interrupted: string[];
}

export async function observeLocks(context: Context): Promise<ObservedLocks> {
  const { locks: all, unreadable: unreadableLeases } = await context.store.listLocks();
  const readable = all.filter((lock) => !unreadableLeases.some(({ name }) => name === lock.name));
  const locks: HostLock[] = [];
  const settling = new Map<string, string>();
  const interrupted: string[] = [];
  for (const lock of readable) {
    const { pool, step, operation, scaleDownAt, purchase, locations: [location] = [] } = lock.readSnapshot() ?? {};
    const { subject, journal, holder } = lock.state;
    if (
      lock.kind === 'statefulset' &&
      holder &&
      ['free', 'expiring'].includes((await availabilityOf(context, lock)).is)
    )
      interrupted.push(subject);
    if (pool === undefined || !journal) continue;
    const availability = await availabilityOf(context, lock);
    const order = location === undefined ? undefined : { location, type: purchase?.type };
    locks.push({
      host: subject,
      pool,
      journal,
      step,
      order,
      operation,
      scaleDownAt,
      lockedBy: isBusy(availability) ? availability.by : undefined,
    });
    if (availability.is === 'expiring') settling.set(pool, `${subject} is held by ${availability.by}.`);
  }
  return { locks, settling, unreadableLeases, interrupted };
}
