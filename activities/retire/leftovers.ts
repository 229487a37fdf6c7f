// Removes what is left of a host whose server is known to be absent.
import type { LeftoversRequest } from '../../contract/activities/retire.ts';
import { staysOnHost } from '../../domain/disruption/drain.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { describeFinalizers } from '../../domain/plan/leftovers.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import { changeCount } from '../count.ts';
import { deleting, earlierDeletions } from '../locks/deletions.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode } from '../observe/host.ts';
import { readDetachedVolumes } from '../observe/leftovers.ts';
import { revokeJoinToken } from '../provision/join-token.ts';
import { disposeOfVolumes } from '../provision/volumes.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, type Blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { deletePods } from './evict.ts';
import { deleteClaims, readHostData } from './local-data.ts';
import { endSurges } from './surge.ts';

/** A running controller lifts its finalizer in less than this. k3s puts one on every Node. */
const FINALIZER_MS = 10_000;

export function deleteLeftoversProbe(
  context: Context,
  host: LockedHost,
  { data, count }: LeftoversRequest,
): Probe<null> {
  const polling = providerPolling(context);
  let askedToGo = earlierDeletions(host, 'node')[0]?.name;

  /** The Node counts as deleted only once it is seen gone. */
  async function deleteNode(node: Node | undefined, deadline: 'ahead' | 'passed'): Promise<Blocked | undefined> {
    if (node) {
      const intent = deleting({ kind: 'node', name: node.name, uid: node.uid });
      if (node.deleteAt === undefined && (await host.write(({ kube }) => kube.delete(NODES, node), intent)))
        askedToGo = node.name;
      // Kubernetes would wait another minute before it let these start elsewhere.
      const pods = await context.kube.podsOn(node.name);
      await deletePods(
        host,
        pods.filter((pod) => !staysOnHost(pod) && !pod.finished),
      );
    }
    const left = node && (await lookUpNode(context, host));
    if (!left) {
      if (askedToGo) context.notes.deleted.push({ kind: 'node', name: askedToGo });
    } else if (deadline === 'ahead' && Date.now() < (left.deleteAt ?? Infinity) + FINALIZER_MS) {
      return blocked('ObservationFailed', `Node ${left.name} is being deleted.`, { manner: 'quiet' });
    } else {
      context.notes.retained.push({ kind: 'node', name: left.name, reason: 'a finalizer keeps it' });
      context.warn(describeFinalizers(left));
    }
    return undefined;
  }

  return async (deadline) => {
    const { stage } = host.journal;
    const node = await lookUpNode(context, host);
    // Unless we deleted the server ourselves, a kubelet that still renews its Lease contradicts Hetzner's NotFound.
    if (node && stage !== 'deleting' && node.heartbeat) {
      return blocked('ObservationFailed', `Hetzner has no server for ${node.name}, but its kubelet still answers.`, {
        pollMs: 1000,
      });
    }
    await host.record({ is: 'server-absent' });
    if (count === 'lower') await changeCount(context, host, 'lower');

    const { discardable, atRisk } = await readHostData(context, host, node, data);
    await deleteClaims(context, host, discardable);
    context.notes.retained.push(...atRisk.map((each) => ({ kind: 'claim', ...each }) as const));
    const terminating = await deleteNode(node, deadline);
    if (terminating) return terminating;
    await endSurges(context, host);
    await revokeJoinToken(context, host, host.name);
    const pending = await disposeOfVolumes(context, host);
    if (pending.length > 0)
      return blocked('ObservationFailed', `These volumes have not detached: ${pending.join(', ')}.`, polling());
    for (const { id, name } of await readDetachedVolumes(context, host.snapshot.attached ?? []))
      context.notes.retained.push({ kind: 'volume', name, id, reason: 'fleetwright did not create it' });
    await host.record({ is: 'leftovers-deleted' });
    return DONE;
  };
}

export async function deleteLeftovers(
  context: Context,
  args: LeftoversRequest & { host: string },
): Promise<Probe<null>> {
  return deleteLeftoversProbe(context, await LockedHost.open(context, args.host), args);
}
