// What becomes of a host's pods and claims when it goes.
import { byName, grouped } from '../../contract/collections.ts';
import type { DrainSettings } from '../../contract/spec/disruption.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { type InPlaceOperation, taintId } from '../../contract/values.ts';
import { cordonOf } from '../host/hosts.ts';
import { isKubernetesTaint } from '../host/taints.ts';
import type { Claim, Pod } from '../objects/kubernetes.ts';
import { admits, namesOf } from '../objects/selectors.ts';
import { type NewHost, newNode } from '../scheduling/new-node.ts';
import { assumeAll, fits, schedule, type Schedule } from '../scheduling/schedule.ts';
import {
  type ClusterState,
  CORDON_TAINT,
  type NodeInfo,
  type Snapshot,
  snapshotOf,
  withoutNodes,
} from '../scheduling/snapshot.ts';
import { controllerOf, staysOnHost, workloadOf } from './drain.ts';

const WAIVER = 'add a node that fits, or set drain.unschedulable to evict if Pending is acceptable';

export interface NodeRemoval {
  cluster: ClusterState;
  node: string;
  /** The pods to evict. */
  pods: readonly Pod[];
  /** They go with the host, so their volumes tie no pod to it. */
  discarded: readonly Claim[];
  /** Other nodes that go, and whose pods take their room first. */
  ahead: readonly string[];
  /** Set if the host comes back. */
  operation?: InPlaceOperation | undefined;
}

export interface Obstacles {
  refusals: string[];
  warnings: string[];
}

/** The nodes that runs are taking out of service, in the order of their cordons. */
export function leavingNodes(nodes: ClusterState['nodes']): string[] {
  return nodes
    .flatMap((node) => {
      const cordon = node.unschedulable ? cordonOf({ ...node, heartbeat: false }) : undefined;
      return cordon ? [{ name: node.name, at: cordon.at }] : [];
    })
    .sort((a, b) => a.at - b.at || byName(a, b))
    .map(({ name }) => name);
}

/** A pod that its controller binds itself never meets the scheduler. */
function hasSuccessor(pod: Pod): boolean {
  return controllerOf(pod) !== undefined && !staysOnHost(pod) && !pod.bypassedScheduler && !pod.finished;
}

function isRescheduled(pod: Pod): boolean {
  return hasSuccessor(pod) && pod.deleteAt === undefined;
}

/** Whether the pod is ready, and so has something to lose by its eviction. */
function serves(pod: Pod): boolean {
  return pod.ready && workloadOf(pod) !== undefined;
}

/** The cluster once the host has gone, and the pods that are on their way have arrived. */
function snapshotAfter({ cluster, node, discarded, ahead }: NodeRemoval): Snapshot {
  const gone = new Set(discarded.map(qualified));
  const volumes = cluster.volumes.filter(({ claim }) => !claim || !gone.has(qualified(claim)));
  const going = [node, ...ahead, ...leavingNodes(cluster.nodes)];
  const isComing = (pod: Pod): boolean => {
    if (pod.node === undefined) return !pod.unschedulable && pod.deleteAt === undefined;
    // A ReplicaSet makes the successor at once. A StatefulSet makes it when the pod has gone.
    if (pod.deleteAt !== undefined) return going.includes(pod.node) && controllerOf(pod)?.kind === 'StatefulSet';
    return pod.node !== node && ahead.includes(pod.node);
  };
  const coming = cluster.pods.filter((pod) => isComing(pod) && hasSuccessor(pod));
  return assumeAll(coming, withoutNodes(snapshotOf({ ...cluster, volumes }), going));
}

function relocate(pods: readonly Pod[], snapshot: Snapshot): Schedule {
  return schedule(
    pods.filter((pod) => isRescheduled(pod) && serves(pod)),
    snapshot,
  );
}

/** Pods with the same reason share a sentence. */
function nowhere(unschedulable: Schedule['unschedulable']): string[] {
  return [...grouped(unschedulable, ({ why }) => why)].map(([why, group]) => {
    const pods = group.map(({ pod }) => qualified(pod));
    return `${pods.length === 1 ? 'pod' : 'pods'} ${capped(pods, 10)} could run on no other node (${why})`;
  });
}

export function refusalsFor(unschedulable: Schedule['unschedulable']): string[] {
  return nowhere(unschedulable).map((sentence) => `${sentence}: ${WAIVER}`);
}

/** The pods that must not be evicted as the cluster is now, each with the reason. */
export function unschedulablePods(removal: NodeRemoval): Schedule['unschedulable'] {
  return relocate(removal.pods, snapshotAfter(removal)).unschedulable;
}

