// The scheduler's PodTopologySpread filter.
import { own } from '../../contract/collections.ts';
import type { Pod, SpreadConstraint } from '../objects/kubernetes.ts';
import { admits, equalTo, selects, untolerated } from '../objects/selectors.ts';
import type { Filter } from './filter.ts';
import { residentsMatching } from './pod-index.ts';
import type { NodeInfo, Snapshot } from './snapshot.ts';

function constraintFilter(pod: Pod, constraint: SpreadConstraint, snapshot: Snapshot): Filter {
  const { topologyKey, matchLabelKeys, nodeAffinityPolicy, nodeTaintsPolicy } = constraint;
  const shared = Object.entries(pod.labels).filter(([key]) => matchLabelKeys.includes(key));
  const selector = constraint.selector && [...constraint.selector, ...equalTo(Object.fromEntries(shared))];
  // The scheduler counts no pod for an empty selector.
  const counts = (other: Pod): boolean =>
    selector !== undefined &&
    selector.length > 0 &&
    other.namespace === pod.namespace &&
    selects(selector, other.labels);
  const isDomain = (node: NodeInfo): boolean =>
    pod.spread.every((each) => own(node.labels, each.topologyKey) !== undefined) &&
    (nodeAffinityPolicy === 'Ignore' || admits(pod.affinity, node)) &&
    (nodeTaintsPolicy === 'Ignore' || untolerated(pod, node.taints).length === 0);

  const domains = new Map<string | undefined, number>();
  for (const [other, node] of residentsMatching(snapshot, selector)) {
    const value = own(node.labels, topologyKey);
    if (counts(other) && isDomain(node)) domains.set(value, (domains.get(value) ?? 0) + 1);
  }
  const hasEmptyDomain = snapshot.nodes.some((node) => !domains.has(own(node.labels, topologyKey)) && isDomain(node));
  const least = hasEmptyDomain || domains.size < constraint.minDomains ? 0 : Math.min(...domains.values());
  return ({ labels }) => {
    const value = own(labels, topologyKey);
    if (value === undefined) return `no label ${topologyKey} to spread by`;
    const skew = (domains.get(value) ?? 0) + Number(counts(pod)) - least;
    return skew > constraint.maxSkew ? `too many of its kind for its topology spread by ${topologyKey}` : undefined;
  };
}

export function topologySpread(pod: Pod, snapshot: Snapshot): Filter {
  if (pod.spread.length === 0) return () => undefined;
  const filters = pod.spread.map((constraint) => constraintFilter(pod, constraint, snapshot));
  return (node) => filters.map((filter) => filter(node)).find(Boolean);
}
