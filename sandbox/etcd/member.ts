import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, LOOPBACK } from '../programs/ports.ts';
import { type Program, startProgram } from '../programs/program.ts';
import { callEtcd, type MemberStatus } from './gateway.ts';

const STOP_GRACE_MS = 10_000;
/** etcd ends by itself one second after it has applied its own removal. */
const REMOVAL_GRACE_MS = 2000;

export interface EtcdOptions {
  tools: string;
  /** For the members' data and logs. */
  dir: string;
  timing: { electionMs: number; raftHeartbeatMs: number };
  env?: Record<string, string> | undefined;
}

/** The machine that a member runs on. Its private address is only ever shown, never dialled. */
export interface MemberHost {
  node: string;
  address: string;
}

/** One real etcd process, and its data. */
export class EtcdMember extends EventEmitter<{ unavailable: [] }> {
  host: MemberHost;
  name: string;
  /** As of the last member list. `new` has not been in one yet. */
  role: 'new' | 'learner' | 'voter' | 'removed' = 'new';
  /** It has answered since it was last started. */
  isServing = false;
  readonly clientPort: number;
  readonly peerUrl: string;
  readonly #options: EtcdOptions;
  #program: Program | undefined;
  /** The last process, which may still be ending. */
  #last: Program | undefined;

  static async create(options: EtcdOptions, host: MemberHost): Promise<EtcdMember> {
    return new EtcdMember(options, host, await freePort(), await freePort());
  }

  private constructor(options: EtcdOptions, host: MemberHost, clientPort: number, peerPort: number) {
    super();
    this.#options = options;
    this.host = host;
    this.name = memberName(host);
    this.clientPort = clientPort;
    this.peerUrl = `http://${LOOPBACK}:${peerPort}`;
  }

  get isRunning(): boolean {
    return this.#program !== undefined;
  }

  /** Resolves when the last process has let go of the ports and the data. */
  async ended(): Promise<void> {
    await this.#last?.exited;
  }

  /** etcd ignores both arguments once the member has data. */
  start(peers: EtcdMember[], state: 'new' | 'existing'): Program {
    const { tools, dir, timing, env } = this.#options;
    const client = `http://${LOOPBACK}:${this.clientPort}`;
    const args = Object.entries({
      name: this.name,
      'data-dir': join(dir, this.name),
      'listen-client-urls': client,
      'advertise-client-urls': client,
      'listen-peer-urls': this.peerUrl,
      'initial-advertise-peer-urls': this.peerUrl,
      'initial-cluster': peers.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(','),
      'initial-cluster-state': state,
      'election-timeout': timing.electionMs,
      'heartbeat-interval': timing.raftHeartbeatMs,
      // The default from etcd 3.5 on. A member that comes back, or was starved of CPU, then deposes no leader.
      'pre-vote': true,
      'unsafe-no-fsync': true,
    }).map(([flag, value]) => `--${flag}=${value}`);
    const program = startProgram({ path: join(tools, 'etcd'), args, env, logFile: join(dir, `${this.name}.log`) });
    this.#program = this.#last = program;
    void program.exited.then(() => this.#program === program && this.#release());
    return program;
  }

  /** Undefined unless it runs and answers. */
  async status(): Promise<MemberStatus | undefined> {
    const program = this.#program;
    const status = program && (await callEtcd(this.clientPort, 'maintenance/status', {}).catch(() => undefined));
    if (status === undefined || this.#program !== program) return undefined;
    this.isServing = true;
    return status;
  }

  /** A leader that stops gracefully hands over first. */
  async stop(how: 'graceful' | 'abrupt'): Promise<void> {
    const program = this.#last;
    this.#release();
    await (how === 'graceful' ? program?.stop(STOP_GRACE_MS) : program?.kill());
  }

  /** A removed leader is not killed at once: the others may yet have to learn from it that the removal is committed. */
  markRemoved(): void {
    const program = this.#program;
    this.role = 'removed';
    this.#release();
    void sleep(REMOVAL_GRACE_MS, undefined, { ref: false }).then(() => program?.kill());
  }

  async wipe(): Promise<void> {
    const data = join(this.#options.dir, this.name);
    await this.stop('abrupt');
    await rm(data, { recursive: true, force: true });
  }

  #release(): void {
    this.#program = undefined;
    this.isServing = false;
    this.emit('unavailable');
  }
}

/** As k3s names a member, anew whenever it has no data. */
export function memberName({ node }: MemberHost): string {
  return `${node}-${randomBytes(4).toString('hex')}`;
}
