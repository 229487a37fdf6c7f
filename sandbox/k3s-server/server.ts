import { randomBytes } from 'node:crypto';
import type { EtcdMember, MemberHost } from '../etcd/member.ts';
import type { Halt, Server } from '../hetzner/index.ts';
import type { NodeSettings } from '../machines/k3s-config.ts';
import type { Machine, MachineState } from '../machines/machine.ts';
import type { World } from '../machines/world.ts';
import { freePort } from '../programs/ports.ts';
import type { K3sCluster } from './cluster.ts';
import { criticalMismatches } from './critical-config.ts';
import type { Exposure } from './exposure.ts';
import { addAsLearner, memberFor } from './join.ts';
import { listen, type Listener, type Supervisor } from './listener.ts';
import type { Snapshots } from './snapshots.ts';
import { fetchServerToken, passwordOf, refusalOfToken } from './token.ts';

/** What a server needs of the sandbox around it. */
export interface Surroundings {
  world: World;
  tls: { cert: string; key: string; ca: string };
  /** The sandbox's own cluster. */
  home: K3sCluster;
  snapshots: Snapshots;
  /** The cluster of the server that answers at a URL of the private network. */
  clusterAt(url: string, from: Server): K3sCluster | undefined;
  /** Without it, a server has the API server's certificate, and no public address. */
  expose?(server: Server, settings: NodeSettings): Promise<Exposure>;
  onClusterInit?(server: Server): void;
  createCluster(host: MemberHost, settings: Pick<K3sCluster, 'password' | 'config'>): Promise<K3sCluster>;
  /** Its etcd member has begun to serve. */
  onStarted(node: string): void;
}

export interface Membership {
  cluster: K3sCluster;
  member: EtcdMember;
}

/** `k3s server` on one machine's disk. A rebuild makes a new one. */
export class K3sServer {
  membership: Membership | undefined;
  readonly #machine: Machine;
  readonly #around: Surroundings;
  #token: string | undefined;
  #fetchUntil: number | undefined;
  #port: number | undefined;
  #exposure: Exposure | undefined;
  #listener: Listener | undefined;
  #hasReconciled = false;
  #hasHadData = false;

  constructor(machine: Machine, around: Surroundings, membership?: Membership) {
    this.#machine = machine;
    this.#around = around;
    if (membership) this.#enter(membership);
  }

  get isRunning(): boolean {
    return this.#listener !== undefined;
  }

  /** The loopback port that plays its 6443, while that is open. */
  get port(): number | undefined {
    return this.#listener?.isUp() ? this.#port : undefined;
  }