/** A node that is down or under pressure may be back by the time the gates open, as may one that is being rebooted. */
export function onceRecovered(cluster: ClusterState, inMaintenance: readonly string[]): ClusterState {
  const nodes = cluster.nodes.map((node) => {
    const unschedulable = node.unschedulable && !inMaintenance.includes(node.name);
    const taints = node.taints.filter(({ key }) => !isKubernetesTaint(key));
    return { ...node, unschedulable, taints, ready: { ...node.ready, status: true } };
  });
  return { ...cluster, nodes };
}

/** A node with a taint that the host lacks, as the control plane has, is no place for the host's kind of pod. */
function strandedClaims({ cluster, node: name }: NodeRemoval, after: Snapshot): string[] {
  const node = cluster.nodes.find((each) => each.name === name);
  if (!node) return [];
  const usual = [CORDON_TAINT, ...node.taints].map(taintId);
  const peers = after.nodes.filter(({ taints }) =>
    taints.every((taint) => taint.effect === 'PreferNoSchedule' || usual.includes(taintId(taint))),
  );
  return [...after.volumes]
    .filter(([, { affinity, source }]) => source.is !== 'host' && affinity.length > 0 && admits(affinity, node))
    .filter(([, { affinity }]) => !peers.some((peer) => admits(affinity, peer)))
    .map(([claim]) => claim)
    .sort();
}

function obstaclesIn(removal: NodeRemoval, after: Snapshot, settings: DrainSettings): Obstacles {
  const { placed, unschedulable, snapshot } = relocate(removal.pods, after);
  const idle = removal.pods.filter((pod) => isRescheduled(pod) && !serves(pod));
  const pending = [
    ...(settings.unschedulable === 'evict' ? unschedulable : []),
    ...schedule(idle, snapshot).unschedulable,
  ];
  const stranded = removal.operation ? [] : strandedClaims(removal, after);
  return {
    refusals: settings.unschedulable === 'evict' ? [] : refusalsFor(unschedulable),
    warnings: [
      ...nowhere(pending).map((sentence) => `Without ${removal.node}, ${sentence}, and will stay Pending.`),
      ...placed
        .filter(({ preempts }) => preempts)
        .map(({ pod }) => `Pod ${qualified(pod)} fits elsewhere only by preempting pods of a lower priority.`),
      ...(stranded.length > 0
        ? [`Without ${removal.node}, no node can mount these claims: ${capped(stranded, 10)}. Their volumes are kept.`]
        : []),
    ],
  };
}

export function obstaclesToRemoval(removal: NodeRemoval, settings: DrainSettings): Obstacles {
  return obstaclesIn(removal, snapshotAfter(removal), settings);
}

/** Labels that Kubernetes, k3s, Hetzner's controllers or fleetwright give to every host. */
const BUILT_IN = /(kubernetes\.io|k8s\.io|hetzner\.cloud|fleetwright)\//;

/**
 * Refuses only if none of the servers that may be bought would do. The labels that other controllers will put on it
 * cannot be foreseen, so it is given the old host's, and a pod that needs one of those only draws a warning.
 */
export function obstaclesToReplacement(
  removal: NodeRemoval,
  pool: Pool,
  offers: readonly Pick<NewHost, 'type' | 'location'>[],
): Obstacles {
  const old = removal.cluster.nodes.find(({ name }) => name === removal.node);
  const after = snapshotAfter(removal);
  if (!old) return { refusals: [], warnings: [] };
  const daemons = removal.cluster.pods.filter((pod) => pod.node === old.name && staysOnHost(pod) && !pod.finished);
  const inherited = Object.entries(old.labels).filter(([, value]) => !namesOf(old).includes(value));
  const withNew = (offer: (typeof offers)[number], labels: typeof inherited): Snapshot => {
    const like = { labels: Object.fromEntries(labels), capacity: old.capacity, daemons };
    const added: NodeInfo = newNode({ name: 'the replacement', pool, ...offer, like, peers: after.nodes });
    return { ...after, nodes: [added, ...after.nodes] };
  };
  const count = ({ refusals, warnings }: Obstacles): number => refusals.length * 1000 + warnings.length;
  const [best] = offers
    .map((offer) => ({ offer, ...obstaclesIn(removal, withNew(offer, inherited), pool.drain) }))
    .sort((a, b) => count(a) - count(b));
  if (!best) return { refusals: [], warnings: [] };
  const hoped = withNew(best.offer, inherited);
  const declared = withNew(
    best.offer,
    inherited.filter(([key]) => BUILT_IN.test(key)),
  );
  const doubtful = removal.pods.filter((pod) => workloadOf(pod) && !fits(pod, declared) && fits(pod, hoped));
  const unknownHosts = doubtful.map((pod) => `Pod ${qualified(pod)} selects labels that the pool does not declare.`);
  return { refusals: best.refusals, warnings: [...best.warnings, ...unknownHosts] };
}
