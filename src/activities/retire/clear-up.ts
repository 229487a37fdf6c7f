// Removes what is left of a host whose server is known to be absent.
import { NODES } from '../../adapters/kubernetes/kinds.ts';
import type { DataConsent } from '../../model/data.ts';
import { staysOnHost } from '../../model/drain.ts';
import { namesOf } from '../../model/selectors.ts';
import { HeldHost } from '../cluster/held.ts';
import { lookUpNode } from '../cluster/look.ts';
import { revokeJoinToken } from '../provision/join-token.ts';
import { disposeOfVolumes } from '../provision/volumes.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, hetznerPace, type Probe } from '../runtime/waiting.ts';
import { lowerCount } from './delete-server.ts';
import { deletePods } from './evict.ts';
import { deleteClaims, readLocalData } from './local-data.ts';
import { endSurges } from './surge.ts';

export interface ClearUpRequest {
  data: DataConsent;
  count: 'lower' | 'keep';
}

export function clearUpProbe(context: Context, host: HeldHost, { data, count }: ClearUpRequest): Probe<null> {
  const pace = hetznerPace();
  return async () => {
    const { stage, blank } = host.journal;
    const node = await lookUpNode(context, host);
    // If we did not delete the server ourselves, a kubelet that still answers means that we are wrong about it.
    if (node && stage !== 'deleting' && node.heartbeat) {
      return blocked('ObservationFailed', `Hetzner has no server for ${node.name}, but its kubelet still answers.`, {
        pollMs: 1000,
      });
    }
    await host.note({ stage: 'deleting', blank: blank === true || stage === 'preparing' });
    if (count === 'lower') await lowerCount(host);

    const { discardable, atRisk } = await readLocalData(context, node ? namesOf(node) : [host.nodeName], data);
    await deleteClaims(context, host, discardable);
    context.notes.retained.push(...atRisk.map((each) => ({ kind: 'claim', ...each }) as const));
    if (node) {
      await host.write(({ kube }) => kube.delete(NODES, node));
      context.notes.deleted.push({ kind: 'node', name: node.name });
      // Kubernetes would wait another minute before it let these start elsewhere.
      await deletePods(
        host,
        (await context.kube.podsOn(node.name)).filter((pod) => !staysOnHost(pod) && !pod.finished),
      );
    }
    await endSurges(context, host);
    await revokeJoinToken(context, host, host.name);
    const pending = await disposeOfVolumes(context, host);
    if (pending.length > 0)
      return blocked('ObservationFailed', `These volumes have not detached: ${pending.join(', ')}.`, pace());
    await host.note({ stage: 'gone' });
    return DONE;
  };
}

export async function clearUp(context: Context, args: ClearUpRequest & { host: string }): Promise<Probe<null>> {
  return clearUpProbe(context, await HeldHost.open(context, args.host), args);
}
