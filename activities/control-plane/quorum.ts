// Rule 6, as a run checks it: in its preflight, at its gates, and again before each write that stops a member.
import { Failure, type Problem } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { ETCD_ANNOTATION, voteFault } from '../../domain/control-plane/members.ts';
import { judgeQuorum, type MemberAction } from '../../domain/control-plane/quorum.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { type HostView, LockedHost } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { type Blocked, blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { listMembers, readQuorum, refOf } from './observe.ts';

/** Undefined for a worker, and for a step that etcd can bear. */
export async function quorumRefusal(
  context: Context,
  host: HostView,
  action: MemberAction,
  heartbeats: 'as-read' | 'confirmed',
): Promise<Problem | undefined> {
  if (!isControlPlanePool(host.pool)) return undefined;
  const { refusal, warnings } = judgeQuorum(await readQuorum(context, host, heartbeats), refOf(host), action);
  context.warn(...warnings);
  return refusal;
}

export async function assertQuorum(context: Context, host: HostView, action: MemberAction): Promise<void> {
  const refusal = await quorumRefusal(context, host, action, 'confirmed');
  if (refusal) throw new Failure(refusal.type, refusal.message, refusal.advice);
}

/** Each look takes a request to the provider. */
export function blockedByQuorum({ type, message, advice }: Problem, polling: () => Pick<Blocked, 'pollMs'>): Blocked {
  return blocked(type, message, { advice, pollMs: polling().pollMs });
}

/** etcd would refuse the new member for as long as another is down or a learner, and k3s would say so only in its log. */
export async function awaitQuorumToJoin(context: Context, args: { host: string }): Promise<Probe<null>> {
  const host = await LockedHost.open(context, args.host);
  const polling = providerPolling(context);
  return async () => {
    const refusal = await quorumRefusal(context, host, 'join', 'as-read');
    return refusal ? blockedByQuorum(refusal, polling) : DONE;
  };
}

/**
 * What breaks a control-plane host's time as ready. The leader notes a promotion on the Node up to 15 s late, so that
 * time begins with etcd's own list, and the gate asks for the condition at its end.
 */
export async function voteFaults(context: Context, node: Node): Promise<string[]> {
  const member = (await listMembers(context)).find(({ name }) => name === node.annotations[ETCD_ANNOTATION.name]);
  if (!member || member.isLearner) return [member ? 'it is an etcd learner' : 'etcd does not list it'];
  const fault = node.etcdVoter?.reason === 'Unhealthy' ? voteFault(node, Date.now()) : undefined;
  return fault ? [fault] : [];
}
