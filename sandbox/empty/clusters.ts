import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import type { Labels, Server } from '../hetzner/index.ts';
import { Routing } from '../k3s-server/routing.ts';
import type { K3sServer } from '../k3s-server/server.ts';
import type { ClusterNodes, Fleet } from '../machines/cluster-nodes.ts';
import type { NodeSettings } from '../machines/k3s-config.ts';
import type { Machine, MachineState } from '../machines/machine.ts';
import type { Membership } from '../machines/membership.ts';
import { createCluster, type CreatedCluster, type CreationOptions } from './created-cluster.ts';
import { authoritiesOf, certificateNames } from './k3s-tls.ts';

/** A boot that ran `cluster-init`, with what its server was called and labelled then. */
export interface ClusterInit {
  serverId: number;
  name: string;
  labels: Labels;
}

/** The clusters of a project that began with none. Each lasts from a `cluster-init` until its last server is gone. */
export class Clusters extends EventEmitter<{ init: [ClusterInit]; created: [CreatedCluster] }> implements Membership {
  readonly inits: ClusterInit[] = [];
  readonly routing: Routing;
  readonly #fleet: Fleet;
  readonly #options: Omit<CreationOptions, 'onClusterInit'>;
  readonly #running = new Set<CreatedCluster>();
  readonly #byMachine = new Map<Machine, CreatedCluster>();
  /** Starts and stops that are under way. */
  readonly #pending = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(fleet: Fleet, options: Omit<CreationOptions, 'onClusterInit'>) {
    super();
    this.#fleet = fleet;
    this.#options = options;
    this.routing = new Routing(fleet.cloud, (server) => this.k3sOn(server));
  }

  /** Oldest first. */
  running(): CreatedCluster[] {
    return [...this.#running];
  }

  all(): ClusterNodes[] {
    return this.running().map(({ nodes }) => nodes);
  }

  of(machine: Machine): ClusterNodes | undefined {
    return this.#byMachine.get(machine)?.nodes;
  }

  clusterOf(server: Server): CreatedCluster | undefined {
    const machine = this.#fleet.machineOn(server);
    return machine && this.#byMachine.get(machine);
  }

  k3sOn(server: Server): K3sServer | undefined {
    return this.clusterOf(server)?.servers.k3sOn(server);
  }

  async step(machine: Machine): Promise<number | void> {
    const cluster = this.#byMachine.get(machine);
    if (cluster) return cluster.nodes.step(machine);
    const { state } = machine;
    // An agent that has joined trusts the CA of a cluster that has ended, and no other.
    if (state.phase !== 'joining' || machine.joined) return;
    const next = await this.#enter(machine, state.settings);
    // It may have lost power meanwhile.
    if (next && machine.state === state) machine.state = next;
    return next ? this.#fleet.timing.retryMs : 0;
  }

  leave(machine: Machine): void {
    const cluster = this.#byMachine.get(machine);
    if (cluster === undefined) return;
    cluster.nodes.forget(machine);
    this.#byMachine.delete(machine);
    const hasServer = [...this.#byMachine].some(
      ([{ installed }, its]) => its === cluster && installed?.role === 'server',
    );
    if (!hasServer) this.#end(cluster);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const cluster of this.running()) this.#end(cluster);
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
  }

  /** Gives the machine a cluster, or returns the state that says why not. As in k3s, `server` beats `cluster-init`. */
  async #enter(machine: Machine, settings: NodeSettings): Promise<MachineState | undefined> {
    const refused = (refusal: string): MachineState => ({ phase: 'joining', settings, refusal });
    const { server: url, role, config } = settings;
    if (machine.behaviour === 'never-join') return refused('it was told never to join');
    if (url === undefined && role === 'server') {
      if (!config['cluster-init']) return refused('with neither server nor cluster-init, k3s would run on SQLite');
      return this.#track(this.#initialize(machine, settings)).then(
        () => undefined,
        (error: Error) => ({ phase: 'failed', reason: error.message }),
      );
    }
    const server = this.routing.answering(url ?? '', machine.server);
    const [cluster, theirs] = [server && this.clusterOf(server), server && this.#fleet.machineOn(server)?.installed];
    if (!url || !cluster || !theirs) return refused(`no k3s server answers at ${url ?? '(none)'}`);
    const { hostname } = new URL(url);
    if (!certificateNames(theirs).includes(hostname)) {
      return refused(`x509: the certificate of ${theirs.name} is not valid for ${hostname}`);
    }
    this.#byMachine.set(machine, cluster);
    return undefined;
  }

  async #initialize(machine: Machine, settings: NodeSettings): Promise<void> {
    const { server, state } = machine;
    const authorities = await authoritiesOf(server.userData);
    const onClusterInit = ({ id, name, labels }: Server): void => {
      const init = { serverId: id, name, labels: { ...labels } };
      this.inits.push(init);
      this.emit('init', init);
    };
    onClusterInit(server);
    const dir = join(this.#options.dir, `cluster-${this.inits.length}`);
    const cluster = await createCluster(
      this.#fleet,
      { server, settings, authorities },
      { ...this.#options, dir, onClusterInit },
    );

    // Starting took seconds, in which the server may have been deleted, rebuilt or stopped.
    const isWiped = this.#fleet.machineOn(server) !== machine || machine.installed !== settings;
    if (isWiped || this.#isClosed) return cluster.stop();
    this.#running.add(cluster);
    this.#byMachine.set(machine, cluster);
    this.emit('created', cluster);
    if (machine.state !== state || machine.behaviour === 'hung')
      await cluster.controlPlane.etcd.members[0]?.stop('abrupt');
  }

  #end(cluster: CreatedCluster): void {
    this.#running.delete(cluster);
    for (const [machine, its] of this.#byMachine) if (its === cluster) this.#byMachine.delete(machine);
    void this.#track(cluster.stop());
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const tracked = work.finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
    return tracked;
  }
}
