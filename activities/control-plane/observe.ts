// Reads etcd's members and their health, and what else decides whether a control-plane host may be touched.
import { Failure, type Problem } from '../../contract/failures.ts';
import { present } from '../../contract/lookup.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { isHostNameOf } from '../../contract/stored/names.ts';
import { controlPlaneNodes, type HostRef, isNamedAfter, membersOf } from '../../domain/control-plane/members.ts';
import type { Quorum } from '../../domain/control-plane/quorum.ts';
import { controlPlaneSelector, hasControlPlaneRole, type Host, type Identity } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { EtcdMember, Node } from '../../domain/objects/kubernetes.ts';
import type { ControlPlaneFacts, EtcdLookup, HostLock } from '../../domain/plan/types.ts';
import { stateOf } from '../../domain/pool/record.ts';
import { ETCD_SNAPSHOTS } from '../../kubernetes/k3s-kinds.ts';
import { etcdMembers } from '../../kubernetes/k3s.ts';
import type { HostView } from '../locks/owned.ts';
import { afterNextRenewal, stillRenewing } from '../observe/heartbeats.ts';
import type { Cluster } from '../observe/identity.ts';
import { observeLocks } from '../observe/locks.ts';
import type { Context } from '../runtime/context.ts';
import { observeAccess } from './access.ts';

export function requireServerToken({ connection }: Context): string {
  if (connection.serverToken) return connection.serverToken;
  throw new Failure(NO_SERVER_TOKEN.type, NO_SERVER_TOKEN.message, NO_SERVER_TOKEN.advice);
}

const NO_SERVER_TOKEN: Problem = {
  type: 'AccessDenied',
  message: "The worker has no server token, without which it can neither read etcd's members nor add one.",
  advice: "Give the worker FLEETWRIGHT_SERVER_TOKEN, from a server's /var/lib/rancher/k3s/server/token.",
};

const OLD_RBAC: Problem = {
  type: 'AccessDenied',
  message: 'The worker lacks the rights that rbac.yaml gives it for the control plane.',
  advice: 'Apply deploy/kubernetes/rbac.yaml again, as `fleetwright doctor` says.',
};

const RIGHTS_MS = 5000;

export function listMembers(context: Context): Promise<EtcdMember[]> {
  return etcdMembers(context.kube, requireServerToken(context));
}

/** An election makes every heartbeat late. If a member's is, the Nodes are read again once it has had time for the next. */
export async function afterElection(context: Context, nodes: Node[]): Promise<Node[]> {
  const late = controlPlaneNodes(nodes).filter((node) => node.ready.status && !node.heartbeat);
  if (late.length === 0) return nodes;
  await Promise.all(late.map((node) => afterNextRenewal(context, node)));
  return context.kube.nodes();
}

/** Under an older rbac.yaml, a new host could not fetch the server token, and would be bought for nothing. */
async function lacksRights({ kube }: Context): Promise<boolean> {
  const right = { verb: 'list', group: 'k3s.cattle.io', resource: ETCD_SNAPSHOTS.plural };
  return !(await kube.shared('control-plane rights', RIGHTS_MS, (shared) => shared.may(right)));
}

async function lookUpEtcd(context: Context, nodes: readonly Node[], servers: readonly Server[]): Promise<EtcdLookup> {
  if (!context.connection.serverToken) return { is: 'unknown', problem: NO_SERVER_TOKEN };
  if (await lacksRights(context)) return { is: 'unknown', problem: OLD_RBAC };
  const listed = await context.tryLookUp("etcd's members", listMembers(context));
  if (listed.is === 'unknown') {
    const { type, message } = listed.problem;
    return {
      is: 'unknown',
      problem: { type, message, advice: type === 'AccessDenied' ? NO_SERVER_TOKEN.advice : undefined },
    };
  }
  const members = membersOf(present(listed) ?? [], { nodes: controlPlaneNodes(nodes), servers, now: Date.now() });
  return { is: 'known', members };
}

function outOfServiceBy(locks: readonly HostLock[]): Quorum['outOfService'] {
  return locks
    .filter(({ pool }) => pool === CONTROL_PLANE)
    .flatMap(({ host, journal, lockedBy }) => {
      if (lockedBy) return [{ host, why: `it is held by ${lockedBy}` }];
      if (journal.operation) return [{ host, why: `its ${journal.operation.is} is unfinished` }];
      return journal.etcd === 'leaving' ? [{ host, why: 'its removal from etcd is unfinished' }] : [];
    });
}

export async function observeControlPlane(
  context: Context,
  { spec, nodes, servers }: Pick<Cluster, 'spec' | 'nodes' | 'servers'>,
  locks: readonly HostLock[],
): Promise<ControlPlaneFacts> {
  const [etcd, access] = await Promise.all([
    lookUpEtcd(context, nodes, servers.filter(hasControlPlaneRole)),
    observeAccess(context, spec),
  ]);
  return { etcd, access, outOfService: outOfServiceBy(locks) };
}

export function controlPlaneServers({ provider }: Context, { cluster, clusterUid }: Identity): Promise<Server[]> {
  const labels = { ...controlPlaneSelector(cluster), [LABEL.clusterUid]: clusterUid };
  return provider.servers.withLabels(labels);
}

export function refOf({ name, journal }: HostView): HostRef {
  return { host: name, node: journal.node, serverId: journal.serverId };
}

/**
 * For a run that has its host. A member that died a moment ago still reads healthy everywhere, so with `confirmed` a
 * kubelet counts only once it has been heard from again.
 */
export async function readQuorum(
  context: Context,
  host: HostView,
  heartbeats: 'as-read' | 'confirmed',
): Promise<Quorum> {
  const all = controlPlaneNodes(await afterElection(context, await context.kube.nodes()));
  const renewing = heartbeats === 'confirmed' ? await stillRenewing(context, all) : undefined;
  const nodes = all.map((node) => ({ ...node, heartbeat: renewing?.has(node.name) ?? node.heartbeat }));
  const [servers, { locks }] = await Promise.all([controlPlaneServers(context, host.identity), observeLocks(context)]);
  const etcd = await lookUpEtcd(context, nodes, servers);
  if (etcd.is === 'unknown') throw new Failure(etcd.problem.type, etcd.problem.message, etcd.problem.advice);
  return { members: etcd.members, outOfService: outOfServiceBy(locks) };
}

/**
 * Hosts of ours that have neither a server nor a Node, and whose member etcd still counts. A member of any other name
 * may run where we cannot see it.
 */
export async function hostsOfMembersAlone(
  context: Context,
  { record, identity }: Cluster,
  { etcd }: ControlPlaneFacts,
): Promise<Host[]> {
  const adopted = Object.entries(stateOf(record, CONTROL_PLANE).adopted ?? {});
  const names = (etcd.is === 'known' ? etcd.members : [])
    .filter(({ node, server }) => !node && !server)
    .flatMap((member) => {
      if (isHostNameOf(identity.cluster, CONTROL_PLANE, member.host)) return [member.host];
      return adopted.filter(([, { node }]) => isNamedAfter(member, node)).map(([name]) => name);
    });
  const hostNamed = async (name: string): Promise<Host> => {
    const server = await context.tryLookUp(`server ${name}`, context.provider.servers.getByName(name));
    return { name, pool: CONTROL_PLANE, server, node: undefined };
  };
  return Promise.all([...new Set(names)].map(hostNamed));
}
