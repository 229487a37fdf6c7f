// Plays one script on a new cluster, stops the faults, converges, and checks.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowType } from '../../contract/names.ts';
import { KubeApi, Resources } from '../../sandbox/index.ts';
import { type EmptyProjectRig, withEmptyProject } from '../harness/empty-project.ts';
import { type Exchange, type Rig, throwVerdict, withRig } from '../harness/index.ts';
import { Observer, type Violation } from '../harness/observer.ts';
import { EAGER_ACTIVITIES, GO_SETTINGS, type Plane } from '../harness/suite.ts';
import { until } from '../harness/until.ts';
import { desiredCount, World } from '../harness/world.ts';
import { startWriter } from '../harness/writer.ts';
import { falseClaims } from './claims.ts';
import { type Cluster, CONFIRMED, deployWorkloads, type SoakRig, uploadImage } from './cluster.ts';
import { leaks, lostVolumes, podsWithoutHosts } from './final-checks.ts';
import { History } from './history.ts';
import { freezeAt, holdAt, Invariants, judgeChange } from './invariants.ts';
import { Nemesis } from './nemesis.ts';
import { Operator } from './operator.ts';
import { counts, type Fault, type Script } from './script.ts';

const CONVERGE_MS = 300_000;
const WRITE_EVERY_MS = 1000;

/** How often each kind of action was taken, each fault struck, each outcome came, and a server was changed. */
export type Tally = Record<'actions' | 'faults' | 'outcomes' | 'changes', Record<string, number>>;

export interface Verdict {
  tally: Tally;
  /** How many of the steps had been played. */
  played: number;
  failure?: Error;
}

/** `plane` is for a script without `life`. */
export async function soak(script: Script, plane: () => Promise<Plane>, log: (line: string) => void) {
  const verdict: Verdict = { tally: { actions: {}, faults: {}, outcomes: {}, changes: {} }, played: 0 };
  let state = '';
  const onEnd = (described: string) => (state = described);
  const play = (rig: SoakRig) => new Soak(rig, script, verdict, log).play();
  await (script.life ? withEmptyProject({}, play, onEnd) : withRig(await plane(), play, onEnd)).catch((error) => {
    log(`${error.stack}\n${error.cause ?? ''}\n${state}`);
    verdict.failure = error;
  });
  return verdict;
}

class Soak {
  readonly #history = new History();
  readonly #operator: Operator;
  #nemesis!: Nemesis;

  constructor(
    private readonly rig: SoakRig,
    private readonly script: Script,
    private readonly verdict: Verdict,
    private readonly log: (line: string) => void,
  ) {
    this.#operator = new Operator(rig, this.#history, log);
  }

  async play() {
    const { rig, log } = this;
    rig.cloud.limits.requestsPerHour = Infinity;
    for (const version of ['1', '2']) uploadImage(rig, version);
    const temporal = await rig.ownTemporal({ dbFile: undefined, env: GO_SETTINGS, dynamicConfig: EAGER_ACTIVITIES });
    const onStrike = (fault: Fault, what: string) => {
      this.#count('faults', fault.do);
      log(`FAULT ${JSON.stringify(fault)} ${what}`);
    };
    this.#nemesis = new Nemesis({ rig, temporal, history: this.#history, operator: this.#operator, onStrike });
    rig.proxy.inspectors.push({ onReply: (exchange) => this.#countChange(exchange) });
    await this.#nemesis.startWorker();
    // After a failure, a worker may be half-way through its restart.
    await ('kube' in rig ? this.#onPools(rig) : this.#throughLife(rig)).finally(() => this.#nemesis.stop());
  }

  async #onPools(rig: Rig) {
    await this.#untilDone('converge-cluster', { spec: this.#operator.file, approve: true });
    await this.#underFaults({ world: new World(rig.cloud, rig.kube), observer: rig.observer, admin: rig.plane.admin });
  }

  /** The project's observer watches from the first request to the last, and a cluster's while there is one. */
  async #throughLife(rig: EmptyProjectRig) {
    const { create, destroy } = this.script.life!;
    await this.#untilDone('create-cluster', { spec: this.#operator.file }, create);
    const { controlPlane, etcd } = rig.cluster();
    const api = new KubeApi(controlPlane.admin);
    const world = new World(rig.cloud, new Resources(api), etcd);
    const observer = new Observer(world);
    rig.proxy.inspectors.push(observer);
    await this.#underFaults({ world, observer, admin: controlPlane.admin }).finally(() => {
      rig.proxy.inspectors.splice(rig.proxy.inspectors.indexOf(observer));
      api.close();
    });

