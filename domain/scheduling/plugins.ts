// The one model of whether a pod fits a node: kube-scheduler's filter plugins, together.
import type { Pod } from '../objects/kubernetes.ts';
import type { Filter } from './filter.ts';
import { hostPorts, nodeAffinity, resources, taints, volumeAffinity, volumeLimits } from './node-filters.ts';
import { podAffinity, podAntiAffinity, selectsNamespacesByLabel } from './pod-affinity.ts';
import { residentsRepelling } from './pod-index.ts';
import type { Snapshot } from './snapshot.ts';
import { topologySpread } from './topology-spread.ts';

type Plugin = (pod: Pod, snapshot: Snapshot) => Filter;

/** Filters whose answer no preemption changes, and that no other scheduler can ignore. */
export const FIXED: Plugin[] = [taints, nodeAffinity, volumeAffinity];
/** A node that one of these has refused stays refused, for as long as no pod leaves it. */
export const NODE_ALONE: Plugin[] = [...FIXED, hostPorts, resources, volumeLimits];
export const BETWEEN_PODS: Plugin[] = [topologySpread, podAffinity, podAntiAffinity];
const ALL: Plugin[] = [...NODE_ALONE, ...BETWEEN_PODS];

export const DEFAULT_SCHEDULER = 'default-scheduler';

export function filterOf(pod: Pod, snapshot: Snapshot, plugins = ALL): Filter {
  const filters = (pod.schedulerName === DEFAULT_SCHEDULER ? plugins : FIXED).map((plugin) => plugin(pod, snapshot));
  return (node) => {
    for (const filter of filters) {
      const why = filter(node);
      if (why) return why;
    }
    return undefined;
  };
}

/** What the scheduler asks of the pod and the model does not know, in words that follow the pod's name. */
export function unknownConstraint(pod: Pod): string | undefined {
  if (pod.schedulerName !== DEFAULT_SCHEDULER)
    return `is placed by the scheduler ${pod.schedulerName}, whose rules fleetwright does not know`;
  if (pod.hasResourceClaims) return 'has a ResourceClaim, and fleetwright does not know which nodes have such a device';
  return undefined;
}

/** To follow a reason why the pod does not fit, if that may come of `inDoubt`. */
export function doubtAbout(pod: Pod, snapshot: Snapshot): string {
  const terms = [
    ...pod.podAffinity,
    ...pod.podAntiAffinity,
    ...residentsRepelling(snapshot, pod).flatMap(([each]) => each.podAntiAffinity),
  ];
  return terms.some(selectsNamespacesByLabel)
    ? ' An affinity selects namespaces by labels, which fleetwright cannot read, so it assumed the worst.'
    : '';
}
