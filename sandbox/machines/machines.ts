import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cloud, Server } from '../hetzner/index.ts';
import { type KubeAccess, KubeApi } from '../kube/api.ts';
import { Informer } from '../kube/informer.ts';
import { isReady, type Node } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { type AddressSettings, type IpFamily, podRanges } from './addresses.ts';
import { Agent } from './agent.ts';
import { type CloudControllerSettings, runCloudController } from './cloud-controller.ts';
import { claimKeysOf, runAttacher } from './csi.ts';
import type { JoinRules } from './join.ts';
import { type K3sConfig, type K3sInstall, nodeSettings } from './k3s-config.ts';
import { Kubelet } from './kubelet.ts';
import { serveLogs } from './log-server.ts';
import { type Behaviour, DEFAULT_TIMING, type Machine, type MachineState, nodeNameOf, type Timing } from './machine.ts';
import { PodRunner } from './pod-runner.ts';
import { runServiceController } from './service-controller.ts';
import type { World } from './world.ts';

const ADOPTION_TIMEOUT_MS = 30_000;

export interface MachinesOptions extends JoinRules {
  cloud: Cloud;
  admin: KubeAccess;
  /** For the kubelets' log endpoint. */
  tls: { cert: string; key: string };
  /** The k3s version of an adopted machine that names none. */
  version: string;
  timing?: Partial<Timing>;
  /** Default: every server. Any other gets no machine, and only the cloud controller writes to its Node. */
  isSimulated?: (server: Server) => boolean;
}

export interface Adoption extends Pick<K3sInstall, 'nodeIp'> {
  role?: 'agent' | 'server';
  version?: string;
  /** Default: Hetzner's cloud controller, and nothing else. */
  config?: K3sConfig;
  /** As an administrator would add them, so that they may be ones that a kubelet cannot set. */
  labels?: Record<string, string>;
}

export interface MachineReport {
  name: string;
  serverId: number;
  behaviour: Behaviour;
  phase: MachineState['phase'];
  /** Why it has not joined. */
  problem: string | undefined;
}

/** Gives every server of a simulated cloud a machine, and lets a test or an operator spoil and repair them. */
export class Machines {
  /** May be changed at any time. */
  readonly timing: Timing;
  readonly world: World;
  readonly #options: MachinesOptions;
  readonly #closing = new AbortController();
  readonly #byName = new Map<string, Machine>();
  readonly #byNode = new Map<string, Machine>();
  readonly #orderedByName = new Map<string, Behaviour>();
  #orderedNext: Behaviour[] = [];
  readonly #pods: PodRunner;
  readonly #cloudController: WorkQueue<string>;
  readonly #controller: CloudControllerSettings = { deletesNodes: false, networking: true, addressFamily: 'ipv4' };
  #agents: WorkQueue<Machine> | undefined;

