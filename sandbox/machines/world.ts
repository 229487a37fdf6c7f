import type { Cloud, Halt, Server } from '../hetzner/index.ts';
import type { KubeApi } from '../kube/api.ts';
import type { Informer } from '../kube/informer.ts';
import type { Claim, Node, PersistentVolume, Pod, VolumeAttachment } from '../kube/objects.ts';
import type { IpFamily } from './addresses.ts';
import type { NodeSettings } from './k3s-config.ts';
import type { Behaviour, Machine, MachineState, Timing } from './machine.ts';

/** What `k3s server` does beyond an agent's work. */
export interface ServerRole {
  /** Goes as far as it can. Returns the machine's next state, or undefined once the kubelet may start. */
  start(machine: Machine, settings: NodeSettings): Promise<MachineState | undefined>;
  stop(server: Server, how: Halt): void;
  isRunning(server: Server): boolean;
  /** Whether a server of this cluster answers at a URL of a private network that `from` is in. */
  answersAt(url: string, from: Server): boolean;
}

/** Which of Hetzner's controllers work at this moment, and what the pods of charts do. */
export interface AddOns {
  /** Undefined while it does not work. `network` is the ID of the one that it was told of. */
  cloudController(): { network: number | undefined } | undefined;
  hasCsiController(): boolean;
  hasCsiPlugin(nodeName: string): boolean;
  /** The pod runs, and cannot become Ready. */
  isFailing(pod: Pod): boolean;
  /** Has the effect of a pod that is about to succeed. */
  beforeExit(pod: Pod): Promise<void>;
}

/** What every simulated component shares. The watches are shared too, so their number does not grow with the fleet. */
export interface World {
  api: KubeApi;
  cloud: Cloud;
  timing: Timing;
  /** Those of the pod ranges. Empty while none are handed out. */
  ipFamilies: IpFamily[];
  signal: AbortSignal;
  nodes: Informer<Node>;
  pods: Informer<Pod>;
  claims: Informer<Claim>;
  volumes: Informer<PersistentVolume>;
  attachments: Informer<VolumeAttachment>;
  addOns: AddOns;
  /** Only with embedded etcd. */
  servers?: ServerRole;
  /** Makes it look again at its state, its pods and its Node. */
  wake(machine: Machine): void;
  /** The machine that registered this Node, while its server exists. */
  machineOf(nodeName: string): Machine | undefined;
  /** Undefined for a server without a simulated machine. */
  behaviourOf(server: Server): Behaviour | undefined;
}
