// Reads what the scheduling model needs. It takes a list of every pod.
import { grouped, own } from '../../contract/collections.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { maintenanceOf } from '../../domain/disruption/maintenance.ts';
import { leavingNodes, onceRecovered } from '../../domain/disruption/relocation.ts';
import type { Pod } from '../../domain/objects/kubernetes.ts';
import type { ClusterState } from '../../domain/scheduling/snapshot.ts';
import { CSI_NODES, NODES, PODS, VOLUMES, WORKLOADS } from '../../kubernetes/kinds.ts';
import type { Watch } from '../../kubernetes/kube.ts';
import type { Context } from '../runtime/context.ts';

export async function readClusterState({ kube }: Context, spec: Spec): Promise<ClusterState> {
  const [nodes, pods, volumes, csiNodes] = await kube.batched('scheduling', (shared) =>
    Promise.all([shared.list(NODES), shared.list(PODS), shared.list(VOLUMES), shared.list(CSI_NODES)]),
  );
  const poolVolumes: ClusterState['poolVolumes'] = ({ labels }) =>
    own(spec.pools, labels[LABEL.pool] ?? '')?.volumes.length ?? 0;
  return { nodes, pods, volumes, csiNodes, poolVolumes };
}

/**
 * The cluster as it will be once nodes that are rebooting or upgrading are back, so that a preflight does not refuse
 * for those.
 */
export async function readRecoveredState(context: Context, spec: Spec): Promise<ClusterState> {
  const cluster = await readClusterState(context, spec);
  const leaving = leavingNodes(cluster.nodes);
  const cordoned = cluster.nodes.filter(({ name, unschedulable }) => unschedulable && !leaving.includes(name));
  const daemonSets = cordoned.length > 0 ? await context.kube.list(WORKLOADS.DaemonSet) : [];
  const podsOn = grouped(cluster.pods, ({ node }) => node);
  const inMaintenance = cordoned.filter(
    (node) => maintenanceOf({ ...node, heartbeat: false }, podsOn.get(node.name) ?? [], daemonSets) !== undefined,
  );
  return onceRecovered(
    cluster,
    inMaintenance.map(({ name }) => name),
  );
}

export const UNSCHEDULED: Watch = { kind: PODS, fields: { 'spec.nodeName': '' } };

export function readUnscheduledPods({ kube }: Context): Promise<Pod[]> {
  return kube.list(PODS, UNSCHEDULED);
}
