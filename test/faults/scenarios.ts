// What each workflow is asked to do in the sweep, and what has to be true afterwards.
import { deployment, expect, isInService, isReady, names, type Rig } from '../harness/index.ts';
import { actionCounts } from '../harness/scenes.ts';

/** The pool's count before the run, and after it. */
const COUNTS = {
  'add-node': [1, 2],
  'roll-worker': [1, 1],
  'delete-host': [2, 1],
  'converge-cluster': [1, 1],
  'reboot-host': [2, 2],
  'rebuild-host': [2, 2],
  'pause-rollout': [1, 1],
  'resume-rollout': [1, 1],
  'hold-host': [1, 1],
  'release-host': [1, 1],
};
export type Workflow = keyof typeof COUNTS;

/** What is run first, so that a freeze or a hold has something to change. */
const OPPOSITES = {
  'pause-rollout': 'resume-rollout',
  'resume-rollout': 'pause-rollout',
  'hold-host': 'release-host',
  'release-host': 'hold-host',
};

const volumes = [
  { name: 'cache', size: 10, mount: '/cache', reclaimPolicy: 'Delete' as const },
  { name: 'data', size: 10, mount: '/data', reclaimPolicy: 'Retain' as const },
];
// One step may wait out a dead worker on a machine that runs a dozen clusters.
const timeouts = { stable: '0s', keep: '0s', resume: '0s', ready: '3m', drain: '3m', gate: '3m', api: '1m' };

/** One cluster, on which runs follow one another. */
export class Scenario {
  readonly #rig: Rig;
  readonly #workflow: Workflow;
  readonly #foreign: () => unknown[];
  readonly #foreignAtFirst: unknown[];
  #serverType = 'cx33';
  #hostsBefore: string[] = [];
  #gone: string[] = [];
  #actionsBefore = 0;

  constructor(rig: Rig, workflow: Workflow) {
    this.#rig = rig;
    this.#workflow = workflow;
    const { cloud } = rig;
    cloud.limits.requestsPerHour = Infinity;
    cloud.events.on('deleted', ({ name }) => this.#gone.push(name));
    const server = cloud.addServer({ name: 'stranger', serverType: 'cx23', location: 'fsn1', image: 'debian-12' });
    const volume = cloud.addVolume({ name: 'theirs', location: 'fsn1' });
    this.#foreign = () => [cloud.servers.get(server.id), cloud.volumes.get(volume.id)];
    this.#foreignAtFirst = structuredClone(this.#foreign());
  }

  /** Leaves a pod under a budget on the host that is to go, and gives the run's input. */
  async arrange() {
    const rig = this.#rig;
    const [count] = COUNTS[this.#workflow];
    if (rig.servers().length !== count) await rig.converge(this.#spec(count));
    for (const { id, server, name } of rig.cloud.volumes.all()) {
      if (server === null && name.endsWith('-data')) rig.cloud.volumes.delete(id);
    }
    this.#hostsBefore = names(rig);
    this.#gone = [];
    rig.observer.unanswered.clear();
    this.#actionsBefore = this.#actions();
    if (this.#workflow === 'add-node') return { pool: 'workers' };
    if (OPPOSITES[this.#workflow]) {
      const input = this.#workflow.endsWith('-host') ? { node: this.#hostsBefore[0] } : {};
      await rig.run(OPPOSITES[this.#workflow], input);
      return input;
    }

    const [pod] = await rig.pods('web');
    const node = pod?.spec?.nodeName ?? this.#hostsBefore[0];
    if (!pod) await rig.deploy(deployment({ name: 'web', on: node, budget: { maxUnavailable: 1 } }));
    if (this.#workflow !== 'converge-cluster') return { node };
    this.#serverType = rig.servers()[0].serverType.name === 'cx33' ? 'cpx32' : 'cx33';
    return { spec: this.#spec(count) };
  }

  /** Converges. A run that was terminated may have left the count as it was. */
  async expectSound(end: 'succeeded' | 'terminated') {
    const rig = this.#rig;
    // A host that a terminated run had shut down is started by one converge, and ready for the next.
    const { pools } = await rig.until(() => rig.converge(), { timeoutMs: 180_000, what: 'the cluster to converge' });
    const hosts = names(rig).toSorted();
    expect(COUNTS[this.#workflow].slice(end === 'terminated' ? 0 : 1)).toContain(hosts.length);
    expect(pools.workers).toEqual({ desired: hosts.length, observed: hosts.length, ready: hosts.length });
    const nodes = await rig.kube.list('Node', { labelSelector: 'fleetwright/pool' });
    expect(nodes.map(({ metadata }) => metadata.name)).toEqual(hosts);
    for (const host of hosts) expect(await isInService(rig, host), host).toBe(true);
    const replicas = this.#workflow === 'add-node' || OPPOSITES[this.#workflow] ? 0 : 1;
    await rig.until(async () => (await rig.pods('web')).filter(isReady).length === replicas);
    expect(this.#foreign()).toEqual(this.#foreignAtFirst);
    await this.#expectDoneOnce(end);

    // A new host that was given up keeps its Retain volume only if it may have started.
    const hasData = (host: string) => this.#hostsBefore.includes(host) || rig.cloud.volumes.find(`${host}-data`);
    const retained = [...new Set([...this.#gone, ...rig.observer.unanswered])]
      .filter(hasData)
      .map((host) => `${host}-data`);
    const inUse = hosts.flatMap((host) => volumes.map(({ name }) => `${host}-${name}`));
    expect(await rig.inventory()).toEqual({
      servers: hosts,
      volumes: [...inUse, ...retained].toSorted(),
      tokens: [],
      leases: [],
    });
    await rig.observer.checkOrphans();
    expect([...rig.observer.take(), ...rig.proxy.errors]).toEqual([]);
  }

  async #expectDoneOnce(end: 'succeeded' | 'terminated') {
    const rig = this.#rig;
    const isInPlace = this.#workflow === 'reboot-host' || this.#workflow === 'rebuild-host';
    if (isInPlace) expect(names(rig)).toEqual(this.#hostsBefore);
    expect(end === 'terminated' && isInPlace ? [0, 1] : [Number(isInPlace)]).toContain(
      this.#actions() - this.#actionsBefore,
    );
    if (end === 'terminated') return;
    const { annotations } = (await rig.kube.get('Node', names(rig)[0]))!.metadata;
    expect('freeze' in (await rig.record())!).toBe(this.#workflow === 'pause-rollout');
    expect('fleetwright/do-not-disrupt' in annotations!).toBe(this.#workflow === 'hold-host');
  }

  #actions() {
    return ['reboot_server', 'rebuild_server']
      .flatMap((command) => actionCounts(this.#rig, command))
      .reduce((a, b) => a + b, 0);
  }

  #spec(count: number) {
    return this.#rig.spec({ pool: { count, volumes, serverTypes: this.#serverType }, timeouts });
  }
}
