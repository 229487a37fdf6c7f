// kube-scheduler places one pod at a time and never searches, so it does not find a tight packing. The pods that it left
// over would wait for a second wave of hosts.
import { grouped } from '../../contract/collections.ts';
import type { Pod } from '../objects/kubernetes.ts';
import { MOST_HOSTS } from '../plan/batch.ts';
import { filterOf } from '../scheduling/plugins.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import type { NodeInfo } from '../scheduling/snapshot.ts';
import { type Bin, hasRoomFor, type HostKind, lowerBound, type Room } from './packing.ts';

/** Spare hosts are added only while the whole stays within this much of the least that any packing could cost. */
const MOST_COST = 1.1;

type Choice = (fitting: NodeInfo[], pod: Pod) => NodeInfo | undefined;

/** Hosts that arrive one after another are each filled in turn. */
const firstFit: Choice = ([first]) => first;

/** Over hosts that arrive together, the scheduler's LeastAllocated score spreads the pods. */
const leastAllocated: Choice = (fitting, pod) => {
  const used = ({ requested, allocatable }: NodeInfo, name: string): number =>
    ((requested[name] ?? 0) + (pod.requests[name] ?? 0)) / (allocatable[name] ?? 1);
  const load = (node: NodeInfo): number => used(node, 'cpu') + used(node, 'memory');
  return fitting.reduce<NodeInfo | undefined>(
    (best, node) => (best && load(best) <= load(node) ? best : node),
    undefined,
  );
};

function placesAll(
  queue: readonly Pod[],
  bins: readonly Bin<HostKind>[],
  simulation: Simulation,
  choose: Choice,
): boolean {
  return simulation.trying(() => {
    const nodes = bins.map(({ kind }, index) => simulation.addNode(kind.nodeNamed(`new-${index}`)));
    return queue.every((pod) => {
      const filter = filterOf(pod, simulation);
      const node = choose(
        nodes.filter((each) => !filter(each)),
        pod,
      );
      if (node) simulation.place(pod, node);
      return node !== undefined;
    });
  });
}

/** Gives `bins` with as many empty ones as the scheduler will need, if that is cheap. Otherwise a second wave is. */
export function withHeadroom<Kind extends HostKind>(
  bins: readonly Bin<Kind>[],
  kinds: readonly Kind[],
  simulation: Simulation,
  room: Room,
): Bin<Kind>[] {
  const packed = bins.flatMap(({ groups }) => groups);
  const affordable = {
    ...room,
    hosts: Math.min(room.hosts, MOST_HOSTS),
    monthly: Math.min(room.monthly, MOST_COST * lowerBound(packed, kinds)),
  };
  const queue = [...grouped(packed, (group) => group)]
    .flatMap(([group, { length }]) => group.pods.slice(0, length))
    .sort((a, b) => b.priority - a.priority || a.created - b.created);
  const commonest = [...grouped(bins, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
  if (!commonest || !hasRoomFor(commonest, bins, affordable)) return [...bins];
  for (let all = [...bins]; ; all = [...all, { kind: commonest, groups: [] }]) {
    if ([firstFit, leastAllocated].every((choose) => placesAll(queue, all, simulation, choose))) return all;
    if (!hasRoomFor(commonest, all, affordable)) return [...bins];
  }
}
