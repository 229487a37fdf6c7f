import type { Server } from '../hetzner/index.ts';
import { type KubeAccess, KubeApi } from '../kube/api.ts';
import { Informer } from '../kube/informer.ts';
import type { WorkQueue } from '../kube/work-queue.ts';
import { type IpFamily, podRanges } from './addresses.ts';
import { Agent } from './agent.ts';
import { type CloudControllerSettings, runCloudController } from './cloud-controller.ts';
import { claimKeysOf, runAttacher } from './csi.ts';
import type { JoinRules } from './join.ts';
import { Kubelet } from './kubelet.ts';
import { serveLogs } from './log-server.ts';
import { type Machine, nodeNameOf } from './machine.ts';
import { PodRunner } from './pod-runner.ts';
import { runServiceController, type ServiceController } from './service-controller.ts';
import type { AddOns, World } from './world.ts';

export interface ClusterOptions extends JoinRules {
  admin: KubeAccess;
  /** For the kubelets' log endpoint. */
  tls: { cert: string; key: string };
}

/** What a cluster needs of the machines of its project. */
export interface Fleet extends Pick<World, 'cloud' | 'timing'> {
  /** Has the machine's agent take its next step. */
  schedule(machine: Machine): void;
  machineOn(server: Server): Machine | undefined;
}

/** Hetzner's controllers as an operator left them: installed, and working. */
function preinstalled({ cloud }: Fleet): AddOns {
  return {
    cloudController: () => ({ network: cloud.networks.all()[0]?.id }),
    hasCsiController: () => true,
    hasCsiPlugin: () => true,
    isFailing: () => false,
    beforeExit: () => Promise.resolve(),
  };
}

/** The kubelets and Hetzner's controllers of one cluster. */
export class ClusterNodes {
  readonly world: World;
  /** The UIDs of the Services that have had a load balancer. */
  readonly serviceUids = new Set<string>();
  readonly #options: ClusterOptions;
  readonly #fleet: Fleet;
  readonly #closing = new AbortController();
  readonly #byNode = new Map<string, Machine>();
  readonly #pods: PodRunner;
  readonly #cloudController: WorkQueue<string>;
  readonly #controller: CloudControllerSettings = { deletesNodes: false, networking: true, addressFamily: 'ipv4' };
  #services: ServiceController | undefined;
  #agent: Agent | undefined;

  constructor(fleet: Fleet, options: ClusterOptions) {
    const api = new KubeApi(options.admin);
    this.#options = options;
    this.#fleet = fleet;
    this.world = {
      api,
      cloud: fleet.cloud,
      timing: fleet.timing,
      signal: this.#closing.signal,
      nodes: new Informer(api, '/api/v1/nodes'),
      pods: new Informer(api, '/api/v1/pods'),
      claims: new Informer(api, '/api/v1/persistentvolumeclaims'),
      volumes: new Informer(api, '/api/v1/persistentvolumes'),
      attachments: new Informer(api, '/apis/storage.k8s.io/v1/volumeattachments'),
      ipFamilies: [],
      addOns: preinstalled(fleet),
      wake: (machine) => this.wake(machine),
      machineOf: (name) => this.#byNode.get(name),
      behaviourOf: (server) => fleet.machineOn(server)?.behaviour,
    };
    this.#pods = new PodRunner(this.world);
    this.#cloudController = runCloudController(this.world, this.#controller);
    runAttacher(this.world);
  }

  async start(): Promise<void> {
    const world = this.world;
    const kubelet = new Kubelet(world, this.#pods, await serveLogs(world, this.#pods, this.#options.tls));
    this.#agent = new Agent(world, this.#options, kubelet);
    world.nodes.onChange((node) => this.#wakeKubelet(node.metadata.name));
    world.pods.onChange((pod) => claimKeysOf(pod).length > 0 && this.#wakeKubelet(pod.spec?.nodeName ?? ''));
    const { nodes, pods, claims, volumes, attachments } = world;
    await Promise.all([nodes, pods, claims, volumes, attachments].map((informer) => informer.start(world.signal)));
    this.#services = await runServiceController(world, this.serviceUids);
  }

  /** Does what is due on a machine that has booted, and returns the milliseconds until more is. */
  async step(machine: Machine): Promise<number | void> {
    const before = machine.state;
    const delay = await this.#agent?.step(machine);
    if (before.phase !== 'running' && machine.state.phase === 'running') {
      this.#byNode.set(nodeNameOf(machine), machine);
      this.wake(machine);
    }
    return delay;
  }

  wake(machine: Machine): void {
    this.#fleet.schedule(machine);
    this.#pods.wake(nodeNameOf(machine));
    this.#cloudController.add(nodeNameOf(machine));
  }

  /** For a machine whose disk is gone. */
  forget(machine: Machine): void {
    if (this.#byNode.get(nodeNameOf(machine)) === machine) this.#byNode.delete(nodeNameOf(machine));
  }

  /** Changes the cloud controller's settings, if any are given, and has it look again at every Node and Service. */
  resyncCloudController(settings: Partial<CloudControllerSettings> = {}): void {
    Object.assign(this.#controller, settings);
    for (const node of this.world.nodes.all()) this.#cloudController.add(node.metadata.name);
    this.#services?.resync();
  }

  async setIpFamilies(families: IpFamily[]): Promise<void> {
    const { api, nodes } = this.world;
    this.world.ipFamilies = families;
    for (const { metadata } of nodes.all()) {
      const machine = this.#byNode.get(metadata.name);
      if (machine) await api.patch(`/api/v1/nodes/${metadata.name}`, { spec: podRanges(machine.server, families) });
    }
  }

  close(): void {
    this.#closing.abort();
    this.world.api.close();
  }

  #wakeKubelet(nodeName: string): void {
    const machine = this.#byNode.get(nodeName);
    if (machine !== undefined) this.#fleet.schedule(machine);
  }
}