  /** Goes as far as it can, and may be called again. Returns undefined once the kubelet may start. */
  async start(settings: NodeSettings): Promise<MachineState | undefined> {
    const { tokenSource, token } = settings;
    const { timing } = this.#around.world;
    const { state } = this.#machine;
    const assertPowered = (): void => {
      if (this.#machine.state !== state || this.#machine.behaviour === 'hung') throw new Error('k3s was stopped');
    };
    this.#fetchUntil ??= Date.now() + timing.tokenFetchMs;
    if (tokenSource && this.#token === undefined && Date.now() > this.#fetchUntil) {
      return { phase: 'failed', reason: 'the join script gave up fetching the server token' };
    }
    if (this.membership?.member.role === 'removed') {
      // k3s finds a tombstone, and sets its data aside.
      this.membership = undefined;
      return { phase: 'restarting', until: Date.now() + timing.rejoinMs };
    }
    try {
      this.#token ??= tokenSource ? await this.#fetchToken(tokenSource) : token;
      const membership = this.membership ?? this.#enter(await this.#findCluster(settings));
      await this.#startEtcd(membership, assertPowered);
      const port = (this.#port ??= await freePort());
      this.#exposure ??= await this.#around.expose?.(this.#machine.server, settings);
      assertPowered();
      if (!membership.member.isServing) throw new Error('its etcd member does not answer yet');
      this.#listener ??= this.#listen(port, membership, settings);
      if (membership.cluster !== this.#around.home) throw new Error('it serves another cluster');
      this.#around.onStarted(settings.name);
      if (!this.#hasReconciled) await this.#around.snapshots.reconcile(this.#machine.server, settings);
      this.#hasReconciled = true;
      return undefined;
    } catch (error) {
      return { phase: 'joining', settings, refusal: (error as Error).message };
    }
  }

  stop(how: Halt): void {
    this.#closeListener();
    void this.membership?.member.stop(how);
  }

  async #fetchToken({ url, bearer }: { url: string; bearer: string }): Promise<string> {
    const { origin, pathname } = new URL(url);
    const api = this.#around.clusterAt(origin, this.#machine.server)?.api;
    if (api === undefined) throw new Error(`cannot fetch the server token: no k3s server answers at ${origin}`);
    return fetchServerToken({ ...api, token: bearer }, pathname).catch((error: Error) => {
      throw new Error(`cannot fetch the server token: ${error.message}`);
    });
  }

  /** For a server without data. As in k3s, `server` counts for more than `cluster-init`. */
  async #findCluster({ name, config, laterServer, ...settings }: NodeSettings): Promise<Membership> {
    const server = (this.#hasHadData ? laterServer : undefined) ?? settings.server;
    const host = { node: name, address: this.#machine.server.privateNet[0]?.ip ?? '' };
    if (server === undefined) {
      if (!config['cluster-init']) throw new Error('with neither server nor cluster-init, k3s would run on SQLite');
      const password = passwordOf(this.#token ?? randomBytes(16).toString('hex'));
      const cluster = await this.#around.createCluster(host, { password, config });
      this.#around.onClusterInit?.(this.#machine.server);
      return { cluster, member: cluster.etcd.members[0] as EtcdMember };
    }
    const cluster = this.#around.clusterAt(server, this.#machine.server);
    if (cluster === undefined) throw new Error(`no k3s server answers at ${server}`);
    const refusal = refusalOfToken(this.#token, this.#around.tls.ca, cluster.password);
    if (refusal !== undefined) throw new Error(refusal);
    const flags = criticalMismatches(cluster.config, config);
    if (flags.length > 0) throw new Error(`critical configuration value mismatch: ${flags.join(', ')}`);
    return { cluster, member: await memberFor(cluster.etcd, host) };
  }

  #enter(membership: Membership): Membership {
    // k3s ends with its etcd, and systemd starts it again.
    membership.member.on('unavailable', () => {
      if (this.membership !== membership || !this.isRunning) return;
      this.#closeListener();
      this.#around.world.wake(this.#machine);
    });
    this.#hasHadData = true;
    return (this.membership = membership);
  }

  async #startEtcd({ cluster: { etcd }, member }: Membership, assertPowered: () => void): Promise<void> {
    assertPowered();
    if (member.role === 'new') await addAsLearner(etcd, member);
    if (member.role === 'learner' && this.#machine.behaviour === 'stalled-learner') {
      throw new Error('it is a learner that was told never to catch up');
    }
    if (!member.isRunning) {
      await member.ended();
      assertPowered();
      this.#around.world.signal.throwIfAborted();
      etcd.start(member);
    }
    await member.status();
  }

  #listen(port: number, { cluster, member }: Membership, settings: NodeSettings): Listener {
    const { tls, snapshots, home } = this.#around;
    const supervisor: Supervisor = {
      get version() {
        return settings.version;
      },
      password: cluster.password,
      // k3s starts its API server once its own member votes.
      api: () => (member.role === 'voter' ? cluster.api : undefined),
      members: () => cluster.etcd.list(member),
      saveSnapshot: async (prefix) => {
        if (cluster !== home) throw new Error('the sandbox keeps snapshots of its own cluster only');
        // Fails on a learner, and without a quorum.
        await cluster.etcd.list(member);
        return snapshots.save(this.#machine.server, settings, prefix);
      },
    };
    return listen(port, tls, supervisor, this.#exposure);
  }

  #closeListener(): void {
    this.#listener?.close();
    this.#listener = undefined;
    this.#hasReconciled = false;
  }
}
