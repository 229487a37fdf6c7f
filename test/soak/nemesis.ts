// Plays a script's faults. Workers are processes, and get real signals.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from '../../sandbox/hetzner/index.ts';
import type { TemporalServer } from '../../sandbox/index.ts';
import { AUTOSCALER } from '../harness/autoscaling.ts';
import type { Exchange } from '../harness/fault-rules.ts';
import { CONTROL_PLANE_POOL, POOL_LABEL } from '../harness/world.ts';
import { type Cluster, serverAt, type SoakRig } from './cluster.ts';
import type { History } from './history.ts';
import { type Operator, succeeds } from './operator.ts';
import type { Fault, HostRef } from './script.ts';

/** How long a worker that was frozen runs beside its successor. */
const OVERLAP_MS = 4000;

const isWrite = ({ method }: Exchange) => method !== 'GET';

interface Parts {
  rig: SoakRig;
  temporal: TemporalServer;
  history: History;
  operator: Operator;
  /** Called when a fault strikes. One that waits for a request may never do so. */
  onStrike(fault: Fault, what: string): void;
}

export class Nemesis {
  #worker!: Awaited<ReturnType<SoakRig['spawnWorker']>>;
  /** Workers and Temporal are restarted one at a time. */
  #restarts: Promise<unknown> = Promise.resolve();
  readonly #mends = new Set<() => void>();

  constructor(private readonly parts: Parts) {}

  async startWorker() {
    this.#worker = await this.parts.rig.spawnWorker();
  }

  /** Only faults of runs need no cluster. */
  async play(fault: Fault, cluster?: Cluster) {
    const { rig, history, onStrike } = this.parts;
    switch (fault.do) {
      case 'api-error': {
        const { api, effect, nth, path, forMs } = fault;
        const rule = rig.proxy.inject({ api, effect, nth, path: path && new RegExp(path), times: Infinity });
        void rule.hit.then((hit) => (this.#tell(fault, hit), sleep(forMs))).then(rule.lift);
        return;
      }
      case 'lose-reply': {
        const rule = rig.proxy.inject({ api: fault.api, when: isWrite, nth: fault.nth, effect: 'lose-reply' });
        return void rule.hit.then((hit) => this.#tell(fault, hit));
      }
      case 'terminate':
        // The oldest is the likeliest to have the locks.
        return this.#afterWrite(fault, () => this.#terminate(history.open()[0]?.id));
      case 'terminate-autoscaler':
        return this.#afterWrite(fault, () => this.#terminate(AUTOSCALER));
      case 'kill-worker':
        return this.#restartAfterWrite(fault, () => this.#worker.kill().then(() => this.startWorker()));
      case 'freeze-worker':
        return this.#restartAfterWrite(fault, () => this.#freezeWorker(fault.forMs));
      case 'lose-database':
        return this.#restartAfterWrite(fault, () => this.#loseDatabase());
      case 'break-next-machine':
        rig.machines.next(fault.behaviour);
        return onStrike(fault, fault.behaviour);
      default:
        return this.#strikeHost(fault, cluster!);
    }
  }

  /** Machines that hang come back. Those that are off or deleted are fleetwright's to replace. */
  async stop() {
    const { rig } = this.parts;
    rig.proxy.liftAll();
    await this.#restarts;
    for (const mend of this.#mends) mend();
    rig.machines.repair();
  }

  async #strikeHost(fault: Extract<Fault, { host: HostRef }>, cluster: Cluster) {
    const { rig, onStrike } = this.parts;
    const server = serverAt(cluster.world, fault.host);
    if (!server || !(await this.#mayFail(server, cluster)) || !rig.cloud.servers.has(server.id)) return;
    cluster.observer.noteChange(server);
    onStrike(fault, server.name);
    if (fault.do === 'delete-server') return rig.cloud.removeServer(server.id);
    if (fault.do !== 'break-machine') return rig.cloud.setPower(server.id, 'off');
    rig.machines.set(server.name, fault.behaviour);
    const mend = () => {
      if (!this.#mends.delete(mend)) return;
      cluster.observer.noteChange(server);
      rig.machines.repair(server.name);
    };
    this.#mends.add(mend);
    if (fault.forMs) setTimeout(mend, fault.forMs).unref();
  }

  /** No tool can keep a quorum if a second member fails while one is out of service. */
  async #mayFail(server: Server, { world }: Cluster) {
    if (server.labels[POOL_LABEL] !== CONTROL_PLANE_POOL) return true;
    const [members, inventory] = await Promise.all([world.etcd!.members(), world.inventory()]).catch(() => []);
    if (!members || inventory.leases.some((name) => name.includes(CONTROL_PLANE_POOL))) return false;
    const isWell = ({ node, isHealthy }) => isHealthy && this.parts.rig.machines.get(node)?.behaviour === 'healthy';
    return members.length >= 3 && members.every(isWell);
  }

  /** The API has done the work, and the worker has yet to hear of it. */
  #afterWrite(fault: Fault & { nth: number }, strike: () => Promise<unknown>) {
    const after = async (exchange: Exchange) => (await strike()) && this.#tell(fault, exchange);
    this.parts.rig.proxy.inject({ when: isWrite, nth: fault.nth, effect: { after } });
  }

  #restartAfterWrite(fault: Fault & { nth: number }, restart: () => Promise<unknown>) {
    this.#afterWrite(fault, async () => {
      this.#restarts = this.#restarts.then(restart).catch((error) => this.parts.rig.proxy.errors.push(error));
      return true;
    });
  }

  async #terminate(id: string | undefined) {
    return id !== undefined && succeeds(this.parts.rig.client.workflow.getHandle(id).terminate());
  }

  async #freezeWorker(ms: number) {
    const frozen = this.#worker;
    process.kill(frozen.pid!, 'SIGSTOP');
    await Promise.all([this.startWorker(), sleep(ms)]);
    process.kill(frozen.pid!, 'SIGCONT');
    await sleep(OVERLAP_MS);
    await frozen.kill();
  }

  /** Afterwards the operator does what the runbook says. */
  async #loseDatabase() {
    const { rig, temporal, operator } = this.parts;
    await operator.followScheduledRuns();
    await temporal.restart({ loseDatabase: true });
    await rig.until(async () => (await (await rig.startCli(['unlock', '--yes'])).ended).code === 0, {
      timeoutMs: 180_000,
      what: 'unlock to succeed',
    });
    await operator.setSchedule();
    await operator.startAutoscaler();
  }

  #tell(fault: Fault, { api, method, path }: Exchange) {
    this.parts.onStrike(fault, `at ${api} ${method} ${path}`);
  }
}
