// Finds out how far an earlier attempt or run has come with a host's reboot, rebuild or upgrade.
import type { OperationObservation } from '../../contract/activities/in-place.ts';
import type { ManualOperation } from '../../contract/activities/manual.ts';
import { Failure } from '../../contract/failures.ts';
import { digest } from '../../contract/stored/digest.ts';
import type { Operation } from '../../contract/stored/lock.ts';
import { WORKER_NAMESPACE } from '../../contract/stored/names.ts';
import { runsVersion } from '../../domain/control-plane/upgrade.ts';
import { templateOf } from '../../domain/host/drift.ts';
import { assertOurHost, isAlive } from '../../domain/host/hosts.ts';
import { isObsolete, isRebuilt } from '../../domain/host/rebuild.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { isOverdue } from '../../domain/plan/operations.ts';
import { JOBS } from '../../kubernetes/kinds.ts';
import type { ServerAction } from '../../providers/provider.ts';
import { LockedHost } from '../locks/owned.ts';
import { stillRenewing } from '../observe/heartbeats.ts';
import { lookUpNode, lookUpServer } from '../observe/host.ts';
import { checkJoinToken } from '../provision/join-token.ts';
import type { Context } from '../runtime/context.ts';

/** The action that was sent for the journalled operation, if one was. */
export async function sentAction(
  { provider }: Context,
  serverId: number,
  operation: Operation & { is: ManualOperation },
): Promise<ServerAction | undefined> {
  const action = await provider.servers.latestAction(serverId, operation.is);
  return action?.id === operation.previousAction ? undefined : action;
}

export function upgradeJobOf(host: LockedHost, { at }: Operation): { namespace: string; name: string } {
  return { namespace: WORKER_NAMESPACE, name: `fleetwright-upgrade-${digest([host.id, at], 12)}` };
}

/** Whether the same boot goes on. A Lease stays fresh for some seconds after its host has gone down. */
export async function isStillUp(context: Context, node: Node): Promise<boolean> {
  if (!(await stillRenewing(context, [node])).has(node.name)) return false;
  return (await context.kube.node(node.name))?.bootId === node.bootId;
}

/** No operation goes on without the server, which a converge then replaces. */
export async function requireServer(context: Context, host: LockedHost, node?: Node): Promise<Server> {
  const server = await lookUpServer(context, host, node);
  if (!server) throw new Failure('Aborted', `Server ${host.name} no longer exists.`);
  assertOurHost(server, node, host);
  return server;
}

export async function observeOperation(context: Context, args: { host: string }): Promise<OperationObservation> {
  const host = await LockedHost.open(context, args.host);
  const {
    spec,
    pool,
    snapshot,
    journal: { operation },
  } = host;
  const nothingSent: OperationObservation = {
    stage: 'none',
    node: 'old',
    isAlive: false,
    isOverdue: false,
    isObsolete: false,
    hasPostJoinHooks: pool.hooks.postJoin.length > 0,
    role: pool.role,
  };
  if (!operation || operation.is !== snapshot.operation) return nothingSent;

  const node = await lookUpNode(context, host);
  const server = await requireServer(context, host, node);
  const seen = { ...nothingSent, isAlive: isAlive(node), isOverdue: isOverdue(operation, { spec, now: Date.now() }) };
  if (operation.is === 'upgrade') {
    const hasVersion = runsVersion(node, operation.version);
    const isSent = hasVersion || (await context.kube.get(JOBS, upgradeJobOf(host, operation))) !== undefined;
    return { ...seen, stage: isSent ? 'sent' : 'none', node: hasVersion ? 'new' : node ? 'old' : 'absent' };
  }

  const action = await sentAction(context, server.id, operation);
  const isAccepted = action !== undefined && action.status !== 'error';
  if (operation.is === 'reboot') {
    const hasBooted = node !== undefined && node.bootId !== operation.bootId;
    return {
      ...seen,
      isAlive: node && !hasBooted && seen.isOverdue ? await isStillUp(context, node) : seen.isAlive,
      stage: isAccepted || hasBooted ? 'sent' : 'none',
      node: hasBooted ? 'new' : node ? 'old' : 'absent',
    };
  }

  const isDone = isRebuilt(server, operation);
  if (!isAccepted && !isDone)
    return { ...seen, stage: server.status === 'off' || !node ? 'prepared' : 'none', node: node ? 'old' : 'absent' };
  const installed = { ...server, labels: { ...server.labels, ...operation.labels } };
  return {
    ...seen,
    stage: 'sent',
    node: node ? 'new' : 'absent',
    isObsolete:
      isObsolete(installed, node, templateOf(spec, pool, snapshot.images)) ||
      (!node && (await checkJoinToken(context, host)) === 'expired'),
  };
}
