// A cluster as the scheduler sees it. Its nodes are plain values, so one may stand for a host that does not exist yet.
import { qualified } from '../../contract/text/words.ts';
import type { Taint } from '../../contract/values.ts';
import type { CsiNode, Node, PersistentVolume, Pod, Requirement, Resources } from '../objects/kubernetes.ts';
import type { Place } from '../objects/selectors.ts';
import { sumOf } from './requests.ts';

export const HETZNER_CSI = 'csi.hetzner.cloud';
export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };
export const NOT_READY_TAINT: Taint = { key: 'node.kubernetes.io/not-ready', value: '', effect: 'NoSchedule' };

export interface NodeInfo extends Place {
  allocatable: Resources;
  /** By CSI driver: how many volumes its pods may have in all. */
  volumeLimits: Record<string, number>;
  pods: readonly Pod[];
  /** The sum of its pods' requests. */
  requested: Resources;
  podsWithAntiAffinity: readonly Pod[];
}

export interface Snapshot {
  nodes: readonly NodeInfo[];
  /** By the `namespace/name` of the claim. A claim with no volume yet can get one on any node. */
  volumes: ReadonlyMap<string, MountedVolume>;
  /**
   * The answer where the model cannot know whether a pod fits. By default yes, so that no guess blocks what an operator
   * asked for. The autoscaler has it say no, so that it neither buys nor evicts on a guess.
   */
  inDoubt?: 'fits' | 'does-not-fit';
  /** Without it, the filters between pods go through every pod. */
  index?: ResidentLookup;
}

export type Resident = readonly [pod: Pod, node: NodeInfo];

export interface ResidentLookup {
  mayMatch(selector: readonly Requirement[]): Resident[];
  mayRepel(pod: Pod): Resident[];
}

export type MountedVolume = Pick<PersistentVolume, 'claim' | 'affinity' | 'source'>;

export interface ClusterState {
  nodes: readonly Omit<Node, 'heartbeat'>[];
  pods: readonly Pod[];
  volumes: readonly PersistentVolume[];
  csiNodes: readonly CsiNode[];
  /** How many its pool gives a host. Hetzner's driver does not count these, though they take a server's attachments too. */
  poolVolumes: (node: Place) => number;
}

export function withPods(
  { name, labels, taints, allocatable, volumeLimits }: Omit<NodeInfo, 'pods' | 'requested' | 'podsWithAntiAffinity'>,
  pods: readonly Pod[],
): NodeInfo {
  const podsWithAntiAffinity = pods.filter((pod) => pod.podAntiAffinity.length > 0);
  const requested = sumOf(pods.map((pod) => pod.requests));
  // No spread, as it would give each node a hidden class of its own, and slow every filter down.
  return { name, labels, taints, allocatable, volumeLimits, pods, podsWithAntiAffinity, requested };
}

export function lessPoolVolumes(limits: Record<string, number>, poolVolumes: number): Record<string, number> {
  return { ...limits, [HETZNER_CSI]: (limits[HETZNER_CSI] ?? Infinity) - poolVolumes };
}

/** A pod that is stopping is left out: the room that it holds is about to be free. */
export function snapshotOf({ nodes, pods, volumes, csiNodes, poolVolumes }: ClusterState): Snapshot {
  const podsOn = new Map<string | undefined, Pod[]>(nodes.map(({ name }) => [name, []]));
  for (const pod of pods) if (!pod.finished && pod.deleteAt === undefined) podsOn.get(pod.node)?.push(pod);
  const limits = new Map(csiNodes.map(({ name, volumeLimits }) => [name, volumeLimits]));
  const infoOf = (node: ClusterState['nodes'][number]): NodeInfo => {
    const { name, labels, allocatable } = node;
    // The taints for these two follow a moment later.
    const implied = [...(node.unschedulable ? [CORDON_TAINT] : []), ...(node.ready.status ? [] : [NOT_READY_TAINT])];
    const volumeLimits = lessPoolVolumes(limits.get(name) ?? {}, poolVolumes(node));
    const taints = [...implied, ...node.taints];
    return withPods({ name, labels, taints, allocatable, volumeLimits }, podsOn.get(name) ?? []);
  };
  const bound = volumes.flatMap((volume) =>
    volume.claim && volume.phase === 'Bound' ? [[qualified(volume.claim), volume] as const] : [],
  );
  return { nodes: nodes.map(infoOf), volumes: new Map(bound) };
}

export function withoutNodes(snapshot: Snapshot, names: readonly string[]): Snapshot {
  return { ...snapshot, nodes: snapshot.nodes.filter(({ name }) => !names.includes(name)) };
}

export function volumesOf({ volumes }: Snapshot, pod: Pod, claims: readonly string[]): MountedVolume[] {
  return claims.flatMap((name) => volumes.get(qualified({ namespace: pod.namespace, name })) ?? []);
}
