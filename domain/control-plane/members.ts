// etcd's members, each with its host and its health. Rule 6: health that cannot be read is not health.
import { LABEL } from '../../contract/stored/labels.ts';
import { isAlive, isControlPlane, isNodeOf } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { EtcdMember, Node } from '../objects/kubernetes.ts';

/** The leader rewrites an unchanged condition every five minutes, and without a leader nobody does. */
const STALE_MS = 6 * 60_000;

/** k3s's annotations on the Node of a server. */
export const ETCD_ANNOTATION = {
  name: 'etcd.k3s.cattle.io/node-name',
  address: 'etcd.k3s.cattle.io/node-address',
  remove: 'etcd.k3s.cattle.io/remove',
  removed: 'etcd.k3s.cattle.io/removed-node-name',
} as const;

export const ETCD_ROLE = 'node-role.kubernetes.io/etcd';

export interface Member extends EtcdMember {
  /** The name of its server, or the nearest to that which is known. */
  host: string;
  node: Node | undefined;
  server: Server | undefined;
  /** Why it is not a healthy voter. */
  fault: string | undefined;
}

/** A host, by whichever of its names are known. */
export interface HostRef {
  host: string;
  node?: string | undefined;
  serverId?: number | undefined;
}

export function addressesOf({ privateNets, publicIpv4 }: Server): string[] {
  return [...privateNets.map(({ ip }) => ip), ...(publicIpv4 ? [publicIpv4] : [])];
}

/** k3s names a member after its node, or in older releases its host name, and adds eight random digits. */
export function isNamedAfter({ name }: EtcdMember, host: string): boolean {
  const base = name.replace(/-[\da-f]{8}$/, '');
  return name !== '' && [host, host.replace(/\..*/, '')].some((each) => each.toLowerCase() === base);
}

export function isMemberOfHost(member: Member, { host, node }: HostRef): boolean {
  return member.host === host || [host, node].some((name) => name !== undefined && isNamedAfter(member, name));
}

/** Why the etcd leader does not count the Node's member as a voter that answers. */
export function voteFault({ etcdVoter }: Node, now: number): string | undefined {
  if (!etcdVoter) return 'its Node has no condition EtcdIsVoter';
  if (!etcdVoter.status) return `its condition EtcdIsVoter is False (${etcdVoter.reason})`;
  return now - etcdVoter.heartbeat < STALE_MS ? undefined : 'its condition EtcdIsVoter is over six minutes old';
}

function faultOf({ name, isLearner, node, server }: Omit<Member, 'fault' | 'host'>, now: number): string | undefined {
  if (isLearner) return 'it is a learner';
  if (!node) return 'it has no Node';
  if (!server) return LABEL.pool in node.labels ? 'its server is gone' : 'fleetwright has not adopted it';
  if (!['running', 'migrating'].includes(server.status)) return `its server is ${server.status}`;
  if ((node.annotations[ETCD_ANNOTATION.name] ?? name) !== name) return 'its Node has another member now';
  if (!isAlive(node)) return node.ready.status ? "its kubelet's heartbeat has stopped" : 'its Node is NotReady';
  return voteFault(node, now);
}

/** `servers` are the control plane's. An address tells only whose an unnamed member is, as Hetzner reuses addresses. */
export function membersOf(
  listed: readonly EtcdMember[],
  { nodes, servers, now }: { nodes: readonly Node[]; servers: readonly Server[]; now: number },
): Member[] {
  return listed.map((member) => {
    const node =
      nodes.find(({ annotations }) => annotations[ETCD_ANNOTATION.name] === member.name) ??
      nodes.find(({ name }) => isNamedAfter(member, name));
    const server = servers.find((each) => {
      if (node) return isNodeOf(node, each);
      return member.name ? isNamedAfter(member, each.name) : addressesOf(each).includes(member.address);
    });
    const found = { ...member, node, server };
    const host = server?.name ?? node?.name ?? (member.name.replace(/-[\da-f]{8}$/, '') || member.address);
    return { ...found, host, fault: faultOf(found, now) };
  });
}

/** The Nodes of k3s's servers, without one that stands in for a member during its removal. */
export function controlPlaneNodes<T extends Pick<Node, 'labels'>>(nodes: readonly T[]): T[] {
  return nodes.filter((node) => isControlPlane(node) && !(LABEL.memberRemoval in node.labels));
}
