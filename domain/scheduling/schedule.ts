// Whether pods can be placed. It asks what kube-scheduler's filters ask, and where it cannot know, it says yes.
import { grouped } from '../../contract/collections.ts';
import { capped } from '../../contract/text/words.ts';
import type { Pod } from '../objects/kubernetes.ts';
import { filterOf, FIXED } from './plugins.ts';
import { type NodeInfo, type Snapshot, withPods } from './snapshot.ts';

/** The search is exponential. kube-scheduler does none, so it will not find a packing that takes longer than this. */
const MOST_RETRIES = 300;

export interface Placement {
  pod: Pod;
  node: string;
  /** It fits only in place of pods of a lower priority. */
  preempts: boolean;
}

export interface Schedule {
  placed: Placement[];
  unschedulable: { pod: Pod; why: string }[];
  /** With the placed pods in it. */
  snapshot: Snapshot;
}

function withNode(snapshot: Snapshot, changed: NodeInfo): Snapshot {
  return { ...snapshot, nodes: snapshot.nodes.map((node) => (node.name === changed.name ? changed : node)) };
}

function fitsByPreemption(pod: Pod, node: NodeInfo, snapshot: Snapshot): boolean {
  const kept = node.pods.filter((other) => other.priority >= pod.priority);
  if (!pod.mayPreempt || kept.length === node.pods.length || filterOf(pod, snapshot, FIXED)(node)) return false;
  const cleared = withPods(node, kept);
  return filterOf(pod, withNode(snapshot, cleared))(cleared) === undefined;
}

/** The nodes that could take the pod. As in the scheduler, it preempts only if none has room. */
function* placementsOf(pod: Pod, snapshot: Snapshot): Generator<Placement> {
  const filter = filterOf(pod, snapshot);
  let hasRoom = false;
  for (const node of snapshot.nodes) {
    if (filter(node)) continue;
    hasRoom = true;
    yield { pod, node: node.name, preempts: false };
  }
  if (hasRoom) return;
  for (const node of snapshot.nodes) {
    if (fitsByPreemption(pod, node, snapshot)) yield { pod, node: node.name, preempts: true };
  }
}

export function fits(pod: Pod, snapshot: Snapshot): boolean {
  return !placementsOf(pod, snapshot).next().done;
}

function assume(snapshot: Snapshot, { pod, node: name }: Placement): Snapshot {
  const nodes = snapshot.nodes.map((node) => (node.name === name ? withPods(node, [...node.pods, pod]) : node));
  return { ...snapshot, nodes };
}

export function whyUnschedulable(pod: Pod, snapshot: Snapshot): string {
  const reasons = [...grouped(snapshot.nodes, filterOf(pod, snapshot))].map(([why, [first, ...rest]]) =>
    rest.length === 0 ? `${first.name} has ${why}` : `${rest.length + 1} nodes have ${why}`,
  );
  // Taints and selectors are there on purpose, and seldom what the operator has to change.
  const isIntended = (reason: string): number => Number(/ the taint | labels that /.test(reason));
  return (
    capped(
      reasons.sort().sort((a, b) => isIntended(a) - isIntended(b)),
      3,
    ) || 'there is none'
  );
}

/** The order in which the hardest come first: by priority, as in the scheduler's queue, then by size. */
export function hardestFirst(a: Pod, b: Pod): number {
  const more = (name: string): number => (b.requests[name] ?? 0) - (a.requests[name] ?? 0);
  return b.priority - a.priority || more('memory') || more('cpu');
}

/** Gives each pod the first node that would take it, and passes over one that has none. */
export function assumeAll(pods: readonly Pod[], start: Snapshot): Snapshot {
  return pods.toSorted(hardestFirst).reduce((snapshot, pod) => {
    const [placement] = placementsOf(pod, snapshot);
    return placement ? assume(snapshot, placement) : snapshot;
  }, start);
}

/**
 * Places the pods one after another, each in the room that those before it left. One that does not fit is tried again
 * after the others, as its affinity may need them. Other choices of nodes are tried before any pod is given up.
 */
export function schedule(pods: readonly Pod[], start: Snapshot): Schedule {
  let best = { placed: [] as Placement[], left: pods, snapshot: start };
  let retries = 0;
  // No other placement would make these fit, so they are not searched.
  const isHopeless = (pod: Pod): boolean => pod.podAffinity.length + pod.spread.length === 0 && !fits(pod, start);
  const hopeless = pods.filter(isHopeless);

  function search(placed: Placement[], left: readonly Pod[], snapshot: Snapshot): 'end' | 'go-on' {
    if (placed.length > best.placed.length) best = { placed, left: [...hopeless, ...left], snapshot };
    if (left.length === 0) return 'end';
    const next = left.find((pod) => fits(pod, snapshot));
    const rest = left.filter((pod) => pod !== next);
    for (const placement of next ? placementsOf(next, snapshot) : []) {
      if (search([...placed, placement], rest, assume(snapshot, placement)) === 'end') return 'end';
    }
    return ++retries > MOST_RETRIES ? 'end' : 'go-on';
  }

  search([], pods.filter((pod) => !hopeless.includes(pod)).sort(hardestFirst), start);
  const { placed, left, snapshot } = best;
  return { placed, snapshot, unschedulable: left.map((pod) => ({ pod, why: whyUnschedulable(pod, snapshot) })) };
}
