import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as sandbox from '../../sandbox/index.ts';
import { RBAC_FILE, ROOT } from './paths.ts';
import { baselineOf } from './reset.ts';
import { registerNamespace } from './temporal.ts';

/** A dozen Go programs share the cores, and would spend much of them on spinning threads and collecting garbage. */
export const GO_SETTINGS = { GOMAXPROCS: '1', GOGC: '400' };

/** A workflow task's reply then carries its activity tasks, which saves each a trip through the task queue. */
export const EAGER_ACTIVITIES = { 'system.enableActivityEagerExecution': true };

/** What one test process has to itself. */
export interface Plane extends sandbox.ControlPlaneAccess {
  id: number;
  tools: string;
  /** A namespace each, because workflow and schedule IDs come from the cluster's name, which all tests share. */
  temporal: { address: string; namespace: string };
  /** As the worker's ServiceAccount. */
  worker: sandbox.KubeAccess;
  /** The objects that a reset leaves. */
  baseline: string[];
  /** Only for a cluster with embedded etcd, which runs in the test's process and ends with the test. */
  own?: { programs: sandbox.ReplicatedControlPlane; options: sandbox.SimulationOptions };
}

/** What the test files of one run share. All of it is started when first asked for. */
export class Suite {
  #temporal?: Promise<sandbox.TemporalServer>;
  #build?: Promise<unknown>;
  #planeCount = 0;
  #planes = new Map<number, { plane: Plane; programs: sandbox.ControlPlane }>();
  #free: Plane[] = [];
  #namespaceCount = 0;
  #freeNamespaces: Plane['temporal'][] = [];
  #stops: (() => Promise<void>)[] = [];

  static async create() {
    const tools = await sandbox.ensureTools({ onInstall: (what) => console.error(`Installing ${what.join(', ')}…`) });
    const dir = await mkdtemp(join(tmpdir(), 'fleetwright-test-'));
    // Unlike a teardown, this also runs after Ctrl-C.
    process.once('exit', () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
    return new Suite(tools, dir);
  }

  private constructor(
    readonly tools: string,
    private readonly dir: string,
  ) {}

  async lease() {
    return this.#free.pop() ?? this.#startPlane(++this.#planeCount);
  }

  release(id: number) {
    this.#free.push(this.#planes.get(id)!.plane);
  }

  /** For a test that brings its own control plane. */
  async leaseNamespace() {
    return this.#freeNamespaces.pop() ?? this.#namespace(`own-${++this.#namespaceCount}`);
  }

  releaseNamespace(temporal: Plane['temporal']) {
    this.#freeNamespaces.push(temporal);
  }

  restartApiServer(id: number) {
    return this.#planes.get(id)!.programs.restartApiServer();
  }

  /** Brings dist/ up to date. */
  async build() {
    await (this.#build ??= promisify(execFile)(process.execPath, [
      join(ROOT, 'scripts', 'build.mjs'),
      '--if-outdated',
    ]));
  }

  forgetBuilds() {
    this.#build = undefined;
  }

  async stop() {
    await Promise.all(this.#stops.map((stop) => stop()));
  }

  async #startPlane(id: number): Promise<Plane> {
    const { tools } = this;
    const [programs, temporal] = await Promise.all([
      sandbox
        .startControlPlane({ tools, env: GO_SETTINGS, dir: join(this.dir, `plane-${id}`) })
        .then((started) => this.#own(started)),
      this.#namespace(`plane-${id}`),
    ]);
    const kube = new sandbox.Resources(new sandbox.KubeApi(programs.admin));
    try {
      const worker = await sandbox.prepareCluster(kube, RBAC_FILE);
      const { admin, adminKubeconfig, tls } = programs;
      const plane = { id, tools, temporal, admin, adminKubeconfig, tls, worker, baseline: await baselineOf(kube) };
      this.#planes.set(id, { plane, programs });
      return plane;
    } finally {
      kube.api.close();
    }
  }

  async #namespace(namespace: string) {
    const { tools, dir } = this;
    this.#temporal ??= sandbox
      .startTemporal({ tools, dir, env: GO_SETTINGS, ui: false, dynamicConfig: EAGER_ACTIVITIES })
      .then((started) => this.#own(started));
    const { address } = await this.#temporal;
    await registerNamespace(address, namespace);
    return { address, namespace };
  }

  #own<T extends { stop(): Promise<void> }>(started: T) {
    this.#stops.push(() => started.stop());
    return started;
  }
}
