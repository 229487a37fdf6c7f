import { randomUUID } from 'node:crypto';
import type { Cloud, Server } from '../hetzner/index.ts';
import type { Node } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { AddressSettings, IpFamily } from './addresses.ts';
import { adopt, type Adoption } from './adoption.ts';
import { boot, powerOn } from './boot.ts';
import type { ClusterNodes, Fleet } from './cluster-nodes.ts';
import { type Behaviour, DEFAULT_TIMING, type Machine, type MachineReport, reportOf, type Timing } from './machine.ts';
import type { Membership } from './membership.ts';
import type { World } from './world.ts';

export interface MachinesOptions {
  cloud: Cloud;
  /** The k3s version of an adopted machine that names none. */
  version: string;
  timing?: Partial<Timing>;
  /** Default: every server. Any other gets no machine, and only the cloud controller writes to its Node. */
  isSimulated?: (server: Server) => boolean;
}

/** Gives every server of a simulated cloud a machine, and lets a test or an operator spoil and repair them. */
export class Machines<Clusters extends Membership = Membership> {
  /** May be changed at any time. */
  readonly timing: Timing;
  readonly clusters: Clusters;
  readonly #version: string;
  readonly #closing = new AbortController();
  readonly #byName = new Map<string, Machine>();
  readonly #byServer = new Map<Server, Machine>();
  readonly #orderedByName = new Map<string, Behaviour>();
  #orderedNext: Behaviour[] = [];
  readonly #steps = new WorkQueue<Machine>(this.#closing.signal, (machine) => this.#step(machine));

  constructor(
    { cloud, version, timing, isSimulated = () => true }: MachinesOptions,
    clusters: (fleet: Fleet) => Clusters,
  ) {
    this.timing = { ...DEFAULT_TIMING, ...timing };
    this.#version = version;
    this.clusters = clusters({
      cloud,
      timing: this.timing,
      schedule: (machine) => this.#steps.add(machine),
      machineOn: (server) => this.#byServer.get(server),
    });
    cloud.events
      .on('started', (server) => isSimulated(server) && this.#change(server, powerOn))
      .on(
        'stopped',
        (server) => isSimulated(server) && this.#change(server, (machine) => (machine.state = { phase: 'off' })),
      )
      .on('stopped', (server, how) => this.clusters.all().forEach(({ world }) => world.servers?.stop(server, how)))
      .on('rebuilt', (server) => isSimulated(server) && this.#wipe(this.#machineFor(server)))
      .on('deleted', (server) => this.#forget(server));
  }

  /** Of the project's only cluster. */
  get world(): World {
    return this.#onlyCluster().world;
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
    if (behaviour === 'hung') this.clusters.of(machine)?.world.servers?.stop(machine.server, 'abrupt');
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
    this.#onlyCluster().resyncCloudController({ deletesNodes: enabled });
  }

  /** Changes which addresses the cloud controller gives to Nodes. At first: private, and IPv4. */
  configureCloudController(settings: Partial<AddressSettings>): void {
    this.#onlyCluster().resyncCloudController(settings);
  }

  /**
   * Gives every Node, and each later one, a pod range of these families, as k3s's `cluster-cidr` would. At first Nodes
   * have none, and the cluster is IPv4. Kubernetes lets a Node's ranges be set only once.
   */
  setIpFamilies(families: IpFamily[]): Promise<void> {
    return this.#onlyCluster().setIpFamilies(families);
  }

  /** Joins a running server that has no user data, and waits until its Node is Ready and initialized. */
  adopt(server: Server, adoption: Adoption = {}): Promise<Node> {
    return adopt(this.world, this.#machineFor(server), { ...adoption, version: adoption.version ?? this.#version });
  }

  get(name: string): MachineReport | undefined {
    const machine = this.#byName.get(name);
    return machine && reportOf(machine);
  }

  list(): MachineReport[] {
    return [...this.#byName.values()].map(reportOf);
  }

  close(): void {
    this.#closing.abort();
    for (const cluster of this.clusters.all()) cluster.close();
  }

  async #step(machine: Machine): Promise<number | void> {
    const { state, behaviour } = machine;
    if (behaviour === 'hung') return;
    return state.phase === 'booting' ? boot(machine, state, this.timing) : this.clusters.step(machine);
  }

  #onlyCluster(): ClusterNodes {
    const [only, ...others] = this.clusters.all();
    if (only === undefined || others.length > 0) throw new Error('This needs a project with exactly one cluster.');
    return only;
  }

  #machineFor(server: Server): Machine {
    const known = this.#byServer.get(server);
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
    this.#byServer.set(server, machine);
    return machine;
  }

  /** It counts as a new machine for `next`. */
  #wipe(machine: Machine): void {
    this.clusters.leave(machine);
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
    const machine = this.#byServer.get(server);
    this.#byServer.delete(server);
    // By the machine, since the server may have been renamed.
    for (const [name, each] of this.#byName) if (each === machine) this.#byName.delete(name);
    if (machine) this.clusters.leave(machine);
    for (const cluster of this.clusters.all()) cluster.resyncCloudController();
  }

  #change(server: Server, change: (machine: Machine) => unknown): void {
    const machine = this.#machineFor(server);
    change(machine);
    this.#wake(machine);
  }

  #wake(machine: Machine): void {
    const cluster = this.clusters.of(machine);
    if (cluster) cluster.wake(machine);
    else this.#steps.add(machine);
  }
}
