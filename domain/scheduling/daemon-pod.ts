import type { Pod, Workload } from '../objects/kubernetes.ts';
import { DEFAULT_SCHEDULER } from './plugins.ts';

/** The pod that a DaemonSet would put on a node that does not exist yet. */
export function daemonPodOf(set: Workload): Pod {
  const { podLabels: labels, requests = {}, name, uid } = set;
  const state = { finished: false, ready: false, containersReady: false, unschedulable: false, waiting: undefined };
  const storage = { emptyDir: false, claims: [], ephemeralClaims: [], writableHostPaths: [] };
  const betweenPods = { podAffinity: [], podAntiAffinity: [], spread: [] };
  return {
    ...set,
    ...state,
    ...storage,
    ...betweenPods,
    labels,
    requests,
    annotations: {},
    owners: [{ kind: 'DaemonSet', name, uid, controller: true }],
    node: undefined,
    bypassedScheduler: false,
    images: [],
    failedPulls: [],
    terminationMessages: [],
    longRunning: true,
    schedulerName: DEFAULT_SCHEDULER,
    priority: 0,
    mayPreempt: false,
  };
}
