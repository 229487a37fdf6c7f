// Takes a host's lock, and writes into it what the steps that follow need to know.
import { own } from '../../contract/collections.ts';
import { present } from '../../contract/lookup.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { type Journal, SNAPSHOT_FORMAT, type SpecSnapshot } from '../../contract/stored/lock.ts';
import { advance, newJournal } from '../../domain/host/journal.ts';
import { findAdoptedHost } from '../../domain/plan/adopted-hosts.ts';
import { offersOverLimit } from '../../domain/plan/limits.ts';
import { desiredCount } from '../../domain/pool/count.ts';
import { pinnedIds } from '../../domain/pool/images.ts';
import { stateOf, writtenSpecFor } from '../../domain/pool/record.ts';
import { ApiError } from '../../http/api-error.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import type { Context } from '../runtime/context.ts';
import { tryLock } from './locks.ts';

export interface HostClaim extends Pick<
  SpecSnapshot,
  'operation' | 'step' | 'ahead' | 'purchase' | 'scaleDownAt' | 'forCount'
> {
  pool: string;
  host: string;
  /** For a new host. */
  locations?: string[];
  replaces?: number | undefined;
  scaleUp?: true;
  repairs?: number | undefined;
}

export function snapshotFor({ cluster, catalogue, record, facts }: ObservedCluster, claim: HostClaim): SpecSnapshot {
  const {
    pool,
    host,
    locations = [],
    replaces,
    scaleUp,
    repairs,
    operation,
    step,
    ahead,
    purchase,
    scaleDownAt,
    forCount,
  } = claim;
  const state = stateOf(record, pool);
  const desired = desiredCount(own(facts.spec.pools, pool) ?? { count: 0 }, state);
  const { firewalls, volumes } = facts.observation;
  return {
    format: SNAPSHOT_FORMAT.latest,
    spec: writtenSpecFor(record, pool),
    pool,
    clusterUid: cluster.identity.clusterUid,
    network: { id: cluster.network.id, range: cluster.network.range },
    firewalls: [...firewalls],
    images: pinnedIds(state.pins),
    volumes: volumes.filter(({ labels }) => labels[LABEL.host] === host).map(({ id }) => id),
    locations,
    overLimit: offersOverLimit(facts, catalogue, { pool, locations, replaces }),
    scaleUp,
    repairs,
    operation,
    step,
    ahead,
    purchase,
    scaleDownAt,
    forCount,
    count: { desired, changes: [...state.added, ...state.removed] },
    attached: findAdoptedHost(record, host)?.volumes,
  };
}

/** What was journalled before, brought up to date with what has just been observed. */
export function journalFor(
  context: Context,
  { facts, record }: ObservedCluster,
  { host: name, replaces }: HostClaim,
  inherited: Journal | undefined,
  previousHolder: 'this-run' | 'another',
): Journal {
  const host = facts.observation.hosts.find((each) => each.name === name);
  const node = host ? undefined : findAdoptedHost(record, name)?.node;
  const journal = advance(inherited ?? newJournal(), { is: 'claimed', previousHolder, replaces, node });
  if (!host) return journal;
  const serverId = present(host.server)?.id ?? (host.node && context.provider.servers.idOf(host.node));
  return advance(journal, { is: 'listed', serverId, node: host.node?.name });
}

export async function claimHost(context: Context, observed: ObservedCluster, claim: HostClaim): Promise<void> {
  const busy = await tryLock(context, 'host', claim.host, {
    snapshot: snapshotFor(observed, claim),
    journal: (inherited, previousHolder) => journalFor(context, observed, claim, inherited, previousHolder),
  });
  // The host was free when it was observed under the pool's lock. The retry observes again, and sees who took it.
  if (busy) throw new ApiError('transient', `${claim.host} was taken by ${busy.by}`);
}
