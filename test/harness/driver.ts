// The part of a rig that needs no cluster: Temporal, workers, runs and the command line.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { stringify } from 'yaml';
import type { Input } from '../../contract/inputs.ts';
import type { WorkflowType } from '../../contract/names.ts';
import type { Results } from '../../contract/results.ts';
import { CLUSTER, startTemporal, type TemporalOptions } from '../../sandbox/index.ts';
import { tolerate } from '../../sandbox/kube/api.ts';
import { type CliOptions, runCli, spawnCliWorker, startCli } from './cli.ts';
import type { InProcessWorker, WorkerOverrides } from './in-process-worker.ts';
import type { FaultProxy } from './proxy.ts';
import { failureOf, type Run, startRun, statusWhen } from './runs.ts';
import { leaveSpareWorker, takeSpareWorker } from './spare-worker.ts';
import type { Cleanup } from './stage.ts';
import type { Plane } from './suite.ts';
import { endEverything, SEARCH_ATTRIBUTE_TYPES } from './temporal.ts';
import { until } from './until.ts';

/** `cluster` defaults to the sandbox's. */
type RigInput<T extends WorkflowType> = Omit<Input<T>, 'cluster'> & { cluster?: string };

export interface DriverOptions {
  plane: Pick<Plane, 'tools' | 'temporal'>;
  dir: string;
  env: Record<string, string>;
  proxy: FaultProxy;
  cleanup: Cleanup;
  checkResult(type: string, input: object, result: unknown): Promise<void>;
  beforeRun?(type: string, input: object): void;
  beforeCommand?(args: string[]): void;
}

