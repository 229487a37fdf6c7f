// Which hosts of a running cluster fleetwright may manage.
import { byName } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { type Identity, isControlPlaneHost, nodeFinder } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { type Agent, agentOf } from './agent.ts';
import { nodeArgsOf } from './node-args.ts';

export const AUTOSCALER_LABEL = 'hcloud/node-group';

export interface DiscoveredHost {
  server: Server;
  node: Node;
  agent: Agent;
}

export interface LeftAlone {
  name: string;
  reason: string;
}

export interface Candidates {
  workers: DiscoveredHost[];
  controlPlane: DiscoveredHost[];
  /** Every Node that is not among `workers`. */
  leftAlone: LeftAlone[];
}

/** The Nodes that have a server in the project, in order of name. */
export function findHosts(servers: readonly Server[], nodes: readonly Node[]): DiscoveredHost[] {
  const nodeOf = nodeFinder(nodes);
  const hosts = servers.toSorted(byName).flatMap((server) => {
    const node = nodeOf(server);
    return node ? [{ server, node, agent: agentOf(server, node) }] : [];
  });
  if (hosts.length > 0) return hosts;
  throw new Failure('WrongCluster', "No Node of the kubeconfig's cluster is a server in the token's project.");
}

export function runsControlPlane({ server, node }: DiscoveredHost): boolean {
  return isControlPlaneHost(server, node) || nodeArgsOf(node)?.role === 'server';
}

/** `role` is that of the pool which the host would go into. */
export function whyNotAdoptable(
  host: DiscoveredHost,
  identity: Identity,
  network: { id: number; name: string },
  role?: Pool['role'],
): string | undefined {
  const { labels, privateNets } = host.server;
  const [cluster = identity.cluster, uid = identity.clusterUid] = [labels[LABEL.cluster], labels[LABEL.clusterUid]];
  if (runsControlPlane(host) !== (role === 'control-plane'))
    return role ? 'it is a worker' : 'it is a control-plane host';
  if (AUTOSCALER_LABEL in labels || AUTOSCALER_LABEL in host.node.labels) return 'it belongs to the cluster autoscaler';
  if (cluster !== identity.cluster || uid !== identity.clusterUid) return `it belongs to another cluster (${cluster})`;
  if (!privateNets.some((net) => net.network === network.id)) return `it is not attached to network ${network.name}`;
  return undefined;
}

export function findCandidates(
  hosts: readonly DiscoveredHost[],
  nodes: readonly Node[],
  identity: Identity,
  network: { id: number; name: string },
): Candidates {
  const judged = hosts.map((host) => ({ host, reason: whyNotAdoptable(host, identity, network) }));
  const matched = new Set(hosts.map(({ node }) => node.name));
  const serverless = nodes.filter(({ name }) => !matched.has(name));
  return {
    workers: judged.filter(({ reason }) => reason === undefined).map(({ host }) => host),
    controlPlane: hosts.filter(runsControlPlane),
    leftAlone: [
      ...judged.flatMap(({ host, reason }) => (reason === undefined ? [] : [{ name: host.node.name, reason }])),
      ...serverless.map(({ name }) => ({ name, reason: 'it has no server in this project' })),
    ].sort(byName),
  };
}

/** `leftAlone`, for a run that takes the control plane too. */
export function leftBesideControlPlane({ leftAlone, controlPlane }: Candidates): LeftAlone[] {
  return leftAlone.filter(({ name }) => !controlPlane.some(({ node }) => node.name === name));
}

/** The pool that a host is labelled for. Its Node still knows when its server has lost its labels. */
export function labelledPool({ server, node }: DiscoveredHost): string | undefined {
  return server.labels[LABEL.pool] ?? node.labels[LABEL.pool];
}