  static async start(options: MachinesOptions): Promise<Machines> {
    const machines = new Machines(options);
    await machines.#run().catch((error: unknown) => {
      machines.close();
      throw error;
    });
    return machines;
  }

  private constructor(options: MachinesOptions) {
    const api = new KubeApi(options.admin);
    this.#options = options;
    this.timing = { ...DEFAULT_TIMING, ...options.timing };
    this.world = {
      api,
      cloud: options.cloud,
      timing: this.timing,
      signal: this.#closing.signal,
      nodes: new Informer(api, '/api/v1/nodes'),
      pods: new Informer(api, '/api/v1/pods'),
      claims: new Informer(api, '/api/v1/persistentvolumeclaims'),
      volumes: new Informer(api, '/api/v1/persistentvolumes'),
      attachments: new Informer(api, '/apis/storage.k8s.io/v1/volumeattachments'),
      ipFamilies: [],
      wake: (machine) => this.#wake(machine),
      machineOf: (name) => this.#byNode.get(name),
      behaviourOf: (server) => this.#known(server)?.behaviour,
    };
    this.#pods = new PodRunner(this.world);
    this.#cloudController = runCloudController(this.world, this.#controller);
    runAttacher(this.world);
  }

  /** Gives the behaviour to the next `count` new machines, after any that are already spoken for. */
  next(behaviour: Behaviour, count = 1): void {
    this.#orderedNext.push(...Array<Behaviour>(count).fill(behaviour));
  }

  /** Gives the behaviour to the machine of this server name, now or when it first starts. */
  set(name: string, behaviour: Behaviour): void {
    const machine = this.#byName.get(name);
    if (machine === undefined) return void this.#orderedByName.set(name, behaviour);
    machine.behaviour = behaviour;
    if (behaviour === 'hung') this.world.servers?.stop(machine.server, 'abrupt');
    this.#wake(machine);
  }

  /** Makes one machine healthy; or, without a name, all of them and all to come. */
  repair(name?: string): void {
    if (name === undefined) {
      this.#orderedNext = [];
      this.#orderedByName.clear();
    }
    for (const each of name === undefined ? this.#byName.keys() : [name]) this.set(each, 'healthy');
  }

  /** An upgrade in place. */
  setVersion(name: string, version: string): void {
    const machine = this.#byName.get(name);
    if (machine?.installed === undefined) throw new Error(`No machine named ${name} has k3s installed.`);
    machine.installed.version = version;
    this.#wake(machine);
  }

  /** Whether the cloud controller deletes NotReady Nodes whose server is gone, as the real one does. Off at first. */
  deleteOrphanedNodes(enabled: boolean): void {
    this.#controller.deletesNodes = enabled;
    this.#wakeCloudController();
  }

  /** Changes which addresses the cloud controller gives to Nodes. At first: private, and IPv4. */
  configureCloudController(settings: Partial<AddressSettings>): void {
    Object.assign(this.#controller, settings);
    this.#wakeCloudController();
  }

  /**
   * Gives every Node, and each later one, a pod range of these families, as k3s's `cluster-cidr` would. At first Nodes
   * have none, and the cluster is IPv4. Kubernetes lets a Node's ranges be set only once.
   */
  async setIpFamilies(families: IpFamily[]): Promise<void> {
    const { api, nodes } = this.world;
    this.world.ipFamilies = families;
    for (const { metadata } of nodes.all()) {
      const machine = this.#byNode.get(metadata.name);
      if (machine) await api.patch(`/api/v1/nodes/${metadata.name}`, { spec: podRanges(machine.server, families) });
    }
  }

  /** Joins a running server that has no user data, and waits until its Node is Ready and initialized. */
  async adopt(server: Server, adoption: Adoption = {}): Promise<Node> {
    const { role = 'agent', version = this.#options.version, labels, nodeIp } = adoption;
    const config = adoption.config ?? { 'kubelet-arg': ['cloud-provider=external'] };
    const settings = nodeSettings({ role, version, config, nodeIp }, server);
    Object.assign(settings.labels, labels);
    const machine = this.#machineFor(server);
    Object.assign(machine, { adopted: true, behaviour: 'healthy', installed: settings });
    machine.state = { phase: 'joining', settings };
    this.#wake(machine);

    for (const deadline = Date.now() + ADOPTION_TIMEOUT_MS; Date.now() < deadline; await sleep(20)) {
      const node = this.world.nodes.get(settings.name);
      const settling = node?.spec?.taints?.some(({ key }) => /^node\.(cloudprovider\.)?kubernetes\.io\//.test(key));
      if (node?.spec?.providerID !== undefined && isReady(node) && !settling) return node;
    }
    throw new Error(`${server.name} did not become Ready: ${report(machine).problem ?? 'its Node is not settled'}.`);
  }

  get(name: string): MachineReport | undefined {
    const machine = this.#byName.get(name);
    return machine && report(machine);
  }

  list(): MachineReport[] {
    return [...this.#byName.values()].map(report);
  }

  close(): void {
    this.#closing.abort();
    this.world.api.close();
  }

  async #run(): Promise<void> {
    const world = this.world;
    const kubelet = new Kubelet(world, this.#pods, await serveLogs(world, this.#pods, this.#options.tls));
    const agent = new Agent(world, this.#options, kubelet);
    this.#agents = new WorkQueue(world.signal, async (machine) => {
      const before = machine.state;
      const delay = await agent.step(machine);
      if (before.phase !== 'running' && machine.state.phase === 'running') {
        this.#byNode.set(nodeNameOf(machine), machine);
        this.#wake(machine);
      }
      return delay;
    });

    world.nodes.onChange((node) => this.#wakeKubelet(node.metadata.name));
    world.pods.onChange((pod) => claimKeysOf(pod).length > 0 && this.#wakeKubelet(pod.spec?.nodeName ?? ''));
    const { nodes, pods, claims, volumes, attachments } = world;
    await Promise.all([nodes, pods, claims, volumes, attachments].map((informer) => informer.start(world.signal)));
    await runServiceController(world);

    const { isSimulated = () => true } = this.#options;
    world.cloud.events
      .on('started', (server) => isSimulated(server) && this.#powerOn(this.#machineFor(server)))
      .on('stopped', (server) => isSimulated(server) && this.#setState(this.#machineFor(server), { phase: 'off' }))
      .on('stopped', (server, how) => world.servers?.stop(server, how))
      .on('rebuilt', (server) => isSimulated(server) && this.#wipe(this.#machineFor(server)))
      .on('deleted', (server) => this.#forget(server));
  }

  #known(server: Server): Machine | undefined {
    return [...this.#byName.values()].find((machine) => machine.server === server);
  }

  #machineFor(server: Server): Machine {
    const known = this.#known(server);
    if (known !== undefined) return known;
    // Orders for the next machines are meant for those that set out to join, not for hand-made servers.
    const next = (): Behaviour | undefined => (server.userData === '' ? undefined : this.#orderedNext.shift());
    const behaviour = this.#orderedByName.get(server.name) ?? next() ?? 'healthy';
    const machine: Machine = {
      server,
      behaviour,
      state: { phase: 'off' },
      adopted: false,
      joined: false,
      nodePassword: randomUUID(),
      bootId: randomUUID(),
    };
    this.#orderedByName.delete(server.name);
    this.#byName.set(server.name, machine);
    return machine;
  }

  /** It counts as a new machine for `next`. */
  #wipe(machine: Machine): void {
    if (this.#byNode.get(nodeNameOf(machine)) === machine) this.#byNode.delete(nodeNameOf(machine));
    const behaviour = this.#orderedNext.shift() ?? 'healthy';
    Object.assign(machine, {
      behaviour,
      installed: undefined,
      adopted: false,
      joined: false,
      nodePassword: randomUUID(),
    });
  }

  #forget(server: Server): void {
    for (const [name, machine] of this.#byName) {
      if (machine.server !== server) continue;
      this.#byName.delete(name);
      if (this.#byNode.get(nodeNameOf(machine)) === machine) this.#byNode.delete(nodeNameOf(machine));
    }
    this.#wakeCloudController();
  }

  #wakeCloudController(): void {
    for (const node of this.world.nodes.all()) this.#cloudController.add(node.metadata.name);
  }

  #powerOn(machine: Machine): void {
    const { privateNet, primaryIps, userData } = machine.server;
    machine.bootId = randomUUID();
    // The user data comes from the metadata service, which such a server can reach over its private network only.
    const isCutOff = privateNet.length + primaryIps.length === 0 && userData !== '' && !machine.installed;
    const reason = 'it started before it had a network, so cloud-init got no user data';
    this.#setState(machine, isCutOff ? { phase: 'failed', reason } : { phase: 'booting' });
  }

  #setState(machine: Machine, state: MachineState): void {
    machine.state = state;
    this.#wake(machine);
  }

  #wakeKubelet(nodeName: string): void {
    const machine = this.#byNode.get(nodeName);
    if (machine !== undefined) this.#agents?.add(machine);
  }

  #wake(machine: Machine): void {
    this.#agents?.add(machine);
    this.#pods.wake(nodeNameOf(machine));
    this.#cloudController.add(nodeNameOf(machine));
  }
}

function report({ server, behaviour, state }: Machine): MachineReport {
  const problem = state.phase === 'failed' ? state.reason : state.phase === 'joining' ? state.refusal : undefined;
  return { name: server.name, serverId: server.id, behaviour, phase: state.phase, problem };
}
