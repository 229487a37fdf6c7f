// The one write with which add-node, delete-host and the autoscaler change a pool's count, or undo that change.
import { own } from '../contract/collections.ts';
import { countBasis, countSetSince, withCountChange, withoutCountChange } from '../domain/pool/count.ts';
import { specOf, stateOf } from '../domain/pool/record.ts';
import { changeRecord } from '../state/store.ts';
import { LockedHost } from './locks/owned.ts';
import { observeCluster } from './observe/cluster.ts';
import { openCluster } from './observe/identity.ts';
import { assertWithinLimits, isLimited } from './plan/size-limit.ts';
import type { Context } from './runtime/context.ts';

type CountChange = 'raise' | 'lower' | 'undo-raise' | 'undo-lower';

/** A count that a spec set while the run was under way stands: it may already allow for this very host. */
export function changeCount(context: Context, host: LockedHost, change: CountChange): Promise<void> {
  const { pool, count, purchase, scaleDownAt } = host.snapshot;
  const entry = change.endsWith('raise') ? 'added' : 'removed';
  return host.write(({ store }) =>
    changeRecord(store, async (record) => {
      if (change.startsWith('undo')) return withoutCountChange(record, pool, entry, host.name);
      // A spec has taken `autoscale` away meanwhile, and its count stands.
      if ((purchase ?? scaleDownAt) && !own(specOf(record).pools, pool)?.autoscale) return record;
      const applied = countSetSince(record, pool, { inSpec: host.pool.count, ...count }, host.name);
      if (applied !== undefined) {
        context.warn(
          `A spec, or scale, has set the count of pool ${pool} to ${applied} since this run began, and that stands.`,
        );
        return record;
      }
      // An apply takes no lock, so it may have used up the room under `limits` while the host was booting.
      if (change === 'raise' && isLimited(record) && purchase?.basis !== countBasis(record))
        await assertWithinLimits(
          context,
          await observeCluster(context, await openCluster(context), []),
          pool,
          host.name,
        );
      const changed = withCountChange(record, pool, entry, host.name);
      if (host.pool.autoscale && !stateOf(changed, pool)[entry].includes(host.name))
        context.warn(`Pool ${pool} is at its autoscale.min, so it gets another host in place of ${host.name}.`);
      return changed;
    }),
  );
}

/** For an add-node that is aborted after its count was raised. */
export async function withdrawCount(context: Context, args: { host: string }): Promise<null> {
  await changeCount(context, await LockedHost.open(context, args.host), 'undo-raise');
  return null;
}
