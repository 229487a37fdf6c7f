// Kubernetes objects, as far as fleetwright uses them. Times are milliseconds since the epoch.
import type { Labels, Taint } from '../../contract/values.ts';

export interface KubeObject {
  namespace: string | undefined;
  name: string;
  uid: string;
  resourceVersion: string;
  generation: number;
  created: number;
  /** When the object's deletion is due, once it has been asked for. */
  deleteAt: number | undefined;
  finalizers: string[];
  labels: Labels;
  annotations: Labels;
  owners: { kind: string; name: string; uid: string; controller: boolean }[];
}

export interface Toleration {
  key?: string | undefined;
  operator?: string | undefined;
  value?: string | undefined;
  effect?: string | undefined;
}

export interface Requirement {
  key: string;
  operator: string;
  values: string[];
}

/** Where a pod or a volume can be: any one term, and all of that term's requirements. No terms means anywhere. */
export type Affinity = Requirement[][];

export interface Scheduling {
  affinity: Affinity;
  tolerations: Toleration[];
}

/** By resource name: `cpu` in millicores, and all others in their own unit. */
export type Resources = Record<string, number>;

/** A required term of a pod's affinity or anti-affinity for other pods. */
export interface PodAffinityTerm {
  /** Undefined selects no pod. */
  selector: Requirement[] | undefined;
  /** With neither of these two, it is about the pod's own namespace. */
  namespaces: string[];
  namespaceSelector: Requirement[] | undefined;
  topologyKey: string;
}

/** A topology spread constraint with `DoNotSchedule`. */
export interface SpreadConstraint {
  /** Undefined selects no pod. */
  selector: Requirement[] | undefined;
  matchLabelKeys: string[];
  topologyKey: string;
  maxSkew: number;
  minDomains: number;
  nodeAffinityPolicy: string;
  nodeTaintsPolicy: string;
}

export interface Node extends KubeObject {
  capacity: Resources;
  allocatable: Resources;
  providerId: string | undefined;
  addresses: string[];
  /** One range for each IP family of the cluster, the primary one first. */
  podCidrs: string[];
  unschedulable: boolean;
  taints: Taint[];
  ready: { status: boolean; since: number | undefined; message: string };
  networkUnavailable: boolean;
  /** k3s's condition EtcdIsVoter, which the etcd leader writes. */
  etcdVoter?: { status: boolean; reason: string; heartbeat: number } | undefined;
  kubeletVersion: string;
  /** Changes with each boot of the host. */
  bootId: string;
  /**
   * Whether the kubelet's Lease was fresh when it was read. If that were decided later, a slow activity would take live
   * hosts for dead.
   */
  heartbeat: boolean;
}

export interface HostPort {
  port: number;
  protocol: string;
  /** Undefined is every address of the host. */
  address: string | undefined;
}

export interface Pod extends KubeObject, Scheduling {
  node: string | undefined;
  /** It was created with `nodeName` already set. */
  bypassedScheduler: boolean;
  hostPorts: HostPort[];
  images: string[];
  /** Those of its images that the kubelet has tried to pull, and could not. */
  failedPulls: string[];
  /** What its containers wrote to their termination logs when they last ended. */
  terminationMessages: string[];
  finished: boolean;
  ready: boolean;
  /** Unlike `ready`, this stays true when the node stops answering. */
  containersReady: boolean;
  longRunning: boolean;
  emptyDir: boolean;
  claims: string[];
  /** The claims of its generic ephemeral volumes, which go with it. */
  ephemeralClaims: string[];
  /** The directories and files of the host that one of its containers may write to. */
  writableHostPaths: string[];
  requests: Resources;
  podAffinity: PodAffinityTerm[];
  podAntiAffinity: PodAffinityTerm[];
  spread: SpreadConstraint[];
  schedulerName: string;
  priority: number;
  mayPreempt: boolean;
  /** The scheduler has tried it, and found no node. */
  unschedulable: boolean;
  /** When the scheduler first found none, to the second. */
  unschedulableSince?: number | undefined;
  /** The node on which the scheduler is preempting pods for it. */
  nominatedNode?: string | undefined;
  /** It asks for a device through dynamic resource allocation. */
  hasResourceClaims?: boolean;
  /** Why it is not running, if Kubernetes says. */
  waiting: string | undefined;
}

export interface Budget extends KubeObject {
  /** Undefined selects no pod. */
  selector: Requirement[] | undefined;
  allowed: number;
  healthy: number;
  wanted: number;
  expected: number;
  maxUnavailable: number | string | undefined;
  minAvailable: number | string | undefined;
}

/** A Deployment, StatefulSet, ReplicaSet or DaemonSet. */
export interface Workload extends KubeObject, Scheduling {
  replicas: number;
  available: number;
  /** Its status describes its current spec once this has reached `generation`. */
  observedGeneration: number;
  strategy: string | undefined;
  selector: Requirement[];
  claims: string[];
  claimTemplates: string[];
  podLabels: Labels;
  /** Of each of its pods. */
  requests?: Resources;
  hostPorts: HostPort[];
}

/** A HorizontalPodAutoscaler. */
export interface PodAutoscaler extends KubeObject {
  target: { kind: string; name: string };
  maxReplicas: number;
}

/** A Plan of system-upgrade-controller. */
export interface UpgradePlan extends KubeObject {
  /** Undefined selects no node. */
  selector: Requirement[] | undefined;
  /** Undefined until the controller has resolved the plan's version. */
  latestHash: string | undefined;
  hasWindow: boolean;
  /** The host names of the nodes that it is being applied to. */
  applying: string[];
}

export interface Claim extends KubeObject {
  volume: string | undefined;
  storageClass?: string | undefined;
  accessModes?: string[];
}

export interface StorageClass extends KubeObject {
  provisioner: string;
  /** A volume is made only once its pod has a node, and then where that is. */
  waitsForConsumer: boolean;
  allowedTopologies: Affinity;
}

export interface PersistentVolume extends KubeObject {
  reclaimPolicy: string;
  claim: { namespace: string; name: string; uid: string | undefined } | undefined;
  phase: string;
  affinity: Affinity;
  /** `host` is `hostPath` or `local`. */
  source: { is: 'host'; path: string } | { is: 'csi'; driver: string; handle?: string | undefined } | { is: 'other' };
}

export interface Attachment extends KubeObject {
  node: string;
  volume: string | undefined;
  attached: boolean;
  detachError: string | undefined;
}

export interface CsiNode extends KubeObject {
  drivers: string[];
  /** By driver: how many volumes it can attach. */
  volumeLimits: Record<string, number>;
}

/** As k3s lists it. A member that has yet to start has no name. */
export interface EtcdMember {
  name: string;
  address: string;
  isLearner: boolean;
}

/** An ETCDSnapshotFile of k3s: one copy of a snapshot. */
export interface EtcdSnapshot {
  name: string;
  place: { is: 's3' } | { is: 'disk'; node: string };
  taken: number;
  isReady: boolean;
}

/** A chart for k3s's Helm controller to install, as far as fleetwright sets it. */
export interface HelmChart extends KubeObject {
  spec: {
    repo?: string | undefined;
    chart: string;
    version: string;
    targetNamespace: string;
    bootstrap: boolean;
    createNamespace: boolean;
    valuesContent: string;
  };
}
