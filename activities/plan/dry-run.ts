// The dry run of a manual workflow: the same decision and the same preflight, with no lock and no write.
import type { Purpose } from '../../contract/activities/manual.ts';
import type { Consent } from '../../contract/activities/retire.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { offersOverLimit, type PurchaseRequest } from '../../domain/plan/limits.ts';
import { lowersCount } from '../../domain/pool/count.ts';
import { pinnedIds } from '../../domain/pool/images.ts';
import { candidatesFor, noServerFor, type Placement } from '../../domain/pool/placement.ts';
import { stateOf } from '../../domain/pool/record.ts';
import { operationFor, planManualRun } from '../locks/acquire.ts';
import { journalFor, snapshotFor } from '../locks/claim.ts';
import { viewOf } from '../locks/owned.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import { checkRetirement } from '../retire/preflight.ts';
import type { Context } from '../runtime/context.ts';
import { warnOfClosedGates } from './closed-gates.ts';
import { type DryRun, type NewHostSource, wouldDo, wouldDoInPlace } from './would-do.ts';

/** Throws as the create would, if there is nothing to order. */
export function placementFor(
  { catalogue, facts, record }: ObservedCluster,
  pool: Pool,
  purchase: PurchaseRequest,
): Placement {
  const placement = candidatesFor({
    serverTypes: pool.serverTypes,
    locations: purchase.locations,
    catalogue: catalogue.types,
    images: pinnedIds(stateOf(record, purchase.pool).pins),
    overLimit: offersOverLimit(facts, catalogue, purchase),
    now: facts.now,
  });
  if (placement.candidates.length === 0) throw noServerFor(purchase.pool, placement.skipped, placement.overLimit);
  return placement;
}

export async function dryRun(
  context: Context,
  args: { purpose: Purpose; consent: Consent; keepCount?: boolean },
): Promise<string[]> {
  const { purpose, consent } = args;
  const { observed, inventory, newHost } = await planManualRun(context, purpose);
  const { pool, name, desired } = inventory;
  const recount = (by: number): DryRun['count'] => ({ pool: name, from: desired, to: Math.max(0, desired + by) });
  const source = (onlyIn?: string, replaces?: number): NewHostSource | undefined => {
    if (!newHost) return undefined;
    if (newHost.adopt) return { is: 'kept', host: newHost.adopt };
    const locations = onlyIn ? [onlyIn] : newHost.locations;
    return { is: 'ordered', ...placementFor(observed, pool, { pool: name, locations, replaces }) };
  };
  if (purpose.to === 'add') return wouldDo({ pool, newHost: source(), count: recount(+1) });

  const operation = operationFor(purpose);
  const inherited = inventory.locks.find(({ host }) => host === purpose.host)?.journal;
  const view = viewOf(
    context.run.cluster,
    purpose.host,
    snapshotFor(observed, { ...purpose, operation }),
    journalFor(context, observed, purpose, inherited, 'another'),
  );
  if (operation && inherited?.operation?.is === operation)
    return [`finish the ${operation} of ${purpose.host} that an earlier run began`];
  const found = await checkRetirement(context, view, {
    ...consent,
    before: purpose.to === 'replace' ? 'replacing' : 'retiring',
  });
  if (found.member) await warnOfClosedGates(context, view.pool);
  const oldHost = { host: purpose.host, node: purpose.node, preflight: found };
  if (operation) {
    const architecture = inventory.presentHosts.find((each) => each.name === purpose.host)?.server.architecture;
    return wouldDoInPlace(operation, view.pool, oldHost, architecture && view.snapshot.images[architecture]);
  }
  return wouldDo({
    pool,
    newHost: source(found.onlyIn, purpose.serverId),
    oldHost,
    count: !newHost && !args.keepCount && lowersCount(inventory, purpose.host) ? recount(-1) : undefined,
  });
}
