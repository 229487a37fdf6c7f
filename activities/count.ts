// The one write with which add-node and delete-host change a pool's count, or undo that change.
import { countSetSince, withCountChange, withoutCountChange } from '../domain/pool/count.ts';
import { changeRecord } from '../state/store.ts';
import { LockedHost } from './locks/owned.ts';
import { observeCluster } from './observe/cluster.ts';
import { openCluster } from './observe/identity.ts';
import { assertWithinLimits, isLimited } from './plan/size-limit.ts';
import type { Context } from './runtime/context.ts';

type CountChange = 'raise' | 'lower' | 'undo-raise' | 'undo-lower';

/** A count that a spec set while the run was under way stands: it may already allow for this very host. */
export function changeCount(context: Context, host: LockedHost, change: CountChange): Promise<void> {
  const { pool, count } = host.snapshot;
  const entry = change.endsWith('raise') ? 'added' : 'removed';
  return host.write(({ store }) =>
    changeRecord(store, async (record) => {
      if (change.startsWith('undo')) return withoutCountChange(record, pool, entry, host.name);
      const applied = countSetSince(record, pool, { inSpec: host.pool.count, ...count }, host.name);
      if (applied !== undefined) {
        context.warn(
          `A spec, or scale, has set the count of pool ${pool} to ${applied} since this run began, and that stands.`,
        );
        return record;
      }
      // An apply takes no lock, so it may have used up the room under `limits` while the host was booting.
      if (change === 'raise' && isLimited(record))
        await assertWithinLimits(
          context,
          await observeCluster(context, await openCluster(context), []),
          pool,
          host.name,
        );
      return withCountChange(record, pool, entry, host.name);
    }),
  );
}

/** For an add-node that is aborted after its count was raised. */
export async function withdrawCount(context: Context, args: { host: string }): Promise<null> {
  await changeCount(context, await LockedHost.open(context, args.host), 'undo-raise');
  return null;
}
