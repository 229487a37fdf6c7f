// kube-scheduler places one pod at a time and never searches, so it does not find a tight packing. The pods that it left
// over would wait for a second wave of hosts.
import { grouped } from '../../contract/collections.ts';
import { digest } from '../../contract/stored/digest.ts';
import { qualified } from '../../contract/text/words.ts';
import type { Pod } from '../objects/kubernetes.ts';
import { MOST_HOSTS } from '../plan/batch.ts';
import { sum } from '../pool/offers.ts';
import { filterOf } from '../scheduling/plugins.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import type { NodeInfo } from '../scheduling/snapshot.ts';
import { type Bin, hasRoomFor, type HostKind, lowerBound, type Room } from './packing.ts';

/** Spare hosts are added only while the whole stays within this much of the least that any packing could cost. */
const MOST_COST = 1.1;
const ORDERS = 3;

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

function leftOverBy(
  choose: Choice,
  queue: readonly Pod[],
  bins: readonly Bin<HostKind>[],
  simulation: Simulation,
): number {
  return simulation.trying(() => {
    const nodes = bins.map(({ kind }, index) => simulation.addNode(kind.nodeNamed(`new-${index}`)));
    const placed = queue.filter((pod) => {
      const filter = filterOf(pod, simulation);
      const node = choose(
        nodes.filter((each) => !filter(each)),
        pod,
      );
      if (node) simulation.place(pod, node);
      return node;
    });
    return queue.length - placed.length;
  });
}

/** The scheduler's queue is in no order that can be foreseen, so several are tried. */
function queuesOf(pods: readonly Pod[]): Pod[][] {
  return Array.from({ length: ORDERS }, (_, order) =>
    pods
      .map((pod) => ({ pod, key: digest([order, qualified(pod)], 8) }))
      .sort((a, b) => b.pod.priority - a.pod.priority || (a.key < b.key ? -1 : 1))
      .map(({ pod }) => pod),
  );
}

/** Gives `bins` with the fewest spare hosts that serve the scheduler best, of those that are cheap to add. */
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
  const used = [...grouped(bins, ({ kind }) => kind).keys()].sort((a, b) => b.monthly - a.monthly);
  const spareFor = (all: readonly Bin<Kind>[]): Kind | undefined =>
    used.find((kind) => hasRoomFor(kind, all, affordable));
  if (!spareFor(bins)) return [...bins];

  const queues = queuesOf(
    [...grouped(packed, (group) => group)].flatMap(([group, { length }]) => group.pods.slice(0, length)),
  );
  let best = { all: [...bins], leftOver: Infinity };
  for (let all: Bin<Kind>[] | undefined = [...bins]; all && best.leftOver > 0;) {
    const tried: Bin<Kind>[] = all;
    const leftOver = sum(
      queues.flatMap((queue) =>
        [firstFit, leastAllocated].map((choose) => leftOverBy(choose, queue, tried, simulation)),
      ),
    );
    if (leftOver < best.leftOver) best = { all: tried, leftOver };
    const kind = spareFor(tried);
    all = kind && [...tried, { kind, groups: [] }];
  }
  return best.all;
}
