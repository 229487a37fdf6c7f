// Cordons, fences and uncordons a host.
import { present } from '../../contract/lookup.ts';
import { cordonPatch, hasOutOfServiceTaint, outOfServicePatch, uncordonPatch } from '../../domain/disruption/cordon.ts';
import { assertOurHost, cordonOf } from '../../domain/host/hosts.ts';
import { lookUp } from '../../http/api-error.ts';
import { blockedByQuorum, quorumRefusal } from '../control-plane/quorum.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode, lookUpServer } from '../observe/host.ts';
import { readUpgradePlans } from '../observe/maintenance.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { movedFrom, noteWorkloads, shortfalls } from './moved-workloads.ts';
import { patchNode } from './patch-node.ts';
import { endSurges } from './surge.ts';
import { restoreTopologyLabels } from './topology-labels.ts';

export async function cordon(context: Context, args: { host: string }): Promise<null> {
  const host = await LockedHost.open(context, args.host);
  const request = { owner: context.run.holder, purpose: 'drain', plans: await readUpgradePlans(context) } as const;
  await patchNode(context, host, (node) => cordonPatch(node, { ...request, now: Date.now() }));
  return null;
}

/** `lifted` means that pods may have come back, so the host has to be drained again. */
export async function checkCordon(context: Context, args: { host: string }): Promise<'in-place' | 'lifted'> {
  const node = await lookUpNode(context, await LockedHost.open(context, args.host));
  return node && !node.unschedulable ? 'lifted' : 'in-place';
}

/** The cordon is lifted last. If this stops half-way, the cordon tells a later run to look for surges and labels. */
export async function uncordon(context: Context, host: LockedHost): Promise<void> {
  await endSurges(context, host);
  await restoreTopologyLabels(context, host);
  const moved = movedFrom(host, await lookUpNode(context, host));
  const short = present(await lookUp(shortfalls(context, moved)))?.map((each) => each.moved) ?? moved;
  await patchNode(context, host, (node) => {
    const cordon = cordonOf(node);
    return cordon && uncordonPatch(node, cordon, short);
  });
}

/** The taint tells Kubernetes that the host's volumes are free, so it is set only once the server is confirmed off. */
export function taintOutOfService(context: Context, host: LockedHost): Promise<void> {
  return patchNode(context, host, (node) => (hasOutOfServiceTaint(node) ? undefined : outOfServicePatch(node)));
}

export async function fence(context: Context, args: { host: string }): Promise<Probe<null>> {
  const host = await LockedHost.open(context, args.host);
  const polling = providerPolling(context);
  let hasBegun = false;
  return async () => {
    const server = await lookUpServer(context, host);
    if (!hasBegun && (server?.status ?? 'off') === 'off' && (await lookUpNode(context, host))?.heartbeat) {
      const message = `Hetzner says that server ${host.name} is ${server ? 'off' : 'gone'}, but its kubelet still answers.`;
      return blocked('ObservationFailed', message, { ...polling(), manner: 'quiet' });
    }
    if (!server) return DONE;
    if (!hasBegun) {
      assertOurHost(server, undefined, host);
      const refusal = server.status === 'off' ? undefined : await quorumRefusal(context, host, 'stop', 'confirmed');
      if (refusal) return blockedByQuorum(refusal, polling);
      await noteWorkloads(context, host, await lookUpNode(context, host), await context.kube.podsOn(host.nodeName));
      // No upgrade Job can run on a server that is off.
      const request = { owner: context.run.holder, purpose: 'fence', plans: [] } as const;
      await patchNode(context, host, (node) => cordonPatch(node, { ...request, now: Date.now() }));
      if (server.status !== 'off') await host.writeProvider(({ servers }) => servers.power(server.id, 'off'));
      hasBegun = true;
    }
    if (server.status !== 'off')
      return blocked(
        'ObservationFailed',
        `Server ${host.name} was told to power off, and is still ${server.status}.`,
        polling(),
      );
    await taintOutOfService(context, host);
    return DONE;
  };
}
