// Rebuilds a drained host. The old Node is seen gone while the server is off, so it can never pass for the new one.
import type { DataConsent } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import type { Operation } from '../../contract/stored/lock.ts';
import { HOME_NAMESPACE } from '../../contract/stored/names.ts';
import { messageOf } from '../../contract/text/words.ts';
import { DEREGISTERED } from '../../domain/disruption/load-balancers.ts';
import { driftOf, templateOf } from '../../domain/host/drift.ts';
import { attachedPoolVolumes, isRebuilt, rebuiltLabels, whyNotRebuildable } from '../../domain/host/rebuild.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { describeFinalizers } from '../../domain/plan/leftovers.ts';
import { hasVerdict } from '../../http/api-error.ts';
import { CSI_NODES, NODES, SECRETS } from '../../kubernetes/kinds.ts';
import { changesOfNode, type Ref } from '../../kubernetes/kube.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode } from '../observe/host.ts';
import { extendJoinToken } from '../provision/join-token.ts';
import { userDataFor } from '../provision/user-data.ts';
import { poolVolumesOf } from '../provision/volumes.ts';
import { assertDeletable } from '../retire/delete-server.ts';
import { deletePods } from '../retire/evict.ts';
import { assertNoDataAtRisk, deleteClaims, readHostData } from '../retire/local-data.ts';
import { placeOf } from '../retire/pods.ts';
import type { Context } from '../runtime/context.ts';
import { type Blocked, blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { requireServer, sentAction } from './observe.ts';

/** k3s turns the name away while this Secret has the password from the old disk. */
function nodePasswordOf(node: string): Ref {
  return { namespace: HOME_NAMESPACE, name: `${node}.node-password.k3s` };
}

/** From here on the host can only be rebuilt. */
export async function journalRebuild(
  { provider }: Context,
  host: LockedHost,
  server: Server,
  node: Node | undefined,
): Promise<void> {
  const earlier = host.journal.operation;
  const operation: Operation = {
    is: 'rebuild',
    at: Date.now(),
    previousAction: (await provider.servers.latestAction(server.id, 'rebuild'))?.id,
    deregistered: node?.annotations[DEREGISTERED] ?? (earlier?.is === 'rebuild' ? earlier.deregistered : undefined),
  };
  await host.record({ is: 'operating', operation });
}

export async function deleteOldNode(context: Context, args: { host: string; data: DataConsent }): Promise<Probe<null>> {
  const { kube, provider } = context;
  const host = await LockedHost.open(context, args.host);
  const { name } = placeOf(host, undefined);
  const polling = providerPolling(context);
  let hasBegun = false;

  /** The shutdown may have been ignored, and a kubelet that still runs could register again. */
  async function begin(node: Node | undefined): Promise<Blocked | undefined> {
    const server = await requireServer(context, host, node);
    assertDeletable(host, server, node);
    if (server.status === 'running' && !(await provider.servers.isPoweringOff(server)))
      await host.writeProvider(({ servers }) => servers.power(server.id, 'off'));
    if (server.status !== 'off')
      return blocked('ObservationFailed', `Server ${host.name} is still ${server.status}.`, polling());

    const data = await readHostData(context, host, node, args.data);
    assertNoDataAtRisk(name, data);
    await journalRebuild(context, host, server, node);
    await deleteClaims(context, host, data.discardable);
    hasBegun = true;
    return undefined;
  }

  return async (deadline) => {
    const node = await lookUpNode(context, host);
    const notOff = hasBegun ? undefined : await begin(node);
    if (notOff) return notOff;
    if (node && node.deleteAt === undefined) await host.write((apis) => apis.kube.delete(NODES, node));

    // A Node of another server with this name would keep the new one from registering.
    const left = await kube.node(name);
    if (left) {
      const why =
        deadline === 'passed' && left.deleteAt !== undefined ? describeFinalizers(left) : `Node ${name} still exists.`;
      return blocked('NodeNotReady', why, { watch: [changesOfNode(name)], manner: 'quiet' });
    }
    // These are bound to the name, and their last status would pass the readiness gate for the new Node.
    await deletePods(host, await kube.podsOn(name));
    const password = await kube.get(SECRETS, nodePasswordOf(name));
    if (password) await host.write((apis) => apis.kube.delete(SECRETS, password));
    const drivers = await kube.list(CSI_NODES, { fields: { 'metadata.name': name } });
    return drivers.length > 0
      ? blocked('NodeNotReady', `The CSINode of ${name} has not been garbage-collected.`, { manner: 'quiet' })
      : DONE;
  };
}

/** Done once the server runs its new system. */
export async function rebuildServer(context: Context, args: { host: string }): Promise<Probe<null>> {
  const host = await LockedHost.open(context, args.host);
  const polling = providerPolling(context);
  const waiting = (what: string): Blocked => blocked('NodeNotReady', `Server ${host.name} ${what}.`, polling());

  function journalled(): Operation & { is: 'rebuild' } {
    const { operation } = host.journal;
    if (operation?.is === 'rebuild') return operation;
    throw new Failure('ObservationFailed', `The journal of ${host.name} has lost its rebuild.`);
  }

  async function send(server: Server): Promise<void> {
    if (await lookUpNode(context, host))
      throw new Failure(
        'NodeNotReady',
        `${host.nodeName} has registered again since its Node was deleted, so it was not rebuilt.`,
      );
    const template = templateOf(host.spec, host.pool, host.snapshot.images);
    const volumes = await poolVolumesOf(context, host);
    const [image, obstacle] = [
      template.images[server.architecture],
      whyNotRebuildable(server, driftOf(server, undefined, template), template, volumes),
    ];
    if (image === undefined || obstacle)
      throw new Failure('NodeNotReady', `${host.name} cannot be rebuilt: ${obstacle}.`);

    const { userData, k3sVersion } = await userDataFor(context, host, () =>
      Promise.resolve(attachedPoolVolumes(server, host.pool, volumes)),
    );
    const at = Date.now();
    const operation = { ...journalled(), at, labels: rebuiltLabels(server, template, { image, k3sVersion, at }) };
    try {
      await host.writeProvider(({ servers }) => servers.rebuild(server.id, { image, userData }), {
        is: 'operating',
        operation,
      });
    } catch (error) {
      if (!hasVerdict(error, 'refused')) throw error;
      throw new Failure(
        'NodeNotReady',
        `Hetzner refused to rebuild ${host.name}, which is off and has no Node. ${messageOf(error)}`,
      );
    }
  }

  // A new run, or a resume, may find a kept token that is about to expire.
  if (journalled().labels) await extendJoinToken(context, host);

  return async () => {
    const operation = journalled();
    const action = await sentAction(context, host.journal.serverId ?? 0, operation);
    if (action?.status === 'running') return waiting('is being rebuilt');
    const server = await requireServer(context, host);
    if (!isRebuilt(server, operation)) {
      if (action?.status === 'error')
        throw new Failure('NodeNotReady', `The rebuild of ${host.name} failed at Hetzner: ${action.error}.`);
      if (!action) return send(server).then(() => waiting('is being rebuilt'));
      await host.writeProvider(({ servers }) =>
        servers.setLabels(server.id, { ...server.labels, ...operation.labels }),
      );
    }
    if (server.status === 'off') await host.writeProvider(({ servers }) => servers.power(server.id, 'on'));
    return server.status === 'running' ? DONE : waiting('has not started');
  };
}
