// The steps of a converge that run as one activity, without a child workflow.
import type { StepOf } from '../contract/activities/converge.ts';
import { LABEL } from '../contract/stored/labels.ts';
import { assertOurHost, isJoining, ownerLabels } from '../domain/host/hosts.ts';
import { nodeChanges, serverChanges } from '../domain/host/in-place.ts';
import type { Server } from '../domain/objects/cloud.ts';
import type { Node } from '../domain/objects/kubernetes.ts';
import { untilNoConflict } from '../http/conflict.ts';
import { NODES } from '../kubernetes/kinds.ts';
import { availabilityOf, isBusy } from './locks/locks.ts';
import { LockedHost, OwnedLock } from './locks/owned.ts';
import { lookUpHost, lookUpNode } from './observe/host.ts';
import { revokeJoinToken } from './provision/join-token.ts';
import type { Context } from './runtime/context.ts';

/** Gives the Node as it is afterwards. */
export async function applyNodeSettings(host: LockedHost, node: Node, state: 'joining' | 'member'): Promise<Node> {
  const changes = nodeChanges(node, host.settings, state);
  if (!changes) return node;
  const { labels, annotations, taints } = changes;
  return {
    ...node,
    ...(await host.write(({ kube }) =>
      kube.patch(NODES, node, { metadata: { labels, annotations }, spec: { taints } }),
    )),
  };
}

export function updateNode(context: Context, host: LockedHost, state: 'joining' | 'member'): Promise<void> {
  return untilNoConflict(async () => {
    const node = await lookUpNode(context, host);
    if (node) await applyNodeSettings(host, node, state);
  });
}

/** For a renamed pool. The server's label comes last, as it is what brings a converge back to this. */
async function relabelResources({ provider }: Context, host: LockedHost, server: Server): Promise<void> {
  const [former, pool] = [server.labels[LABEL.pool] ?? '', host.snapshot.pool];
  if (former === pool) return;
  const selector = ownerLabels(host.identity, former);
  const volumes =
    host.snapshot.volumes.length > 0 ? await provider.volumes.list({ ...selector, [LABEL.host]: host.name }) : [];
  for (const { id, labels } of volumes)
    await host.writeProvider((api) => api.volumes.setLabels(id, { ...labels, [LABEL.pool]: pool }));
  const groups = server.placementGroup === undefined ? [] : await provider.placementGroups.list(selector);
  for (const { id, labels } of groups.filter((group) => group.id === server.placementGroup))
    await host.writeProvider((api) => api.placementGroups.setLabels(id, { ...labels, [LABEL.pool]: pool }));
}

export async function updateHost(context: Context, args: { host: string }): Promise<null> {
  const host = await LockedHost.open(context, args.host);
  const { server, node } = await lookUpHost(context, host);
  if (!server) return null;
  assertOurHost(server, node, host);
  await relabelResources(context, host, server);
  if (!node) {
    await host.writeProvider(({ servers }) =>
      servers.setLabels(server.id, { ...server.labels, [LABEL.pool]: host.snapshot.pool }),
    );
    return null;
  }
  const { labels, addFirewalls, removeFirewalls } = serverChanges(server, node, host.settings);
  if (labels) await host.writeProvider(({ servers }) => servers.setLabels(server.id, labels));
  // The new ones come first, so that the host is never without one.
  for (const id of addFirewalls)
    await host.writeProvider(({ servers }) => servers.setFirewall(server.id, id, 'applied'));
  for (const id of removeFirewalls)
    await host.writeProvider(({ servers }) => servers.setFirewall(server.id, id, 'removed'));
  // The Node comes last: its annotation `managed` tells a retry which labels and firewalls to remove.
  await updateNode(context, host, isJoining(server) ? 'joining' : 'member');
  return null;
}

export async function sweep(
  context: Context,
  { pool, target }: Pick<StepOf<'sweep'>, 'pool' | 'target'>,
): Promise<null> {
  const lock = await OwnedLock.of(context, 'pool', pool);
  if (target.kind === 'placement-group')
    await lock.writeProvider(({ placementGroups }) => placementGroups.delete(target.id));
  // The autoscaler may have locked the host and made its token between two reads of the plan.
  else if (!isBusy(await availabilityOf(context, await context.store.readLock('host', target.host))))
    await revokeJoinToken(context, lock, target.host);
  return null;
}
