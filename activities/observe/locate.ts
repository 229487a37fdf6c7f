// Finds the pool and the host that a manual run names. Nothing is written here.
import type { Steps } from '../../contract/activities/index.ts';
import type { HostRole, Located } from '../../contract/activities/manual.ts';
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Timeouts } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { isHostNameOf } from '../../contract/stored/names.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { capped } from '../../contract/text/words.ts';
import { assertOurHost, isControlPlaneHost, isNodeOf, nodeFinder } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { findAdoptedHost } from '../../domain/plan/adopted-hosts.ts';
import { poolNamed } from '../../domain/pool/record.ts';
import { currentPoolName } from '../../domain/pool/rename.ts';
import { listJoinTokens } from '../provision/join-token.ts';
import { readLocalData } from '../retire/local-data.ts';
import type { Context } from '../runtime/context.ts';
import { type Cluster, openCluster } from './identity.ts';
import { readDetachedVolumes } from './leftovers.ts';
import { observeLocks } from './locks.ts';

export async function locatePool(context: Context, { pool }: { pool: string }): Promise<{ timeouts: Timeouts }> {
  const { record, spec } = await openCluster(context);
  if (isControlPlanePool(poolNamed(record, pool))) {
    const advice = `Set controlPlane.count, or run \`fleetwright scale ${CONTROL_PLANE} N\`.`;
    throw new Failure('InvalidInput', 'The control plane grows by two hosts, as its count has to be odd.', advice);
  }
  return { timeouts: spec.timeouts };
}

/** The pool of a host that has neither server nor Node, but has left something behind. */
async function poolOfLeftovers(
  context: Context,
  { identity, spec, record }: Cluster,
  name: string,
): Promise<string | undefined> {
  const adopted = findAdoptedHost(record, name);
  const [{ locks }, tokens, volumes, local, detached] = await Promise.all([
    observeLocks(context),
    listJoinTokens(context),
    context.provider.volumes.list({ [LABEL.clusterUid]: identity.clusterUid }),
    readLocalData(context, [adopted?.node ?? name], 'keep'),
    readDetachedVolumes(context, adopted?.volumes ?? []),
  ]);
  const volume = volumes.find(({ labels }) => labels[LABEL.host] === name);
  // Claims on its disk carry no label of ours, and an affinity may just as well name a location. So only a name that
  // we could have made, or that the record lists, counts.
  const byName = adopted?.pool ?? Object.keys(spec.pools).find((pool) => isHostNameOf(identity.cluster, pool, name));
  const ofData = local.atRisk.length + detached.length > 0 ? byName : undefined;
  const pool = [...locks, ...tokens].find(({ host }) => host === name)?.pool ?? volume?.labels[LABEL.pool] ?? ofData;
  if (pool === undefined && local.atRisk.length > 0) {
    const claims = capped(
      local.atRisk.map((claim) => claim.name),
      20,
    );
    context.warn(
      `These claims are tied to ${name}, and are kept, as nothing shows that it was a host of ours: ${claims}.`,
    );
  }
  return pool;
}

function assertTaken(
  { spec, identity }: Cluster,
  server: Server | undefined,
  node: Node | undefined,
  role: HostRole,
): void {
  const isMember = role !== 'worker' && isControlPlaneHost(server, node);
  if (isMember && !spec.controlPlane) {
    throw new Failure(
      'NotOwned',
      `${(node ?? server)?.name} is a control-plane host, and the spec has no controlPlane.`,
      '`fleetwright init --control-plane` writes that, and `fleetwright adopt -f FILE --control-plane` takes the hosts over.',
    );
  }
  assertOurHost(server, node, { identity, pool: isMember ? { role: 'control-plane' } : {} });
}

/** By its pool, which is all that is known of a host that has gone. */
function assertRole(name: string, pool: Pool | undefined, role: HostRole): void {
  if (role === 'control-plane' && !isControlPlanePool(pool))
    throw new Failure('InvalidInput', `${name} is a worker.`, `Use \`fleetwright roll-worker ${name}\`.`);
  if (role === 'worker' && isControlPlanePool(pool))
    throw new Failure(
      'NotOwned',
      `${name} was a control-plane host.`,
      'Run `fleetwright converge`, which sees to what is left of it.',
    );
}

export async function locateHost(
  context: Context,
  { node: name, role = 'worker' }: Steps['locateHost']['args'],
): Promise<Located> {
  const { provider, kube } = context;
  const cluster = await openCluster(context);
  const { timeouts } = cluster.spec;
  const named = await context.mustLookUp(`node ${name}`, kube.node(name));
  const id = named && context.provider.servers.idOf(named);
  const byName = async (): Promise<Server | undefined> => {
    const server = await provider.servers.getByName(name);
    if (server && named?.providerId && !isNodeOf(named, server))
      throw new Failure('NotOwned', `Node ${name} is not the server of that name.`);
    return server;
  };
  const server = await context.mustLookUp(`server ${name}`, id === undefined ? byName() : provider.servers.get(id));
  const node = named ?? (server && nodeFinder(cluster.nodes)(server));
  assertTaken(cluster, server, node, role);
  const label = (server ?? node)?.labels[LABEL.pool] ?? (await poolOfLeftovers(context, cluster, name));
  const pool = label && currentPoolName(cluster.record, label);
  if (pool === undefined) {
    // This throws if the host has a Lease that cannot be read. That Lease may be the journal of a create still in
    // flight.
    (await context.store.readLock('host', name))?.readSnapshot();
    return {
      timeouts,
      is: 'nothing',
      hint: didYouMean(
        name,
        [...cluster.nodes, ...cluster.servers].map((each) => each.name),
      ),
    };
  }
  assertRole(name, own(cluster.spec.pools, pool), role);
  if (!own(cluster.spec.pools, pool))
    throw new Failure(
      'NotOwned',
      `${name} is labelled for pool ${pool}, which the spec does not have.`,
      'Put that pool back in the spec, and apply it.',
    );
  return {
    timeouts,
    is: 'found',
    target: { pool, host: server?.name ?? name, node: node?.name ?? name, serverId: server?.id ?? id },
  };
}
