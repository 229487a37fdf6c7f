// Reboots a drained host, once, and waits for the proof: a Node with another boot ID.
import { Failure } from '../../contract/failures.ts';
import type { Operation } from '../../contract/stored/lock.ts';
import { hasOutOfServiceTaint, withoutOutOfServiceTaint } from '../../domain/disruption/cordon.ts';
import { operatorTaintsOf } from '../../domain/host/boot.ts';
import { isOverdue } from '../../domain/plan/operations.ts';
import { changesOfNode } from '../../kubernetes/kube.ts';
import { moveAwayFrom } from '../control-plane/access.ts';
import { assertQuorum } from '../control-plane/quorum.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode } from '../observe/host.ts';
import { patchNode } from '../retire/patch-node.ts';
import { assertStillDrained } from '../retire/shut-down.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe } from '../runtime/waiting.ts';
import { isStillUp, requireServer } from './observe.ts';

/** How often Hetzner is asked whether the system has powered off in place of rebooting. */
const SERVER_MS = 15_000;

export async function rebootServer(context: Context, args: { host: string }): Promise<null> {
  const host = await LockedHost.open(context, args.host);
  const node = await lookUpNode(context, host);
  const server = await requireServer(context, host, node);
  if (!node) throw new Failure('NodeNotReady', `The Node of ${host.name} is gone, so nothing could prove a reboot.`);

  // An earlier attempt of this activity may have sent the request, and lost the reply. An older one was ignored.
  const earlier = host.journal.operation;
  const isRecent = earlier?.is === 'reboot' && !isOverdue(earlier, { spec: host.spec, now: Date.now() });
  const latest = await context.provider.servers.latestAction(server.id, 'reboot');
  if (
    isRecent &&
    ((latest?.id !== earlier.previousAction && latest?.status !== 'error') || node.bootId !== earlier.bootId)
  )
    return null;

  await assertStillDrained(context, host, node, 'keep');
  if (server.status !== 'off') await assertQuorum(context, host, 'restart');
  moveAwayFrom(context, host, server);
  const operation: Operation = {
    is: 'reboot',
    at: Date.now(),
    previousAction: latest?.id,
    bootId: node.bootId,
    taints: operatorTaintsOf(node),
  };
  // A server that is off, as after a fence, is started by the wait that follows.
  if (server.status === 'off') await host.record({ is: 'operating', operation });
  else await host.writeProvider(({ servers }) => servers.reboot(server.id), { is: 'operating', operation });
  return null;
}

/** A quick reboot may never show as NotReady, and a Node that reads Ready may not have gone down yet. */
export async function awaitReboot(context: Context, args: { host: string }): Promise<Probe<null>> {
  const host = await LockedHost.open(context, args.host);
  const { operation } = host.journal;
  const name = host.nodeName;
  if (operation?.is !== 'reboot')
    throw new Failure('ObservationFailed', `The journal of ${host.name} has lost its reboot.`);
  let serverSeenAt = 0;

  return async (deadline) => {
    const node = await lookUpNode(context, host);
    if (node && node.bootId !== operation.bootId) {
      // The taint of a fence would keep the DaemonSets away that the readiness gate waits for.
      if (hasOutOfServiceTaint(node))
        await patchNode(context, host, (each) => ({ spec: { taints: withoutOutOfServiceTaint(each) } }));
      return DONE;
    }
    if (Date.now() >= serverSeenAt + SERVER_MS) {
      const server = await requireServer(context, host);
      if (server.status === 'off') await host.writeProvider(({ servers }) => servers.power(server.id, 'on'));
      serverSeenAt = Date.now();
    }
    if (deadline === 'ahead')
      return blocked('NodeNotReady', `${name} has yet to report a new boot ID.`, { watch: [changesOfNode(name)] });
    if (!node || !(await isStillUp(context, node)))
      return blocked('NodeNotReady', `${name} has not come back from its reboot. Look at the server's console.`);
    await host.record({ is: 'operating', operation: { ...operation, isIgnored: true } });
    return blocked(
      'NodeNotReady',
      `${name} has ignored the reboot: its boot ID is the same, and its kubelet answers.`,
      {
        advice: `It is drained. \`hcloud server reset ${host.name}\` cuts its power, and starts it again.`,
      },
    );
  };
}
