// A soak's script, which is plain data, and its generator.
import fc from 'fast-check';
import type { WorkflowType } from '../../contract/names.ts';
import type { Behaviour } from '../../sandbox/index.ts';
import type { Api, Effect } from '../harness/fault-rules.ts';

/** Counted from the pool's oldest server when the step is played, modulo their number. So any part of a script can run. */
export interface HostRef {
  pool: string;
  index: number;
}

export type Action =
  | { do: 'run'; type: WorkflowType; host?: HostRef; input: object }
  /** Lays `edit` over a pool in the operator's file, and converges on that. An edit that is a `typo` is then taken back. */
  | { do: 'apply'; pool: string; edit: object; typo?: true }
  | { do: 'upgrade' }
  /** To an open run, counted like a host. */
  | { do: 'resume' | 'abort' | 'pause' | 'cancel'; run: number }
  | { do: 'upload-image'; version: string }
  | { do: 'scale-workload'; name: 'db' | 'jobs'; replicas: number }
  | { do: 'start-autoscaler' | 'stop-autoscaler' | 'await-runs' };

/** One with `nth` waits for that request of the worker, so it strikes in the middle of a run. */
export type Fault =
  | { do: 'api-error'; api: Api; effect: Effect; nth: number; forMs: number; path?: string }
  | { do: 'lose-reply'; api: Api; nth: number }
  | { do: 'kill-worker' | 'terminate' | 'terminate-autoscaler' | 'lose-database'; nth: number }
  | { do: 'freeze-worker'; nth: number; forMs: number }
  /** Without `forMs`, it does not come back by itself. */
  | { do: 'break-machine'; host: HostRef; behaviour: Behaviour; forMs?: number }
  | { do: 'break-next-machine'; behaviour: Behaviour }
  | { do: 'power-off' | 'delete-server'; host: HostRef };

export type Step = ({ action: Action } | { fault: Fault }) & { afterMs?: number };

export interface Script {
  seed?: number;
  /** With this, the cluster is created with three etcd members, and in the end destroyed, each under these faults. */
  life?: { create: Fault[]; destroy: Fault[] };
  steps: Step[];
}

const { constantFrom: oneOf, record } = fc;
const between = (min: number, max: number) => fc.integer({ min, max });
const sometimes = oneOf(false, false, false, true);
const weighted = <T>(...choices: [number, fc.Arbitrary<unknown>][]) =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary }))) as fc.Arbitrary<T>;
const step = (kind: string, fields: object = {}) => record({ do: fc.constant(kind), ...fields });

const pool = oneOf('web', 'web', 'batch');
const hostIn = (pools: fc.Arbitrary<string>) => record({ pool: pools, index: between(0, 3) });
const [worker, member] = [hostIn(pool), hostIn(oneOf('control-plane'))];
const version = oneOf('1', '2');

function run(type: WorkflowType, input: object = {}, host?: fc.Arbitrary<HostRef>) {
  const dryRun = oneOf(false, false, false, false, false, true);
  return step('run', { type: fc.constant(type), ...(host && { host }), input: record({ ...input, dryRun }) });
}

const edit = fc.oneof(
  record({ serverTypes: oneOf('cx23', 'cx33') }),
  record({ image: record({ selector: fc.constant({ os: 'k3s' }), version }) }),
  record({ labels: record({ tier: oneOf('a', 'b') }) }),
  record({ rollout: oneOf({ strategy: 'rebuild' }, { ahead: 1 }, { concurrency: 2 }, { soak: '1s' }) }),
);
const autoscale = record({ min: between(0, 1), max: between(1, 3), idle: oneOf('3s') });
const typo = oneOf({ count: 30 }, { serverTypes: 'ccx63' });

