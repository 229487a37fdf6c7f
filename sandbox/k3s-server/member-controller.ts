// k3s's two controllers for the Nodes of etcd members: one labels and annotates them, the other removes members.
import type { EtcdCluster } from '../etcd/cluster.ts';
import type { EtcdMember } from '../etcd/member.ts';
import type { Node } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { World } from '../machines/world.ts';

export const ETCD_ROLE = 'node-role.kubernetes.io/etcd';
export const MEMBER_NAME = 'etcd.k3s.cattle.io/node-name';
const MEMBER_ADDRESS = 'etcd.k3s.cattle.io/node-address';
const REMOVE = 'etcd.k3s.cattle.io/remove';
const REMOVED_NAME = 'etcd.k3s.cattle.io/removed-node-name';
/** Keeps a deleted Node until its member is removed, which etcd may refuse. */
const FINALIZER = 'wrangler.cattle.io/managed-etcd-controller';

/** The queue's keys are node names. */
export function runMemberController({ api, nodes, signal }: World, etcd: EtcdCluster): WorkQueue<string> {
  const queue = new WorkQueue<string>(signal, async (name) => {
    const node = nodes.get(name);
    if (node === undefined) return;
    const running = etcd.members.find(({ host, isServing }) => host.node === name && isServing);
    const change = (await removal(etcd, node)) ?? (running && description(node, running));
    if (change === undefined) return;
    const { resourceVersion } = node.metadata;
    await api.patch(`/api/v1/nodes/${name}`, { metadata: { ...change, resourceVersion } });
  });
  nodes.onChange((node) => queue.add(node.metadata.name));
  return queue;
}

/** What a running server writes to its own Node, if it is not there yet. */
function description({ metadata }: Node, { name, host, role }: EtcdMember): object | undefined {
  const { labels = {}, annotations = {}, finalizers = [], deletionTimestamp } = metadata;
  const isDescribed = annotations[MEMBER_NAME] === name && labels[ETCD_ROLE] === 'true';
  if (isDescribed || deletionTimestamp !== undefined || role === 'removed') return undefined;
  return {
    labels: { [ETCD_ROLE]: 'true', 'node-role.kubernetes.io/control-plane': 'true' },
    annotations: { [MEMBER_NAME]: name, [MEMBER_ADDRESS]: host.address },
    finalizers: [...new Set([...finalizers, FINALIZER])],
  };
}

/** Removes the member if the Node asks for that, and returns the change to the Node's metadata. */
async function removal(etcd: EtcdCluster, { metadata }: Node): Promise<object | undefined> {
  const { annotations = {}, finalizers = [], deletionTimestamp } = metadata;
  const { [MEMBER_NAME]: name, [MEMBER_ADDRESS]: address, [REMOVE]: remove, [REMOVED_NAME]: removed } = annotations;
  const removeMember = async (): Promise<void> => {
    const entry = (await etcd.list()).find((each) => each.name === name && each.member.host.address === address);
    // That no member matches is a success too.
    if (entry) await etcd.remove(entry);
  };

  if (deletionTimestamp !== undefined && finalizers.includes(FINALIZER)) {
    await removeMember();
    return { finalizers: finalizers.filter((each) => each !== FINALIZER) };
  }
  if (remove === undefined || name === undefined) return undefined;
  if (removed !== undefined) {
    return removed === name ? undefined : { annotations: { [REMOVE]: 'false', [REMOVED_NAME]: null } };
  }
  if (remove.toLowerCase() !== 'true') return undefined;
  await removeMember();
  return { annotations: { [REMOVED_NAME]: name, [MEMBER_NAME]: null, [MEMBER_ADDRESS]: null } };
}