export function createDriver(stage: DriverOptions, firstWorkerIs: 'shared' | 'own') {
  const { plane, dir, env, cleanup } = stage;
  const workerLog: string[] = [];
  const workers: { stop(): Promise<void> }[] = [];
  const runIds: string[] = [];
  let client = connect();
  let firstWorker: Promise<unknown> | undefined;
  let usualWorker: InProcessWorker | undefined;
  let spawned = 0;
  const controllers: Promise<void>[] = [];
  let isEnding = false;

  function connect() {
    const connection = Connection.lazy({ address: env.TEMPORAL_ADDRESS });
    cleanup.add(() => connection.close());
    return new Client({ connection, namespace: env.TEMPORAL_NAMESPACE, identity: 'tester' });
  }

  /** A test that has not taken charge of the workers gets one when it first needs it. */
  const ensureWorker = () => (firstWorker ??= addUsualWorker());
  const takeChargeOfWorkers = () => (firstWorker ??= Promise.resolve());

  const setEnv = (change: Record<string, string>) => [env, process.env].forEach((each) => Object.assign(each, change));
  const hasOwnTemporal = () => env.TEMPORAL_ADDRESS !== plane.temporal.address;
  const sharesWorker = () => firstWorkerIs === 'shared' && !hasOwnTemporal();

  async function addUsualWorker() {
    const spare = sharesWorker() ? takeSpareWorker() : undefined;
    if (!spare) return void (usualWorker = await rig.addWorker());
    setEnv({ FLEETWRIGHT_TASK_QUEUE: spare.taskQueue });
    spare.serve(env, workerLog);
    workers.push((usualWorker = spare));
  }

  const rig = {
    /** A scratch folder, and the CLI's working directory. */
    dir,
    /** What the worker and the CLI get: the worker's rights, through the proxy. */
    env,
    /** It may change when the test first needs a worker, and earlier tests may have used it. */
    get taskQueue() {
      return env.FLEETWRIGHT_TASK_QUEUE;
    },
    startedAt: new Date(),
    proxy: stage.proxy,
    /** The lines that in-process workers have logged. */
    workerLog,
    get client() {
      return client;
    },

    until,
    phase: statusWhen,

    async start<T extends WorkflowType>(type: T, given: RigInput<T>, options: { workflowId?: string } = {}) {
      await ensureWorker();
      const input = { cluster: CLUSTER, ...given };
      const check = (result: Results[T]) => stage.checkResult(type, input, result);
      stage.beforeRun?.(type, input);
      const run = await startRun(client, { type, input, taskQueue: rig.taskQueue, ...options }, check);
      runIds.push(run.workflowId);
      return run;
    },

    async run<T extends WorkflowType>(type: T, input: RigInput<T>): Promise<Results[T]> {
      return (await rig.start(type, input)).result();
    },

    /** Takes a run that was started, or what `start` takes. */
    async failure<T extends WorkflowType>(run: Run | T, input?: RigInput<T>) {
      return failureOf(typeof run === 'string' ? await rig.start(run, input!) : run);
    },

    /** Without a spec, converges on the stored one. */
    converge(spec?: object, input: RigInput<'converge-cluster'> = {}): Promise<Results['converge-cluster']> {
      return rig.run('converge-cluster', { spec: spec as Record<string, unknown>, ...input });
    },

    /** Plays another controller: calls `reconcile` again and again until the test ends. An error fails the test. */
    runController(reconcile: () => Promise<unknown>) {
      const loop = async () => {
        // An object may go, or change, between a read and a write.
        for (; !isEnding; await sleep(300)) await reconcile().catch(tolerate(404, 409));
      };
      controllers.push(loop().catch((error) => void stage.proxy.errors.push(error)));
    },

    async addWorker(overrides: WorkerOverrides = {}) {
      takeChargeOfWorkers();
      const { startInProcessWorker } = await import('./in-process-worker.ts');
      const worker = await startInProcessWorker(env, workerLog, overrides);
      workers.push(worker);
      return worker;
    },

    /** Stops the in-process workers. None starts by itself afterwards. */
    async stopWorkers() {
      await takeChargeOfWorkers().catch(() => {});
      await Promise.all(workers.splice(0).map((worker) => worker.stop()));
    },

    /** The built worker as a process, for tests that kill it. Resolves once it polls. */
    async spawnWorker({ args = [], env: more }: { args?: string[] } & Pick<CliOptions, 'env'> = {}) {
      takeChargeOfWorkers();
      const worker = await spawnCliWorker(args, { ...env, ...more }, join(dir, `worker-${++spawned}.log`));
      cleanup.add(() => worker.kill());
      workers.push({ stop: () => worker.kill() });
      await worker.waitUntil(async () => {
        const request = { namespace: env.TEMPORAL_NAMESPACE, taskQueue: { name: rig.taskQueue } };
        const { pollers } = await client.workflowService.describeTaskQueue(request);
        return pollers.some(({ identity }) => identity?.includes(`${worker.pid}@`));
      });
      return worker;
    },

    /** Starts the built CLI. `worker: false` is for commands that need none. */
    async startCli(args: string[], { worker = true, ...options }: CliOptions & { worker?: boolean } = {}) {
      if (worker) await ensureWorker();
      stage.beforeCommand?.(args);
      const command = await startCli(args, dir, { ...options, env: { ...env, ...options.env } });
      cleanup.add(() => command.kill());
      return command;
    },

    async cli(args: string[], { worker = true, ...options }: CliOptions & { worker?: boolean } = {}) {
      if (worker) await ensureWorker();
      stage.beforeCommand?.(args);
      return runCli(args, dir, { ...options, env: { ...env, ...options.env } });
    },

    /** Writes a file into `dir`, as YAML unless it is text, and returns its path. */
    async file(content: object | string, name = 'cluster.yaml') {
      await writeFile(join(dir, name), typeof content === 'string' ? content : stringify(content));
      return join(dir, name);
    },

    /** Moves the test to a Temporal of its own, to kill and restart. Call it before anything starts a worker. */
    async ownTemporal(options: Partial<TemporalOptions> = {}) {
      const defaults = { ui: false, dbFile: join(dir, 'temporal.db'), searchAttributes: SEARCH_ATTRIBUTE_TYPES };
      const temporal = await startTemporal({ tools: plane.tools, dir, ...defaults, ...options });
      cleanup.add(() => temporal.kill());
      setEnv({ TEMPORAL_ADDRESS: temporal.address, TEMPORAL_NAMESPACE: temporal.namespace });
      client = connect();
      return temporal;
    },

    /** For the fixture: ends the runs and the workers, so that the world holds still for the last checks. */
    async quiesce() {
      isEnding = true;
      await Promise.all(controllers);
      if (!hasOwnTemporal()) await endEverything(client, runIds);
      stage.proxy.liftAll();
      if (usualWorker && workers.includes(usualWorker) && sharesWorker()) {
        workers.splice(workers.indexOf(usualWorker), 1);
        await leaveSpareWorker(usualWorker);
      }
      await rig.stopWorkers();
    },
  };
  return rig;
}