const ON_WORKERS: [number, fc.Arbitrary<unknown>][] = [
  [5, run('add-node', { pool })],
  [5, run('roll-worker', { force: sometimes }, worker)],
  [4, run('delete-host', { force: sometimes, keepCount: sometimes }, worker)],
  [2, run('delete-host', { statefulSet: fc.constant({ namespace: 'default', name: 'db' }), data: oneOf('discard') })],
  [4, run('reboot-host', {}, worker)],
  [4, run('rebuild-host', {}, worker)],
  [2, run('trial-host', { pool })],
  [5, run('converge-cluster', { approve: fc.boolean() })],
  [1, run('converge-cluster', { refreshImages: fc.constant(true) })],
  [1, run('converge-cluster', { undo: fc.constant({}) })],
  [2, run('converge-cluster', { scale: record({ pool, count: between(1, 3) }) })],
  [1, run('converge-cluster', { restart: record({ pool, by: oneOf('replace', 'rebuild', 'reboot') }) })],
  [2, run('pause-rollout', { for: oneOf('5s', '20s') })],
  [2, run('pause-rollout', { pool })],
  [2, run('resume-rollout')],
  [4, run('resume-rollout', { pool })],
  [3, run('hold-host', { for: oneOf('5s', '20s') }, worker)],
  [1, run('hold-host', {}, worker)],
  [4, run('release-host', {}, worker)],
  [6, step('apply', { pool, edit })],
  [2, step('apply', { pool: oneOf('web'), edit: record({ count: between(1, 3) }) })],
  [2, step('apply', { pool: oneOf('batch'), edit: record({ autoscale }) })],
  [2, step('apply', { pool, edit: typo, typo: fc.constant(true) })],
  [10, record({ do: oneOf('resume', 'abort', 'pause', 'cancel'), run: between(0, 3) })],
  [3, step('upload-image', { version })],
  [2, step('scale-workload', { name: oneOf('db'), replicas: oneOf(1) })],
  [8, step('scale-workload', { name: oneOf('jobs'), replicas: oneOf(0, 0, 1, 1, 3, 8) })],
  [1, step('run', { type: oneOf('autoscale-cluster'), input: record({ dryRun: oneOf(true) }) })],
  [1, step('stop-autoscaler')],
  [2, step('start-autoscaler')],
  [3, step('await-runs')],
];

const ON_MEMBERS: typeof ON_WORKERS = [
  [5, run('roll-control-plane', { force: sometimes }, member)],
  [3, run('reboot-host', {}, member)],
  [2, run('rebuild-host', {}, member)],
  [3, step('upgrade')],
];

const api = oneOf('hetzner', 'kube');
const nth = between(1, 25);
const effect = oneOf<Effect>(429, 500, 503, 'hang', 'reset', 'refuse', 'html-404');

const OF_RUNS: typeof ON_WORKERS = [
  [8, step('api-error', { api, effect, nth: between(1, 10), forMs: oneOf(100, 100, 500, 1000, 1000, 4000) })],
  [6, step('lose-reply', { api, nth: between(1, 4) })],
  [2, step('kill-worker', { nth })],
  [5, step('terminate', { nth })],
];

function faults(host: fc.Arbitrary<HostRef>) {
  return weighted<Fault>(
    ...OF_RUNS,
    [2, step('freeze-worker', { nth, forMs: oneOf(4000, 14_000) })],
    [2, step('terminate-autoscaler', { nth })],
    [1, step('lose-database', { nth })],
    [2, step('break-machine', { host, behaviour: oneOf('hung', 'not-ready'), forMs: oneOf(3000, 15_000) })],
    [1, step('break-machine', { host, behaviour: oneOf('hung') })],
    [1, step('power-off', { host })],
    [2, step('break-next-machine', { behaviour: oneOf('never-join', 'not-ready') })],
    [2, step('delete-server', { host })],
  );
}

/**
 * Every fifth seed has a cluster's whole life, and a third of the actions, as each takes three times as long.
 * A longer script of the same seed begins with the shorter one.
 */
export function generate(seed: number, actions: number): Script {
  const hasLife = seed % 5 === 0;
  const sample = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number) =>
    fc.sample(arbitrary, { seed, numRuns, unbiased: true });
  const afterMs = oneOf(0, 0, 200, 1000);
  const candidates = weighted<Step>(
    [4, record({ action: weighted(...ON_WORKERS, ...(hasLife ? ON_MEMBERS : [])), afterMs })],
    [1, record({ fault: faults(hasLife ? fc.oneof(worker, member) : worker), afterMs })],
  );
  let left = hasLife ? Math.ceil(actions / 3) : actions;
  const steps = sample(candidates, 3 * actions + 10).filter((each) => left > 0 && (left -= Number(counts(each))) >= 0);
  const [create, destroy] = sample(fc.array(weighted<Fault>(...OF_RUNS), { minLength: 2, maxLength: 2 }), 2);
  return JSON.parse(JSON.stringify({ seed, ...(hasLife && { life: { create, destroy } }), steps }));
}

/** Whether a step counts as an action. */
export function counts(each: Step) {
  return 'action' in each && each.action.do !== 'await-runs';
}

/** JSON with a step on each line. */
export function print({ steps, ...rest }: Script) {
  const lines = steps.map((each) => `  ${JSON.stringify(each)}`).join(',\n');
  return JSON.stringify({ ...rest, steps: [] }).replace(/\[\]\}$/, () => `[\n${lines}\n]}`);
}
