// Which node is which server, whose they are, and whether they are alive.
import { Failure } from '../../contract/failures.ts';
import { type Lookup, present } from '../../contract/lookup.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { isControlPlaneLabel, type Pool } from '../../contract/spec/pool.ts';
import { ANNOTATION, type Cordon, cordonSchema, readAnnotation } from '../../contract/stored/annotations.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { Labels } from '../../contract/values.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';

export interface Identity {
  cluster: string;
  clusterUid: string;
}

export interface Host {
  /** The server's name, or the Node's when there is no server to ask. */
  name: string;
  pool: string;
  server: Lookup<Server>;
  node: Node | undefined;
}

/** k3s's built-in controller writes k3s://<name>, which says no more than the name does. */
function providerIdOf({ providerId }: Node): string | undefined {
  return providerId && !providerId.startsWith('k3s://') ? providerId : undefined;
}

export function isNodeOf(node: Node, server: Server): boolean {
  if (providerIdOf(node)) return node.providerId === server.providerId;
  const addresses = [server.publicIpv4, ...server.privateNets.map((net) => net.ip)];
  return node.name === server.name.toLowerCase() && node.addresses.some((address) => addresses.includes(address));
}

/** Finds each server's Node without comparing every pair. */
export function nodeFinder(nodes: readonly Node[]): (server: Server) => Node | undefined {
  const index = new Map(nodes.map((node) => [providerIdOf(node) ?? node.name, node]));
  return (server) =>
    [index.get(server.providerId), index.get(server.name.toLowerCase())].find((node) => node && isNodeOf(node, server));
}

export function ownerLabels(identity: Identity, pool: string): Labels {
  return { [LABEL.cluster]: identity.cluster, [LABEL.clusterUid]: identity.clusterUid, [LABEL.pool]: pool };
}

export function isOurs({ labels }: { labels: Labels }, identity: Identity): boolean {
  return (
    labels[LABEL.cluster] === identity.cluster &&
    labels[LABEL.clusterUid] === identity.clusterUid &&
    labels[LABEL.pool] !== undefined
  );
}

export function isControlPlane(node: Pick<Node, 'labels'>): boolean {
  return Object.keys(node.labels).some(isControlPlaneLabel);
}

export function hasControlPlaneRole({ labels }: Pick<Server, 'labels'>): boolean {
  return labels[LABEL.role] === CONTROL_PLANE;
}

/** Without the cluster's UID, which its first server does not have yet. */
export function controlPlaneSelector(cluster: string): Labels {
  return { [LABEL.cluster]: cluster, [LABEL.role]: CONTROL_PLANE };
}

export function roleLabels(pool: Pool): Labels {
  return isControlPlanePool(pool) ? { [LABEL.role]: CONTROL_PLANE } : {};
}

export function isControlPlaneHost(server: Server | undefined, node: Node | undefined): boolean {
  return (server !== undefined && hasControlPlaneRole(server)) || (node !== undefined && isControlPlane(node));
}

/**
 * Throws unless this host is ours, and has the role of its pool. With its server gone, the Node's own labels have to
 * say so.
 */
export function assertOurHost(
  server: Server | undefined,
  node: Node | undefined,
  { identity, pool }: { identity: Identity; pool: Pick<Pool, 'role'> },
): void {
  if (!isControlPlanePool(pool) && isControlPlaneHost(server, node)) {
    throw new Failure(
      'NotOwned',
      `${(node ?? server)?.name} is a control-plane host.`,
      'Name a worker instead. In a spec with controlPlane, `fleetwright roll-control-plane` replaces such a host, and controlPlane.count sets how many there are.',
    );
  }
  if (isControlPlanePool(pool) && server && !hasControlPlaneRole(server)) {
    const advice = 'Run `fleetwright adopt -f FILE --control-plane`.';
    throw new Failure('NotOwned', `fleetwright has not adopted ${server.name} as a control-plane host.`, advice);
  }
  if (server && !isOurs(server, identity)) {
    throw new Failure('NotOwned', `Server ${server.name} does not carry the labels of cluster ${identity.cluster}.`);
  }
  if (!server && node && node.labels[LABEL.cluster] !== identity.cluster) {
    throw new Failure('NotOwned', `Node ${node.name} has no server of ours, and does not carry our labels.`);
  }
}

export function isJoining(server: Server): boolean {
  return server.labels[LABEL.state] === 'joining';
}

/** Given up for another server, and waiting to be removed. */
export function isUnusable(server: Server): boolean {
  return isJoining(server) && LABEL.unusable in server.labels;
}

/** Bought before its turn. That matters only for as long as the host that it replaces exists. */
export function isAhead(server: Server): boolean {
  return LABEL.ahead in server.labels;
}

/** When its disk was last written from an image. A host's age counts from then. */
export function installedAt(server: Server): number {
  return Number(server.labels[LABEL.rebuilt]) || server.created;
}

export function replacedId(server: Server): number | undefined {
  const id = server.labels[LABEL.replaces];
  return id === undefined ? undefined : Number(id);
}

/** A dead node reads Ready for most of a minute, so its heartbeat counts too. */
export function isAlive(node: Node | undefined): boolean {
  return node !== undefined && node.ready.status && node.heartbeat;
}

/** Alive, and not a host of ours that has yet to become a member. */
export function isEstablished(node: Node): boolean {
  return isAlive(node) && (ANNOTATION.member in node.annotations || !(LABEL.pool in node.labels));
}

/** NotReady for at least `forMs`. */
export function isDead(node: Node, forMs: number, now: number): boolean {
  return !node.ready.status && now - (node.ready.since ?? node.created) >= forMs;
}

export function isOutOfService(node: Node | undefined, deadForMs: number, now: number): boolean {
  return !node || cordonOf(node)?.fenced === true || isDead(node, deadForMs, now);
}

export function isHealthy(host: Pick<Host, 'server' | 'node'>): boolean {
  const status = present(host.server)?.status;
  // Hetzner migrates running servers between machines.
  return (status === 'running' || status === 'migrating') && isAlive(host.node);
}

/** Only the Ready condition gives a time. Heartbeats cannot: after an outage of the API server, all of them are old. */
export function nodeDownSince(node: Node | undefined): number | undefined {
  return node?.ready.status === false ? node.ready.since : undefined;
}

export function cordonOf(node: Node): Cordon | undefined {
  return readAnnotation(cordonSchema, node, ANNOTATION.cordon);
}

export function isCordonedByOthers(node: Node | undefined): boolean {
  return node !== undefined && node.unschedulable && (cordonOf(node)?.wasUnschedulable ?? true);
}
