import { mkdir, rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Forwarder, startForwarder } from '../programs/forwarder.ts';
import { LOOPBACK } from '../programs/ports.ts';
import { callEtcd, type ListedMember } from './gateway.ts';
import { EtcdMember, type EtcdOptions, type MemberHost } from './member.ts';

const LIST_TIMEOUT_MS = 2000;

/** An entry of etcd's member list, with the process behind it. */
export interface Listed extends ListedMember {
  member: EtcdMember;
}

/** The members of one etcd cluster, and one address that always leads to a voter. */
export class EtcdCluster {
  readonly #options: EtcdOptions;
  /** Removed ones too, whose process may still be ending. */
  readonly #members: EtcdMember[] = [];
  #forwarder: Forwarder | undefined;
  #leader: EtcdMember | undefined;
  #lastList: Listed[] = [];
  #founders: EtcdMember[] = [];

  /** Starts none of the founding members. Data that an earlier cluster left in the folder is discarded. */
  static async create(options: EtcdOptions, founders: MemberHost[]): Promise<EtcdCluster> {
    await rm(options.dir, { recursive: true, force: true });
    await mkdir(options.dir, { recursive: true, mode: 0o700 });
    const cluster = new EtcdCluster(options);
    for (const host of founders) (await cluster.newMember(host)).role = 'voter';
    cluster.#founders = cluster.members;
    cluster.#forwarder = await startForwarder((client) => cluster.#voterPort(client));
    return cluster;
  }

  private constructor(options: EtcdOptions) {
    this.#options = options;
  }

  /** For an API server. */
  get url(): string {
    return `http://${LOOPBACK}:${this.#forwarder?.port}`;
  }

  get members(): EtcdMember[] {
    return this.#members.filter(({ role }) => role === 'voter' || role === 'learner');
  }

  /** Starts all founding members at once, which spares them the five seconds that etcd wants between two joins. */
  async bootstrap(): Promise<void> {
    await Promise.all(
      this.#founders.map((member) =>
        member.start(this.#founders, 'new').waitUntil(async () => (await member.status()) !== undefined),
      ),
    );
    await this.leader();
  }

  start(member: EtcdMember): void {
    if (this.#founders.includes(member)) member.start(this.#founders, 'new');
    else member.start(this.members, 'existing');
  }

  /** etcd knows nothing of it until `addLearner`. */
  async newMember(host: MemberHost): Promise<EtcdMember> {
    const member = await EtcdMember.create(this.#options, host);
    this.#members.push(member);
    return member.on('unavailable', () => this.#forwarder?.disconnect(member.clientPort));
  }

  async addLearner({ peerUrl }: EtcdMember): Promise<void> {
    await callEtcd(this.#voter().clientPort, 'cluster/member/add', { peerURLs: [peerUrl], isLearner: true });
    await this.list();
  }

  async promote({ ID }: Listed): Promise<void> {
    await callEtcd(this.#voter().clientPort, 'cluster/member/promote', { ID });
    await this.list();
  }

  async remove({ ID, member }: Listed): Promise<void> {
    // A member that removes itself may end before it has answered.
    const asked = this.#voters().find((voter) => voter !== member) ?? this.#voter();
    await callEtcd(asked.clientPort, 'cluster/member/remove', { ID });
    member.markRemoved();
  }

  /** The member list as a quorum has it, which also brings each member's `role` up to date. Throws without a quorum. */
  async list(asked = this.#voter()): Promise<Listed[]> {
    // One that is added while the request is under way is missing from the reply, and has not been removed.
    const before = this.members;
    // etcd 3.4 lists from the member's own state, where later releases first ask the leader, as this read does.
    await callEtcd(asked.clientPort, 'kv/range', { key: btoa('health') }, LIST_TIMEOUT_MS);
    const listed = await this.#listOf(asked);
    for (const { member, isLearner } of listed) {
      if (member.role === 'new' || member.role === 'learner') member.role = isLearner ? 'learner' : 'voter';
    }
    for (const member of before) if (!listed.some((entry) => entry.member === member)) member.markRemoved();
    return listed;
  }

  /** Needs no quorum: the list of any voter that runs, or else the last one seen. */
  async lastKnownList(): Promise<Listed[]> {
    for (const voter of this.#voters()) {
      const listed = await this.#listOf(voter).catch(() => undefined);
      // A follower applies a removal a moment after the member that acknowledged it.
      if (listed) return listed.filter(({ member }) => member.role !== 'removed');
    }
    return this.#lastList;
  }

  /** The member that says of itself that it leads. */
  async leader(): Promise<EtcdMember | undefined> {
    for (const voter of this.#voters()) {
      const status = await voter.status();
      if (status !== undefined && status.leader === status.header.member_id) return (this.#leader = voter);
    }
    return undefined;
  }

  async stop(): Promise<void> {
    this.#forwarder?.close();
    await Promise.all(this.#members.map((member) => member.stop('abrupt')));
  }

  async #listOf({ clientPort }: EtcdMember): Promise<Listed[]> {
    const { members } = await callEtcd(clientPort, 'cluster/member/list', {}, LIST_TIMEOUT_MS);
    return (this.#lastList = members.flatMap((entry) => {
      const member = this.#members.find(({ peerUrl }) => entry.peerURLs.includes(peerUrl));
      return member ? [{ ...entry, member }] : [];
    }));
  }

  /** Those that serve, the last known leader first. */
  #voters(): EtcdMember[] {
    const voters = this.#members.filter(({ role, isServing }) => role === 'voter' && isServing);
    return voters.sort((a, b) => Number(b === this.#leader) - Number(a === this.#leader));
  }

  #voter(): EtcdMember {
    const [voter] = this.#voters();
    if (voter === undefined) throw new Error('no voting member of etcd answers');
    return voter;
  }

  /** Holds a connection until there is a voter. Refused, the API server would back off for up to two minutes. */
  async #voterPort(client: Socket): Promise<number | undefined> {
    while (this.#voters().length === 0 && !client.destroyed) await sleep(100);
    return this.#voters()[0]?.clientPort;
  }
}
