// Acquires a manual run's locks, and plans the run under them.
import type { AcquiredLocks, ManualOperation, Purpose } from '../../contract/activities/manual.ts';
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { hostName } from '../../contract/stored/names.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { describeFreeze } from '../../contract/text/restrictions.ts';
import { inventoryOf, type PoolInventory } from '../../domain/plan/inventory.ts';
import { checkOperation, type NewHostPlan, newHostToAdd, newHostToReplace } from '../../domain/plan/manual.ts';
import { operationBlocker } from '../../domain/plan/operations.ts';
import { controlPlaneWarnings } from '../../domain/plan/warnings.ts';
import { autoscaledPools } from '../../domain/pool/autoscaled.ts';
import { hasMemberReplacement, lowersCount } from '../../domain/pool/count.ts';
import { freezesOf } from '../../domain/pool/freeze.ts';
import { specOf } from '../../domain/pool/record.ts';
import { observeCluster, type ObservedCluster } from '../observe/cluster.ts';
import { assertSameCounts, openCluster } from '../observe/identity.ts';
import { observeLocks } from '../observe/locks.ts';
import { assertWithinLimits, isLimited } from '../plan/size-limit.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, type Blocked, done, DONE, type Probe } from '../runtime/waiting.ts';
import { claimHost } from './claim.ts';
import { ALL_POOLS, availabilityOf, isBusy, release, tryLock } from './locks.ts';

export interface ManualPlan {
  observed: ObservedCluster;
  inventory: PoolInventory;
  newHost: NewHostPlan | undefined;
}

export async function planManualRun(context: Context, purpose: Purpose, resuming?: string): Promise<ManualPlan> {
  const cluster = await openCluster(context);
  context.warn(...controlPlaneWarnings(cluster));
  const creates = purpose.to === 'add' || purpose.to === 'replace';
  const installs = creates || purpose.to === 'rebuild';
  const pool = own(cluster.spec.pools, purpose.pool);
  if (!pool || (installs && own(cluster.record.retired, purpose.pool)))
    throw new Failure('InvalidInput', `Pool ${purpose.pool} has left the spec.`);
  const seen = await observeCluster(context, cluster, installs ? [purpose.pool] : []);
  await assertSameCounts(context, cluster);
  const inventory = inventoryOf(purpose.pool, pool, seen.facts);
  const needsServer = creates && !(purpose.to === 'replace' && hasMemberReplacement(inventory, purpose.host));
  const blocked = seen.catalogue.createsBlocked.get(purpose.pool);
  const obstacle =
    inventory.unreadableLeases[0] ??
    inventory.unknownHosts[0] ??
    (needsServer ? blocked : purpose.to === 'rebuild' ? operationBlocker('rebuild', blocked) : undefined);
  if (obstacle) throw new Failure(obstacle.type, obstacle.message, obstacle.advice);

  const { volumes, freezes } = seen.facts.observation;
  const operation = operationFor(purpose);
  if (operation && purpose.to !== 'add') context.warn(...checkOperation(inventory, purpose.host, operation, volumes));
  for (const freeze of purpose.to === 'add' ? [] : freezesOf(purpose.pool, freezes))
    context.warn(`A freeze binds converges, and not this run. ${describeFreeze(freeze)}`);
  const newHost =
    purpose.to === 'add'
      ? newHostToAdd(inventory)
      : purpose.to === 'replace'
        ? newHostToReplace(inventory, purpose)
        : undefined;
  const checked = purpose.to === 'add' ? await assertWithinLimits(context, seen, purpose.pool, resuming) : seen;
  return { observed: checked, inventory, newHost };
}

function isBounded(record: ClusterRecord | undefined, pool: string): boolean {
  return record !== undefined && (isLimited(record) || autoscaledPools(specOf(record)).includes(pool));
}

export function operationFor({ to }: Purpose): ManualOperation | undefined {
  return to === 'reboot' || to === 'rebuild' ? to : undefined;
}

function waiting(message: string): Blocked {
  return blocked('Locked', message, { watch: ['locks'] });
}

export function lockPool(context: Context, { pool }: { pool: string }): Probe<null> {
  return async () => {
    const ahead = await tryLock(context, 'pool', pool, { queue: true });
    if (ahead) return waiting(`Pool ${pool} is held by ${ahead.by}.`);
    const settling = (await observeLocks(context)).settling.get(pool);
    return settling ? waiting(settling) : DONE;
  };
}

/** `resuming` is the new host of a run that was parked, which carries on with the same one. */
export function acquireLocks(
  context: Context,
  { purpose, resuming }: { purpose: Purpose; resuming?: string | undefined },
): Probe<AcquiredLocks> {
  const { store, run } = context;
  const { pool } = purpose;
  const target = purpose.to === 'add' ? undefined : purpose;
  const needed = new Set(target ? [target.host] : []);

  // Release the pool before waiting for a host. The host's holder may be parked, and needs the pool's lock to resume.
  async function lockedHost(): Promise<Blocked | undefined> {
    for (const host of needed) {
      const availability = await availabilityOf(context, await store.readLock('host', host));
      if (!isBusy(availability)) continue;
      await release(context, (lock) => lock.kind === 'pool');
      return waiting(`${host} is held by ${availability.by}.`);
    }
    return undefined;
  }

  return async () => {
    const first = await lockedHost();
    if (first) return first;
    const poolLock = await lockPool(context, { pool })('ahead');
    if (poolLock.is === 'blocked') return poolLock;
    // A count is raised only once its host is ready. Without this lock, runs in two pools could both take the last
    // place under `limits`, or this run and the autoscaler the last under `autoscale.max`.
    if (purpose.to === 'add' && isBounded((await store.readRecord())?.record, pool)) {
      const ahead = await tryLock(context, 'pool', ALL_POOLS, { queue: true });
      if (ahead) return waiting(`Under the spec's limits, hosts are added one at a time, and ${ahead.by} is first.`);
    }

    const { observed, inventory, newHost } = await planManualRun(context, purpose, resuming);
    const host = newHost && (resuming ?? newHost.adopt ?? hostName(run.cluster, pool, run.holder.firstRunId));
    if (host) needed.add(host);
    const second = await lockedHost();
    if (second) return second;
    await store.swapRecord(observed.cluster.stored, observed.record);
    if (target) await claimHost(context, observed, { pool, host: target.host, operation: operationFor(purpose) });
    if (host)
      await claimHost(context, observed, { pool, host, locations: newHost.locations, replaces: target?.serverId });
    return done({
      newcomer: host ?? '',
      leavesGap: target !== undefined && lowersCount(inventory, target.host),
      timeouts: observed.cluster.spec.timeouts,
    });
  };
}
