// Rule 3: observe both APIs, every time. The whole observation stays in the activity, and never enters a history.
import { own } from '../../contract/collections.ts';
import { present } from '../../contract/lookup.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { summarizeChanges } from '../../domain/cluster/configuration.ts';
import { templateDigest, templateOf } from '../../domain/host/drift.ts';
import { type Host, isControlPlaneHost, isNodeOf, nodeFinder } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { adoptedHosts } from '../../domain/plan/adopted-hosts.ts';
import { withoutExpired } from '../../domain/plan/back-off.ts';
import { factsUnder, hasSizeLimit } from '../../domain/plan/limits.ts';
import type { Facts, Observation } from '../../domain/plan/types.ts';
import { sizeOf, sizeReached } from '../../domain/pool/count.ts';
import { freezesIn, isInForce, withFreeze } from '../../domain/pool/freeze.ts';
import { pinnedIds, type PinRequest } from '../../domain/pool/images.ts';
import { withState } from '../../domain/pool/record.ts';
import { currentPoolName, withCurrentPool } from '../../domain/pool/rename.ts';
import { observeConfiguration } from '../cluster/configure.ts';
import { afterElection, hostsOfMembersAlone, observeControlPlane } from '../control-plane/observe.ts';
import { pausedBy } from '../locks/pause.ts';
import { listJoinTokens } from '../provision/join-token.ts';
import type { Context } from '../runtime/context.ts';
import { blockIfUnmanageable, type Catalogue, readCatalogue } from './catalogue.ts';
import { stillRenewing } from './heartbeats.ts';
import type { Cluster } from './identity.ts';
import { observeLeftovers } from './leftovers.ts';
import { observeLocks } from './locks.ts';
import { readReporters } from './reporters.ts';

export interface ObservedCluster {
  cluster: Cluster;
  catalogue: Catalogue;
  /** The record as it should now be stored. */
  record: ClusterRecord;
  facts: Facts;
}

/** A Node of ours whose server is not in the list. Lists can miss a server, so absence is confirmed by ID. */
async function hostOfNode(context: Context, node: Node, pool: string): Promise<Host> {
  const { provider } = context;
  const id = context.provider.servers.idOf(node);
  const byName = async (): Promise<Server | undefined> => {
    const server = await provider.servers.getByName(node.name);
    return server && isNodeOf(node, server) ? server : undefined;
  };
  const server = await context.tryLookUp(`server ${node.name}`, id === undefined ? byName() : provider.servers.get(id));
  return { name: present(server)?.name ?? node.name, pool, server, node };
}

/** Hetzner says that there is no server, and its kubelet that there is. One of them is wrong, and we cannot tell which. */
async function withContradictionsUnknown(context: Context, hosts: Host[]): Promise<Host[]> {
  const absent = hosts.flatMap(({ server, node }) => (server.is === 'absent' && node ? [node] : []));
  const renewing = await stillRenewing(context, absent);
  const message =
    "Hetzner has no such server, but its kubelet still renews its Lease. Check that the worker's token is for the cluster's project.";
  return hosts.map((host) => {
    if (!host.node || !renewing.has(host.node.name)) return host;
    context.notes.lookups[`server ${host.name}`] = 'unknown';
    return { ...host, server: { is: 'unknown', problem: { type: 'ObservationFailed', message } } };
  });
}

async function observeHosts(context: Context, { servers, nodes, identity, record, spec }: Cluster): Promise<Host[]> {
  const nodeOf = nodeFinder(nodes);
  const listed = servers.flatMap((server): Host[] => {
    const node = nodeOf(server);
    const pool = server.labels[LABEL.pool] ?? node?.labels[LABEL.pool];
    return pool === undefined ? [] : [{ name: server.name, pool, server: { is: 'present', value: server }, node }];
  });
  // A Node that has just registered has neither a provider ID nor an address yet.
  const accounted = new Set(listed.flatMap((host) => [host.node?.name, host.name]));
  const unlisted = nodes.flatMap((node) => {
    const pool = node.labels[LABEL.pool];
    return node.labels[LABEL.cluster] === identity.cluster && pool !== undefined && !accounted.has(node.name)
      ? [hostOfNode(context, node, currentPoolName(record, pool))]
      : [];
  });
  const all = [...listed, ...(await Promise.all(unlisted))];
  return withContradictionsUnknown(
    context,
    all.filter(
      ({ server, node, pool }) =>
        isControlPlanePool(own(spec.pools, pool)) || !isControlPlaneHost(present(server), node),
    ),
  );
}

