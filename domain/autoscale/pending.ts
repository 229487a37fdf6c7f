// Which pending pods need no purchase: those that nothing would help, and those that have a host or will have one.
import { grouped, own } from '../../contract/collections.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { staysOnHost } from '../disruption/drain.ts';
import type { Pod } from '../objects/kubernetes.ts';
import { APPROVE } from '../plan/templates.ts';
import { FirstFit } from '../scheduling/first-fit.ts';
import { filterOf, NODE_ALONE, unknownConstraint } from '../scheduling/plugins.ts';
import type { NodeInfo } from '../scheduling/snapshot.ts';
import { hasSettled } from './learning.ts';
import { LEAST_PRIORITY, type PodGroup, shapeOf } from './shapes.ts';
import type { SimulatedCluster } from './simulate.ts';
import type { ScalingInput, ScalingVerdict } from './types.ts';

function whyNoHostHelps({ sample, shape }: PodGroup, { pools, obstacleTo }: SimulatedCluster): string | undefined {
  if (sample.priority < LEAST_PRIORITY) return `No host is bought for a pod whose priority is below ${LEAST_PRIORITY}.`;
  const obstacle = unknownConstraint(sample) ?? obstacleTo(sample);
  if (obstacle) return `No host is bought, as the pod ${obstacle}.`;
  const [earlier] = pools.flatMap(({ state }) => own(state.autoscaling?.unhelped ?? {}, shape) ?? []);
  return (
    earlier &&
    `${earlier.host} was bought for such a pod, which stayed pending. No other is bought until the pod or the pool's template changes, or ${APPROVE} tries again.`
  );
}

function verdictOn(
  pods: Pod[],
  node: NodeInfo,
  { upcoming }: SimulatedCluster,
  isNew: (node: NodeInfo) => boolean,
): ScalingVerdict {
  const coming = upcoming.get(node);
  const pool = coming?.inventory.name ?? node.labels[LABEL.pool] ?? null;
  if (coming)
    return { is: 'awaiting-host', pool, pods, reason: `${coming.name ?? `A new host of pool ${pool}`} is on its way.` };
  if (isNew(node)) return { is: 'awaiting-host', pool, pods, reason: `${node.name} has just got ready.` };
  const reason = `No host is bought, as ${node.name} has room by every rule that fleetwright knows. \`kubectl describe pod\` has the scheduler's reason.`;
  return { is: 'no-scale-up', pool: null, pods, reason };
}

/** Takes such pods out of their groups, and places those that have a host in the simulation. */
export function settleWithoutBuying(
  groups: readonly PodGroup[],
  simulated: SimulatedCluster,
  { cluster, now }: ScalingInput,
): ScalingVerdict[] {
  const { simulation, nodes, pools } = simulated;
  const verdicts: ScalingVerdict[] = [];
  const recent = new Set(cluster.nodes.filter((node) => !hasSettled({ node }, now)).map(({ name }) => name));
  const fill = (group: PodGroup, node: NodeInfo, most: number, hasRoom: () => boolean): number => {
    const pods: Pod[] = [];
    while (pods.length < most && group.pods.length > 0 && hasRoom()) {
      pods.push(...group.pods.splice(-1));
      simulation.place({ ...group.sample }, node);
    }
    if (pods.length > 0) verdicts.push(verdictOn(pods, node, simulated, ({ name }) => recent.has(name)));
    return pods.length;
  };

  for (const group of groups) {
    const reason = whyNoHostHelps(group, simulated);
    if (reason) verdicts.push({ is: 'no-scale-up', pool: null, pods: group.pods.splice(0), reason });
  }

  // First where they were meant to go. First fit would not find the same packing again, and more would be bought.
  const byShape = new Map(groups.map((group) => [group.shape, group]));
  for (const [host, shapes] of pools.flatMap(({ state }) => Object.entries(state.autoscaling?.boughtFor ?? {}))) {
    const node = nodes.get(host);
    const there = grouped(node?.pods.filter((pod) => !staysOnHost(pod)) ?? [], shapeOf);
    for (const [shape, count] of Object.entries(shapes)) {
      const group = byShape.get(shape);
      if (!node || !group) continue;
      const refuses = filterOf(group.sample, simulation, NODE_ALONE);
      fill(group, node, count - (there.get(shape)?.length ?? 0), () => !refuses(node));
    }
  }

  const firstFit = new FirstFit(simulation, [...simulation.nodes]);
  for (const group of groups) {
    for (let node; group.pods.length > 0 && (node = firstFit.nodeFor(group.sample));) fill(group, node, 1, () => true);
  }
  return verdicts;
}
