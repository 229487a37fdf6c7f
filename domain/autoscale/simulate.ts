// The cluster as the autoscaler tries pods on it.
import type { StepOf } from '../../contract/activities/converge.ts';
import { isJoining } from '../host/hosts.ts';
import type { PoolInventory } from '../plan/inventory.ts';
import { judgeClaims, type JudgedClaims } from '../scheduling/claims.ts';
import { Simulation } from '../scheduling/simulation.ts';
import { type NodeInfo, snapshotOf } from '../scheduling/snapshot.ts';
import type { AutoscaledPool, ScalingInput } from './types.ts';
import { addUpcoming, type Upcoming, upcomingIn } from './upcoming.ts';

export interface SimulatedCluster {
  simulation: Simulation;
  upcoming: ReadonlyMap<NodeInfo, Upcoming>;
  /** By host: the nodes of those that are in service or on their way. */
  nodes: ReadonlyMap<string, NodeInfo>;
  pools: readonly AutoscaledPool[];
  obstacleTo: JudgedClaims['obstacleTo'];
}

export function simulate(
  inventories: readonly PoolInventory[],
  adds: readonly StepOf<'add'>[],
  input: ScalingInput,
): Omit<SimulatedCluster, 'pools'> {
  const pods = input.cluster.pods.map((pod) =>
    !pod.node && pod.nominatedNode ? { ...pod, node: pod.nominatedNode } : pod,
  );
  const snapshot = snapshotOf({ ...input.cluster, pods });
  const { volumes, obstacleTo } = judgeClaims(input, snapshot);
  const simulation = new Simulation({ ...snapshot, volumes });
  const upcoming = addUpcoming(
    simulation,
    inventories.flatMap((inventory) => upcomingIn(inventory, adds, input)),
    input,
  );
  const byName = new Map(simulation.nodes.map((node) => [node.name, node]));
  const serving = inventories
    .flatMap(({ presentHosts }) => presentHosts)
    .filter(({ healthy, server }) => healthy && !isJoining(server));
  const nodes = new Map([
    ...serving.flatMap(({ name, node }) =>
      [byName.get(node?.name ?? '') ?? []].flat().map((info) => [name, info] as const),
    ),
    ...[...upcoming].flatMap(([info, { name }]) => (name ? [[name, info] as const] : [])),
  ]);
  return { simulation, upcoming, nodes, obstacleTo };
}

/** No pod is moved to a node that is not there yet, or that a run is at work on. */
export function keepOnlySettledNodes(
  { simulation, upcoming }: SimulatedCluster,
  inventories: readonly PoolInventory[],
  { cluster }: ScalingInput,
): void {
  const real = new Set(cluster.nodes.map(({ name }) => name));
  const unsettled = new Set(
    inventories.flatMap(({ presentHosts, replacements }) =>
      presentHosts.flatMap(({ name, node, server, lock }) =>
        isJoining(server) || lock?.lockedBy || replacements.has(name) ? [node?.name] : [],
      ),
    ),
  );
  for (const node of [...simulation.nodes])
    if (upcoming.has(node) || !real.has(node.name) || unsettled.has(node.name)) simulation.removeNode(node);
}