export async function observeCluster(
  context: Context,
  opened: Cluster,
  creatingIn: readonly string[],
  consent: PinRequest['consent'] = 'none',
): Promise<ObservedCluster> {
  const { provider } = context;
  const { identity, spec } = opened;
  const cluster = spec.controlPlane ? { ...opened, nodes: await afterElection(context, opened.nodes) } : opened;
  const ours = { [LABEL.cluster]: identity.cluster, [LABEL.clusterUid]: identity.clusterUid };
  const [catalogue, listed, leases, tokens, volumes, groups, paused, reporters] = await Promise.all([
    readCatalogue(context, cluster, creatingIn, consent),
    observeHosts(context, cluster),
    observeLocks(context),
    listJoinTokens(context),
    provider.volumes.list(ours),
    provider.placementGroups.list(ours),
    pausedBy(context),
    readReporters(context, spec),
  ]);
  const { settling, unreadableLeases, interrupted } = leases;
  const inCurrentPool = <T extends { pool: string }>(each: T): T => ({
    ...each,
    pool: currentPoolName(cluster.record, each.pool),
  });
  const locks = leases.locks.map(inCurrentPool);
  const controlPlane = spec.controlPlane && (await observeControlPlane(context, cluster, locks));
  const hosts = [...listed, ...(controlPlane ? await hostsOfMembersAlone(context, cluster, controlPlane) : [])];
  if (controlPlane) blockIfUnmanageable(context, cluster, controlPlane, catalogue);
  const configuration =
    spec.api && controlPlane && (await observeConfiguration(context, cluster, locks, controlPlane.access.balancers));
  // A converge never discards data, so it cannot finish these itself.
  context.warn(
    ...interrupted.map(
      (set) =>
        `A run that was deleting StatefulSet ${set} has closed half-way. Its claims may be left: start that run again to finish.`,
    ),
  );
  const leftovers = await observeLeftovers(context, cluster, hosts);
  const now = Date.now();
  let { record } = catalogue;
  if (!isInForce(record.freeze, now)) record = withFreeze(record, undefined, undefined);
  for (const [name, pool] of Object.entries(spec.pools)) {
    const inPool = hosts.filter((host) => host.pool === name);
    const servers = cluster.servers.filter(({ labels }) => labels[LABEL.pool] === name);
    record = withState(record, name, (state) => ({
      ...(hasSizeLimit({ spec }) && { reached: sizeReached(pool, state, sizeOf(servers, locks)) }),
      ...withoutExpired(state, inPool, templateDigest(templateOf(spec, pool, pinnedIds(state.pins))), now),
      adopted: adoptedHosts(state.adopted, inPool, identity.cluster, leftovers),
    }));
  }
  const { firewalls, createsBlocked } = catalogue;
  const inPools = new Set(hosts.map((host) => host.node));
  const observation: Observation = {
    identity,
    hosts,
    otherNodes: cluster.nodes.filter((node) => !inPools.has(node) && !(LABEL.memberRemoval in node.labels)),
    controlPlane,
    misconfigured: summarizeChanges(configuration?.changes ?? []),
    leftovers,
    locks,
    unreadableLeases,
    tokens: tokens.map(inCurrentPool),
    joinsWith: context.connection.agentToken ? 'agent-token' : 'bootstrap-token',
    volumes: volumes.map((volume) => withCurrentPool(record, volume)),
    groups: groups.map((group) => withCurrentPool(record, group)),
    firewalls,
    createsBlocked,
    busy: settling,
    pausedBy: paused,
    freezes: freezesIn(record, now),
    reporters,
    formerPools: cluster.formerPools,
    loads: new Map(),
  };
  return { cluster, catalogue, record, facts: factsUnder(record, { observation, now }) };
}
