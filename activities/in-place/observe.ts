// Finds out how far an earlier attempt or run has come with a host's reboot or rebuild.
import type { OperationObservation } from '../../contract/activities/in-place.ts';
import { Failure } from '../../contract/failures.ts';
import type { Operation } from '../../contract/stored/lock.ts';
import { templateOf } from '../../domain/host/drift.ts';
import { assertOurWorker, isAlive } from '../../domain/host/hosts.ts';
import { isObsolete, isRebuilt } from '../../domain/host/rebuild.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { isOverdue } from '../../domain/plan/operations.ts';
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
  operation: Operation,
): Promise<ServerAction | undefined> {
  const action = await provider.servers.latestAction(serverId, operation.is);
  return action?.id === operation.previousAction ? undefined : action;
}

/** Whether the same boot goes on. A Lease stays fresh for some seconds after its host has gone down. */
export async function isStillUp(context: Context, node: Node): Promise<boolean> {
  if (!(await stillRenewing(context, [node])).has(node.name)) return false;
  return (await context.kube.node(node.name))?.bootId === node.bootId;
}

/** Neither operation goes on without the server, which a converge then replaces. */
export async function requireServer(context: Context, host: LockedHost, node?: Node): Promise<Server> {
  const server = await lookUpServer(context, host, node);
  if (!server) throw new Failure('Aborted', `Server ${host.name} no longer exists.`);
  assertOurWorker(server, node, host.identity);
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
  };
  if (!operation || operation.is !== snapshot.operation) return nothingSent;

  const node = await lookUpNode(context, host);
  const server = await requireServer(context, host, node);
  const action = await sentAction(context, server.id, operation);
  const isAccepted = action !== undefined && action.status !== 'error';
  const seen = { ...nothingSent, isAlive: isAlive(node), isOverdue: isOverdue(operation, { spec, now: Date.now() }) };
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
      (!node && (await checkJoinToken(context, host.name)) === 'expired'),
  };
}
