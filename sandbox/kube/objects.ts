import type * as k8s from '@kubernetes/client-node';

/** An object as JSON carries it: the client library's types, with times as text. */
type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Wire<k8s.V1ObjectMeta> & { name: string };
}

type Stored<T> = Wire<Omit<T, 'metadata'>> & KubeObject;

export type Node = Stored<k8s.V1Node>;
export type NodeStatus = Wire<k8s.V1NodeStatus>;
export type Pod = Stored<k8s.V1Pod>;
export type PodStatus = Wire<k8s.V1PodStatus>;
export type Claim = Stored<k8s.V1PersistentVolumeClaim>;
export type PersistentVolume = Stored<k8s.V1PersistentVolume>;
export type VolumeAttachment = Stored<k8s.V1VolumeAttachment>;
export type Taint = Wire<k8s.V1Taint>;

export interface Kinds {
  ClusterRole: Stored<k8s.V1ClusterRole>;
  ConfigMap: Stored<k8s.V1ConfigMap>;
  CSINode: Stored<k8s.V1CSINode>;
  DaemonSet: Stored<k8s.V1DaemonSet>;
  Deployment: Stored<k8s.V1Deployment>;
  Job: Stored<k8s.V1Job>;
  Lease: Stored<k8s.V1Lease>;
  Node: Node;
  PersistentVolume: PersistentVolume;
  PersistentVolumeClaim: Claim;
  Pod: Pod;
  PodDisruptionBudget: Stored<k8s.V1PodDisruptionBudget>;
  Role: Stored<k8s.V1Role>;
  Secret: Stored<k8s.V1Secret>;
  StatefulSet: Stored<k8s.V1StatefulSet>;
  StorageClass: Stored<k8s.V1StorageClass>;
  VolumeAttachment: VolumeAttachment;
}

export type ObjectOf<K extends string> = K extends keyof Kinds ? Kinds[K] : KubeObject & Record<string, unknown>;

/** `namespace/name`, or the name alone for an object without a namespace. */
export function keyOf({ metadata }: KubeObject): string {
  return metadata.namespace === undefined ? metadata.name : `${metadata.namespace}/${metadata.name}`;
}

export function isReady(object: Node | Pod | undefined): boolean {
  return object?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}
