import type { EtcdMember } from '../etcd/member.ts';
import type { Halt, Server } from '../hetzner/index.ts';
import type { NodeSettings } from '../machines/k3s-config.ts';
import type { Machine, MachineState } from '../machines/machine.ts';
import type { ServerRole, World } from '../machines/world.ts';
import { LOOPBACK } from '../programs/ports.ts';
import { createOtherCluster, type K3sCluster, type ReplicatedControlPlane } from './cluster.ts';
import { manageLearners } from './learners.ts';
import { runMemberController } from './member-controller.ts';
import { Routing } from './routing.ts';
import { K3sServer, type Surroundings } from './server.ts';
import { Snapshots } from './snapshots.ts';
import { VoterConditions } from './voter-conditions.ts';

/** An entry of etcd's own member list. */
export interface MemberReport {
  id: string;
  /** Undefined until it has started. */
  name: string | undefined;
  node: string;
  address: string;
  /** Undefined once the disk that held it is gone. */
  serverId: number | undefined;
  isLearner: boolean;
  /** Its process runs and answers, with or without a leader. */
  isHealthy: boolean;
}

/** Plays `k3s server` on every machine that installs it. */
export class K3sServers implements ServerRole {
  readonly snapshots: Snapshots;
  readonly conditions: VoterConditions;
  readonly routing: Routing;
  readonly #around: Surroundings;
  readonly #servers = new Map<Server, K3sServer>();
  /** The members that run before their machines exist. */
  readonly #founders: EtcdMember[];
  /** Other clusters than the sandbox's own, and how to end each. */
  readonly #others = new Map<K3sCluster, AbortController>();

  constructor(
    world: World,
    plane: ReplicatedControlPlane,
    settings: Pick<K3sCluster, 'password' | 'config'>,
    hooks: Pick<Surroundings, 'expose' | 'onClusterInit'> = {},
  ) {
    const { etcd, admin } = plane;
    const memberController = runMemberController(world, etcd);
    this.snapshots = new Snapshots(world.cloud, world.api);
    this.conditions = new VoterConditions(world);
    this.#founders = etcd.members;
    this.routing = new Routing(world.cloud, (server) => this.k3sOn(server));
    this.#around = {
      ...hooks,
      world,
      tls: { ...plane.tls, ca: admin.ca },
      home: { ...settings, etcd, api: admin },
      snapshots: this.snapshots,
      clusterAt: (url, from) => {
        const server = this.routing.answering(url, from);
        return server && this.k3sOn(server)?.membership?.cluster;
      },
      onStarted: (node) => memberController.add(node),
      createCluster: async (host, own) => {
        const ending = new AbortController();
        world.signal.addEventListener('abort', () => ending.abort());
        const cluster = await createOtherCluster(plane, host, own, ending.signal);
        this.#others.set(cluster, ending);
        manageLearners(cluster.etcd, world.timing, ending.signal);
        return cluster;
      },
    };
    manageLearners(etcd, world.timing, world.signal, (listed) => this.conditions.report(listed));
    const wipe = (server: Server): void => this.#wipe(server);
    world.cloud.events.on('rebuilt', wipe).on('deleted', wipe);
    world.signal.addEventListener('abort', () => world.cloud.events.off('rebuilt', wipe).off('deleted', wipe));
    world.signal.addEventListener('abort', () => this.#servers.forEach((k3s) => k3s.stop('abrupt')));
  }

  /** etcd's own list. Without a quorum it is that of any voter that runs, or else the last one seen. */
  async members(): Promise<MemberReport[]> {
    const listed = await this.#around.home.etcd.lastKnownList();
    const reports = listed.map(async ({ ID, name, isLearner = false, member }) => ({
      id: ID,
      name,
      ...member.host,
      serverId: [...this.#servers].find(([, k3s]) => k3s.membership?.member === member)?.[0].id,
      isLearner,
      isHealthy: (await member.status()) !== undefined,
    }));
    return (await Promise.all(reports)).sort((a, b) => a.node.localeCompare(b.node));
  }

  /** The node name of etcd's leader. */
  async leader(): Promise<string | undefined> {
    return (await this.#around.home.etcd.leader())?.host.node;
  }

  /** The loopback URL that plays this server's port 6443, while that is open. It is the same after a reboot. */
  urlOf(server: Server): string | undefined {
    const port = this.portOf(server);
    return port === undefined ? undefined : `https://${LOOPBACK}:${port}`;
  }

  portOf(server: Server): number | undefined {
    return this.#servers.get(server)?.port;
  }

  k3sOn(server: Server): K3sServer | undefined {
    return this.#servers.get(server);
  }

  start(machine: Machine, settings: NodeSettings): Promise<MachineState | undefined> {
    const k3s = this.#servers.get(machine.server) ?? this.#install(machine, settings);
    return k3s.start(settings);
  }

  stop(server: Server, how: Halt): void {
    this.#servers.get(server)?.stop(how);
  }

  isRunning(server: Server): boolean {
    return this.#servers.get(server)?.isRunning ?? false;
  }

  answersAt(url: string, from: Server): boolean {
    return this.#around.clusterAt(url, from) === this.#around.home;
  }

  #install(machine: Machine, { name }: NodeSettings): K3sServer {
    const index = this.#founders.findIndex(({ host }) => host.node === name);
    const [member] = index < 0 ? [] : this.#founders.splice(index, 1);
    const k3s = new K3sServer(machine, this.#around, member && { cluster: this.#around.home, member });
    this.#servers.set(machine.server, k3s);
    return k3s;
  }

  #wipe(server: Server): void {
    const membership = this.#servers.get(server)?.membership;
    this.#servers.delete(server);
    if (membership === undefined) return;
    // What cannot be deleted now goes with the sandbox's folder.
    membership.member.wipe().catch(() => {});
    const isInUse = [...this.#servers.values()].some((k3s) => k3s.membership?.cluster === membership.cluster);
    if (!isInUse) this.#others.get(membership.cluster)?.abort();
  }
}
