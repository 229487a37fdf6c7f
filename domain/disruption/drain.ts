// Which pods a drain moves, in what order, and when it has finished.
import { byName } from '../../contract/collections.ts';
import type { Problem } from '../../contract/failures.ts';
import type { DrainSettings } from '../../contract/spec/disruption.ts';
import type { Moved, SpecSnapshot } from '../../contract/stored/lock.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import type { Pod } from '../objects/kubernetes.ts';
import { untolerated } from '../objects/selectors.ts';
import { CORDON_TAINT } from '../scheduling/snapshot.ts';

const MIRROR = 'kubernetes.io/config.mirror';
/** The priority of `system-cluster-critical`. */
const CRITICAL = 2_000_000_000;
export const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const STARTING = ['ContainerCreating', 'PodInitializing'];

export function controllerOf(pod: Pod): Pod['owners'][number] | undefined {
  return pod.owners.find((owner) => owner.controller);
}

/** DaemonSet and mirror pods belong to the host, and go with it. */
export function staysOnHost(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'DaemonSet' || MIRROR in pod.annotations;
}

/**
 * A pod that tolerates the cordon can be scheduled straight back, and evicting it again would never end. A one-off
 * pod that is put on the host by name, such as local-path's helper, is there for the host's own sake.
 */
export function hasReturned(pod: Pod, cordonedAt: number): boolean {
  // Creation times are cut to whole seconds.
  return (
    pod.created + 1000 > cordonedAt &&
    (controllerOf(pod) ? untolerated(pod, [CORDON_TAINT]).length === 0 : !pod.longRunning)
  );
}

export function podsToMove(pods: readonly Pod[], cordonedAt = Infinity): Pod[] {
  return pods.filter((pod) => !pod.finished && !staysOnHost(pod) && !hasReturned(pod, cordonedAt)).sort(byName);
}

/** Why the drain settings forbid evicting this pod, if they do. */
export function refusalFor(
  pod: Pod,
  settings: DrainSettings,
  { scaleDownAt }: Pick<SpecSnapshot, 'scaleDownAt'> = {},
): string | undefined {
  if (pod.deleteAt !== undefined) return undefined;
  if (scaleDownAt !== undefined && pod.annotations[SAFE_TO_EVICT] === 'true') return undefined;
  if (pod.emptyDir && settings.emptyDir === 'block') {
    return `pod ${qualified(pod)} has an emptyDir volume, and drain.emptyDir is block`;
  }
  if (!controllerOf(pod) && settings.ownerless === 'block') {
    return `pod ${qualified(pod)} has no controller to recreate it, and drain.ownerless is block`;
  }
  return undefined;
}

export function cannotBeDrained(node: string, refusals: readonly string[]): Problem | undefined {
  if (refusals.length === 0) return undefined;
  return { type: 'DrainBlocked', message: `${node} cannot be drained: ${capped(refusals, 5, '; ')}.` };
}

/** The pods to evict next. Critical pods go last, since the others may need them to shut down. */
export function nextWave(toMove: readonly Pod[]): Pod[] {
  const ordinary = toMove.filter((pod) => pod.priority < CRITICAL);
  return ordinary.length > 0 ? ordinary : [...toMove];
}

/** The workload that keeps the pod running. A ReplicaSet stands for its Deployment, which may roll meanwhile. */
export function workloadOf(pod: Pod): Omit<Moved, 'ready'> | undefined {
  const owner = controllerOf(pod);
  if (!owner || !pod.longRunning) return undefined;
  const suffix = `-${pod.labels['pod-template-hash']}`;
  const deployed = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return {
    kind: deployed ? 'Deployment' : owner.kind,
    namespace: pod.namespace ?? '',
    name: deployed ? owner.name.slice(0, -suffix.length) : owner.name,
  };
}

export function workloadId({ kind, namespace, name }: Omit<Moved, 'ready'>): string {
  return `${kind} ${namespace}/${name}`;
}

export function podsOf(workload: Omit<Moved, 'ready'>, pods: readonly Pod[]): Pod[] {
  return pods.filter((pod) => {
    const its = workloadOf(pod);
    return its !== undefined && workloadId(its) === workloadId(workload) && pod.deleteAt === undefined;
  });
}

/**
 * How many ready pods a workload must have again: as many as before the drain. The pods of `deadNode` count as they
 * were before it stopped answering.
 */
export function baselineOf(workload: Omit<Moved, 'ready'>, pods: readonly Pod[], deadNode?: string): Moved {
  const serving = podsOf(workload, pods).filter((pod) => pod.ready || (pod.node === deadNode && pod.containersReady));
  return { ...workload, ready: serving.length };
}

export function readyElsewhere(workload: Omit<Moved, 'ready'>, pods: readonly Pod[], node: string): number {
  return podsOf(workload, pods).filter((pod) => pod.ready && pod.node !== node).length;
}

/** Why a moved workload is not back yet. `replicas` is what it wants now, if that can be known. */
export function shortfallOf(moved: Moved, replicas: number | undefined, pods: readonly Pod[]): string | undefined {
  const ready = podsOf(moved, pods).filter((pod) => pod.ready).length;
  const wanted = Math.min(moved.ready, replicas ?? Infinity);
  if (ready >= wanted) return undefined;
  return `${workloadId(moved)} has ${ready} of ${wanted} pods ready${whyNotStarting(moved, pods)}`;
}

/** In brackets, if one of the workload's pods does something other than start. */
export function whyNotStarting(workload: Omit<Moved, 'ready'>, pods: readonly Pod[]): string {
  const why = podsOf(workload, pods).find(({ ready, waiting }) => !ready && waiting && !STARTING.includes(waiting));
  return why ? ` (${why.waiting})` : '';
}

/** What has become of the missing pods of a workload that is short of ready ones. */
export function prospectOf(
  workload: Omit<Moved, 'ready'>,
  pods: readonly Pod[],
): 'starting' | 'unschedulable' | 'no-pod' {
  const unready = podsOf(workload, pods).filter((pod) => !pod.ready && !pod.finished);
  if (unready.length === 0) return 'no-pod';
  return unready.every((pod) => pod.unschedulable) ? 'unschedulable' : 'starting';
}

export function describeStopping(pod: Pod, now: number): string {
  const isKept = pod.finalizers.length > 0 && (pod.deleteAt ?? Infinity) < now;
  return `pod ${qualified(pod)} ${isKept ? `is kept by the finalizer ${pod.finalizers.join(', ')}` : 'is stopping'}`;
}