    const isKept = ({ labels }) => labels['fleetwright/reclaim-policy'] !== 'Delete';
    const volumes = rig.cloud.volumes
      .all()
      .filter(isKept)
      .map(({ name }) => name)
      .sort();
    const images = rig.project().images.filter((name) => !name.includes('pre-upgrade'));
    await this.#operator.startAutoscaler();
    await this.#untilDone('destroy-cluster', CONFIRMED, destroy);
    const [left, wanted] = [rig.project(), { volumes, images }].map((contents) => JSON.stringify(contents));
    if (left !== wanted) throwVerdict([{ of: 'leak', message: `destroy left ${left}, and not ${wanted}` }], []);
  }

  async #underFaults(cluster: Cluster) {
    const { rig, log } = this;
    const { world, observer } = cluster;
    const [history, operator] = [this.#history, this.#operator];
    const watching = new AbortController();
    history.operations.length = 0;
    await history.watch(world, watching.signal);
    const invariants = new Invariants(world, history);
    observer.addRule((exchange) => invariants.judge(exchange));
    observer.expectScaleDowns();
    rig.proxy.inspectors.push(history);
    const database = await deployWorkloads(world);
    const writer = startWriter(cluster.admin, world.kube, WRITE_EVERY_MS);

    let judged = 1;
    const check = (...more: Violation[]) => {
      const { moments, operations } = history;
      for (; judged < moments.length; judged++)
        more.push(...judgeChange(moments[judged - 1], moments[judged], operations, world));
      throwVerdict([...observer.take(), ...rig.observer.take(), ...more], rig.proxy.errors.splice(0));
    };
    try {
      await operator.setSchedule();
      for (const step of this.script.steps) {
        await sleep(step.afterMs ?? 0);
        log(`step ${++this.verdict.played}: ${JSON.stringify(step)}`);
        if ('fault' in step) await this.#nemesis.play(step.fault, cluster);
        else if ((await operator.play(step.action, world)) && counts(step))
          this.#count('actions', step.action.do === 'run' ? step.action.type : step.action.do);
        check();
      }
      log('The faults stop.');
      await this.#nemesis.stop();
      await operator.deleteSchedule();
      await operator.awaitRuns();
      check();
      await this.#liftRestrictions();
      const left = await this.#settle(world, check);

      await observer.checkOrphans();
      const exists = ({ kind, id }) => ({ server: rig.cloud.servers, volume: rig.cloud.volumes })[kind]?.has(id);
      const untrue = history.operations.flatMap((operation) => falseClaims(operation, history, exists));
      const { missing, acknowledged } = await writer.stop();
      log(`The writer had ${acknowledged} writes acknowledged.`);
      const hasData =
        rig.cloud.volumes.has(database.id) && (await world.kube.get('PersistentVolumeClaim', 'data-db-0'));
      check(
        ...left,
        ...lostVolumes(world, history),
        ...(hasData ? [] : [{ of: 'volume', message: 'the database has lost its volume or its claim' } as const]),
        ...untrue.map((message) => ({ of: 'result', message }) as const),
        ...missing.map((name) => ({ of: 'lost-write', message: `the ConfigMap ${name} is missing` }) as const),
      );
    } finally {
      writer.close();
      watching.abort();
      for (const { end } of history.operations) if (end) this.#count('outcomes', end.outcome);
    }
  }

  async #liftRestrictions() {
    const now = this.#history.moments.at(-1)!;
    for (const pool of [undefined, ...Object.keys(now.record.pools!)])
      if (freezeAt(now, pool)) await this.#untilDone('resume-rollout', { pool });
    for (const { metadata } of now.nodes)
      if (holdAt(now, metadata.name)) await this.#operator.run('release-host', { node: metadata.name });
  }

  /** Stops at the first converge that leaves something wrong, and gives that. */
  async #settle(world: World, check: () => void) {
    const operator = this.#operator;
    const jobs = (replicas: number) => operator.play({ do: 'scale-workload', name: 'jobs', replicas }, world);
    const stages = [
      // A host is rightly not drained for a reboot or an upgrade while its pods fit nowhere else.
      () => operator.endAutoscaler().then(() => jobs(0)),
      // A new autoscaler has none of the old one's back-offs.
      () => jobs(1).then(() => operator.startAutoscaler()),
      // The last checks need a cluster that holds still.
      () => operator.endAutoscaler(),
    ];
    for (const stage of stages) {
      await stage();
      const left = await this.#converge(world, check);
      if (left.length > 0) return left;
    }
    return [];
  }

  /** Gives what is still wrong after `CONVERGE_MS`. A kept server goes only after a time, and a later converge. */
  async #converge(world: World, check: () => void): Promise<Violation[]> {
    for (const deadline = Date.now() + CONVERGE_MS; ; await sleep(2000)) {
      const record = await until(() => world.record());
      // Only an upgrade lifts the halt of one that has failed.
      const upgrade = world.etcd && { upgrade: { version: record.spec!.k3s.version } };
      const change = desiredCount(record, 'web')! < 2 ? { scale: { pool: 'web', count: 2 } } : upgrade;
      const { outcome, message } = await this.#operator.run('converge-cluster', { approve: true, ...change });
      check();
      const left: Violation[] = await until(() => leaks(world));
      if (outcome !== 'ok' || message !== 'Ready') left.unshift({ of: 'progress', message: `${outcome} ${message}` });
      left.push(...(await until(() => podsWithoutHosts(world))));
      if (left.length === 0 || Date.now() > deadline) return left;
      this.log(`Not yet: ${left.map((each) => each.message).join('; ')}`);
    }
  }

  /** Starts it again after a failure, as an operator would. */
  async #untilDone(type: WorkflowType, input: object, faults: Fault[] = []) {
    for (const fault of faults) await this.#nemesis.play(fault);
    for (let tries = 1; ; tries++) {
      const { outcome, message } = await this.#operator.run(type, input);
      if (outcome === 'ok') return this.#nemesis.stop();
      if (tries > faults.length + 2) throwVerdict([{ of: 'progress', message: `${type}: ${outcome} ${message}` }], []);
    }
  }

  #countChange({ method, path, reply }: Exchange) {
    const [isOfServer, action] = /^\/servers(?:\/\d+(?:\/actions\/(\w+))?)?$/.exec(path) ?? [];
    const kind = action ?? { POST: 'create', DELETE: 'delete' }[method];
    if (isOfServer && kind && reply!.status < 300) this.#count('changes', kind);
  }

  #count(table: keyof Tally, kind: string) {
    const row = this.verdict.tally[table];
    row[kind] = (row[kind] ?? 0) + 1;
  }
}
