// What the autoscaler learns from the hosts that have come, and keeps in the record so that it outlives them.
import { grouped, own } from '../../contract/collections.ts';
import type { AutoscalingState } from '../../contract/stored/record.ts';
import { staysOnHost } from '../disruption/drain.ts';
import { templateDigest } from '../host/drift.ts';
import { isJoining } from '../host/hosts.ts';
import type { Node } from '../objects/kubernetes.ts';
import type { PoolInventory, PresentHost } from '../plan/inventory.ts';
import { autoscaledTo } from '../pool/count.ts';
import { filterOf, NODE_ALONE } from '../scheduling/plugins.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import { type NodeInfo, withPods } from '../scheduling/snapshot.ts';
import { type PodGroup, shapeOf } from './shapes.ts';

/** The scheduler tries a pod again within 10 s of a node's getting ready. */
const SCHEDULER_MS = 20_000;
/** Pods of a shape may be away for a while, as between two attempts of a Job. */
const FORGET_MS = 3_600_000;

export function hasSettled({ node }: { node: Pick<Node, 'ready' | 'created'> | undefined }, now: number): boolean {
  return node !== undefined && now - (node.ready.since ?? node.created) >= SCHEDULER_MS;
}

/** By type: what every host of it has, going by those that are as the spec would make them. */
function learntIn({ presentHosts, state, template }: PoolInventory, now: number): AutoscalingState['learnt'] {
  const digest = template.digests.bootstrap;
  const before = state.autoscaling?.learnt?.template === digest ? state.autoscaling.learnt.allocatable : {};
  // A new host may still lack an extended resource, so it counts only while nothing else is known of its type.
  const typical = presentHosts.flatMap(({ node, server: { type }, healthy, drift }) =>
    node && healthy && drift.length === 0 && (hasSettled({ node }, now) || !own(before, type))
      ? [{ type, has: node.allocatable }]
      : [],
  );
  const seen = [...grouped(typical, ({ type }) => type)].map(([type, hosts]) => {
    const least = Object.keys(hosts[0].has).map(
      (name) => [name, Math.min(...hosts.map(({ has }) => own(has, name) ?? 0))] as const,
    );
    return [type, Object.fromEntries(least)] as const;
  });
  return { template: digest, allocatable: { ...before, ...Object.fromEntries(seen) } };
}

export function withLearntSizes(inventory: PoolInventory, now: number): PoolInventory {
  const { state, desired, pool } = inventory;
  if (!pool.autoscale) return inventory;
  const { autoscaling } = autoscaledTo(desired, state);
  return {
    ...inventory,
    state: { ...state, autoscaling: autoscaling && { ...autoscaling, learnt: learntIn(inventory, now) } },
  };
}

/** Whether the host was of no use to such pods. If other pods have taken its room, it was of use. */
function hasNotHelped(
  group: PodGroup,
  host: PresentHost,
  node: NodeInfo,
  simulation: Simulation,
  now: number,
): boolean {
  const others = node.pods.filter((pod) => !staysOnHost(pod));
  if (others.some((pod) => shapeOf(pod) === group.shape)) return false;
  if (filterOf(group.sample, simulation, NODE_ALONE)(withPods(node, node.pods.filter(staysOnHost)))) return true;
  const wasThere = group.pods.some(({ created }) => created <= host.server.created);
  return (
    wasThere &&
    !isJoining(host.server) &&
    hasSettled(host, now) &&
    (others.length === 0 || !filterOf(group.sample, simulation)(node))
  );
}

/** `nodes` has, by host, those that are in service or on their way. */
export function withPurchasesJudged(
  { state: { autoscaling }, presentHosts, locks, template }: PoolInventory,
  groups: readonly PodGroup[],
  { simulation, nodes, now }: { simulation: Simulation; nodes: ReadonlyMap<string, NodeInfo>; now: number },
): AutoscalingState | undefined {
  if (!autoscaling) return undefined;
  const digest = templateDigest(template);
  const pending = new Map(groups.map((group) => [group.shape, group]));
  const unhelped = Object.entries(autoscaling.unhelped).filter(
    ([shape, { at, template: then }]) => then === digest && (pending.has(shape) || now - at < FORGET_MS),
  );
  const open = Object.entries(autoscaling.boughtFor).filter(([name, shapes]) => {
    const [host, node] = [presentHosts.find((each) => each.name === name), nodes.get(name)];
    if (!host) return locks.some((lock) => lock.host === name && lock.lockedBy);
    const waiting = Object.keys(shapes).flatMap((shape) => pending.get(shape) ?? []);
    for (const group of node && host.node ? waiting : []) {
      if (node && !own(autoscaling.unhelped, group.shape) && hasNotHelped(group, host, node, simulation, now))
        unhelped.push([group.shape, { host: name, at: now, template: digest }]);
    }
    return isJoining(host.server) || (waiting.length > 0 && !hasSettled(host, now));
  });
  return { ...autoscaling, boughtFor: Object.fromEntries(open), unhelped: Object.fromEntries(unhelped) };
}
