// The pending pods that a host may be bought for, in groups that the scheduler cannot tell apart.
import { grouped } from '../../contract/collections.ts';
import { digest } from '../../contract/stored/digest.ts';
import { staysOnHost } from '../disruption/drain.ts';
import type { Pod } from '../objects/kubernetes.ts';
import { hardestFirst } from '../scheduling/schedule.ts';

/** As in cluster-autoscaler: a pod below this priority runs only on room that is there anyway. */
export const LEAST_PRIORITY = -10;

/** Controllers give each pod its own value of these. */
const POD_OWN_LABELS = [
  'statefulset.kubernetes.io/pod-name',
  'apps.kubernetes.io/pod-index',
  'batch.kubernetes.io/job-completion-index',
];

export interface PodGroup {
  /** A digest of all that decides where such a pod fits. It stays the same when the pod is made again. */
  shape: string;
  sample: Pod;
  /** Those that have no place yet. */
  pods: Pod[];
}

/** The scheduler has tried it, and is not making room for it by preemption. */
export function isPending(pod: Pod): boolean {
  return (
    pod.unschedulable &&
    !pod.node &&
    !pod.nominatedNode &&
    !pod.finished &&
    pod.deleteAt === undefined &&
    !staysOnHost(pod)
  );
}

export function needsHost(pod: Pod): boolean {
  return isPending(pod) && pod.priority >= LEAST_PRIORITY;
}

export function unschedulableSince(pod: Pod): number {
  return pod.unschedulableSince ?? pod.created;
}

export function shapeText(pod: Pod): string {
  const {
    namespace,
    requests,
    affinity,
    tolerations,
    hostPorts,
    claims,
    ephemeralClaims,
    podAffinity,
    podAntiAffinity,
    spread,
  } = pod;
  const labels = Object.entries(pod.labels).filter(([key]) => !POD_OWN_LABELS.includes(key));
  const alone = [requests, affinity, tolerations, hostPorts, claims, ephemeralClaims];
  const scheduler = [pod.priority, pod.schedulerName, pod.hasResourceClaims];
  return JSON.stringify([namespace, labels, alone, podAffinity, podAntiAffinity, spread, scheduler]);
}

export function shapeOf(pod: Pod): string {
  return digest(shapeText(pod), 10);
}

/** The hardest to place come first. */
export function groupsOf(pods: readonly Pod[]): PodGroup[] {
  return [...grouped(pods, shapeText).values()]
    .map((alike) => {
      const [first] = alike;
      // An ephemeral volume goes with a pod that is evicted, but one that is pending has to run where its volume is.
      const sample = { ...first, claims: [...first.claims, ...first.ephemeralClaims] };
      return { shape: shapeOf(first), sample, pods: alike };
    })
    .sort((a, b) => hardestFirst(a.sample, b.sample));
}
