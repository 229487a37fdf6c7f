// The pool `workers` from one run of the sweep to the next, and what has to be true of it after any run.
import { expect, expectOnly, isInService, isReady, names, type Rig } from '../harness/index.ts';
import type { SpecOverrides } from '../harness/spec.ts';
import type { Outcome } from './round.ts';

// One step may meet sixty faults, or wait out a dead worker, on a machine that runs several clusters.
export const timeouts = { stable: '0s', keep: '0s', resume: '0s', ready: '3m', drain: '3m', gate: '3m', api: '3m' };

const VOLUMES = [
  { name: 'cache', size: 10, mount: '/cache', reclaimPolicy: 'Delete' as const },
  { name: 'data', size: 10, mount: '/data', reclaimPolicy: 'Retain' as const },
];

/** What a result calls the objects of each collection. */
const KINDS = {
  servers: 'server',
  volumes: 'volume',
  nodes: 'node',
  secrets: 'join-token',
  persistentvolumeclaims: 'claim',
  statefulsets: 'statefulset',
};

/** What a run that succeeds does. */
export interface Change {
  bought: number;
  deleted: number;
  /** How many ready pods each workload has afterwards, and no others. */
  pods?: Record<string, number>;
}

/** A run spends only seconds on releasing its locks, and says so if that was not enough. */
export function isFinished({ end, result }: Outcome) {
  return end === 'succeeded' && !result?.warnings?.some((each) => each.includes('locks could not be released'));
}

export class Pool {
  /** The hosts when the run began. */
  before: string[] = [];
  /** The servers that have been deleted since. */
  gone: string[] = [];
  readonly #rig: Rig;
  readonly #overrides: SpecOverrides;
  readonly #foreign: () => unknown[];
  readonly #foreignAtFirst: unknown[];
  #serverType = 'cx33';

  constructor(rig: Rig, overrides: SpecOverrides = {}) {
    this.#rig = rig;
    this.#overrides = {
      ...overrides,
      pool: { volumes: VOLUMES, ...overrides.pool },
      timeouts: { ...timeouts, ...overrides.timeouts },
    };
    const { cloud } = rig;
    cloud.limits.requestsPerHour = Infinity;
    cloud.events.on('deleted', ({ name }) => this.gone.push(name));
    const server = cloud.addServer({ name: 'stranger', serverType: 'cx23', location: 'fsn1', image: 'debian-12' });
    const volume = cloud.addVolume({ name: 'theirs', location: 'fsn1' });
    this.#foreign = () => [cloud.servers.get(server.id), cloud.volumes.get(volume.id)];
    this.#foreignAtFirst = structuredClone(this.#foreign());
  }

  async arrange(count: number) {
    const rig = this.#rig;
    if (rig.servers().length !== count || !(await rig.record())) await rig.converge(this.spec(count));
    for (const { id, server, name } of rig.cloud.volumes.all()) {
      if (server === null && name.endsWith('-data')) rig.cloud.volumes.delete(id);
    }
    this.before = names(rig);
    this.gone = [];
    rig.observer.unanswered.clear();
  }

  spec(count: number) {
    const { pool, ...rest } = this.#overrides;
    return this.#rig.spec({ ...rest, pool: { count, serverTypes: this.#serverType, ...pool } });
  }

  /** A spec from which every host has drifted. */
  otherSpec() {
    this.#serverType = this.#rig.servers()[0].serverType.name === 'cx33' ? 'cpx32' : 'cx33';
    return this.spec(this.before.length);
  }

  /** A finished run leaves a converge nothing to do. A terminated one may have left the count as it was. */
  async expectSound(outcome: Outcome, { bought, deleted, pods = {} }: Change) {
    const rig = this.#rig;
    const { end } = outcome;
    if (outcome.result?.deleted) this.#expectAllReported(outcome.result.deleted);
    if (isFinished(outcome)) await this.#expectNoLeftovers();
    // A host that a terminated run had shut down is started by one converge, and ready for the next.
    const converged = { timeoutMs: 180_000, what: 'the cluster to converge' };
    const { pools, plan } = await rig.until(() => rig.converge(), converged);
    const hosts = names(rig).toSorted();
    if (isFinished(outcome)) expect(plan).toEqual([]);
    if (end === 'succeeded') expect(this.gone).toHaveLength(deleted);
    const counts = [this.before.length + bought - deleted, ...(end === 'terminated' ? [this.before.length] : [])];
    expect(counts).toContain(hosts.length);
    expect(pools.workers).toEqual({ desired: hosts.length, observed: hosts.length, ready: hosts.length });
    const nodes = await rig.kube.list('Node', { labelSelector: 'fleetwright/pool' });
    expect(nodes.map(({ metadata }) => metadata.name)).toEqual(hosts);
    for (const host of hosts) expect(await isInService(rig, host), host).toBe(true);
    for (const [app, replicas] of Object.entries(pods)) {
      await rig.until(
        async () => expect((await rig.pods(app)).map(isReady)).toEqual(Array(replicas).fill(true)) ?? app,
      );
    }
    expect(this.#foreign()).toEqual(this.#foreignAtFirst);
    await this.#expectNoLeftovers();
    await rig.observer.checkOrphans();
    expect([...rig.observer.take(), ...rig.proxy.errors]).toEqual([]);
  }

  /** The result names as many of each kind as the APIs have deleted for the run, whatever became of the replies. */
  #expectAllReported(deleted: { kind: string }[]) {
    const accepted = this.#rig.proxy.writes({ method: 'DELETE', when: ({ reply }) => (reply?.status ?? 500) < 300 });
    // The Node of a rebuilt host comes back.
    const paths = new Set(accepted.map(({ path }) => path));
    for (const host of names(this.#rig)) paths.delete(`/api/v1/nodes/${host}`);
    const kinds = [...paths].flatMap((path) => KINDS[path.split('/').at(-2)!] ?? []);
    expect(deleted.map(({ kind }) => kind).toSorted()).toEqual(kinds.toSorted());
  }

  async #expectNoLeftovers() {
    const rig = this.#rig;
    const hosts = names(rig);
    const volumes = this.#overrides.pool!.volumes!;
    // A new host that was given up keeps its Retain volume only if it may have started.
    const hasData = (host: string) => this.before.includes(host) || rig.cloud.volumes.find(`${host}-data`);
    const retained = [...new Set([...this.gone, ...rig.observer.unanswered])]
      .filter((host) => volumes.length > 0 && hasData(host))
      .map((host) => `${host}-data`);
    const inUse = hosts.flatMap((host) => volumes.map(({ name }) => `${host}-${name}`));
    await expectOnly(rig, hosts, [...inUse, ...retained]);
  }
}
