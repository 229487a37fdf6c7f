// The only place where the harness meets the worker's code. The rig imports it when a test first needs a worker.
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { openClusters } from '../../worker/clusters.ts';
import { createWorker } from '../../worker/worker.ts';
import { WORKFLOW_BUNDLE } from './paths.ts';
import { build } from './suite-client.ts';

export interface WorkerOverrides {
  /** Laid over the settings of its one cluster. */
  cluster?: object;
  requestTimeoutMs?: number;
  /** Laid over the options of `createWorker`, such as `reporter`. */
  options?: object;
}

let currentLog: string[] = [];

Runtime.install({
  shutdownSignals: [],
  logger: new DefaultLogger('INFO', ({ level, message, meta }) => {
    currentLog.push(`${level} ${message} ${JSON.stringify(meta, (_, value) => describe(value)) ?? ''}`);
  }),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
});

function describe(value: unknown) {
  if (value instanceof Error) return { ...value, stack: value.stack, cause: value.cause };
  return typeof value === 'bigint' ? `${value}` : value;
}

/** `env` is what a spawned worker would get. */
type Env = Record<string, string>;

function clustersOf(env: Env, overrides: WorkerOverrides) {
  const cluster = {
    name: undefined,
    hcloudToken: env.HCLOUD_TOKEN,
    hcloudEndpoint: env.HCLOUD_ENDPOINT,
    // The simulator's actions take 50 ms, where Hetzner's take seconds.
    hcloudPollMs: 100,
    kubeconfig: env.KUBECONFIG,
    ...(env.FLEETWRIGHT_SERVER_TOKEN && { serverToken: env.FLEETWRIGHT_SERVER_TOKEN }),
    ...{ dataDir: env.FLEETWRIGHT_DATA_DIR, addressUrl: env.FLEETWRIGHT_ADDRESS_URL },
    ...overrides.cluster,
  };
  return openClusters({ clusters: [cluster], requestTimeoutMs: overrides.requestTimeoutMs ?? 3000 });
}

export async function startInProcessWorker(env: Env, log: string[], overrides: WorkerOverrides) {
  currentLog = log;
  await build();
  let clusters = clustersOf(env, overrides);
  const taskQueue = env.FLEETWRIGHT_TASK_QUEUE;
  const connection = await NativeConnection.connect({ address: env.TEMPORAL_ADDRESS });
  const worker = await createWorker({
    connection,
    namespace: env.TEMPORAL_NAMESPACE,
    taskQueue,
    workflowBundle: { codePath: WORKFLOW_BUNDLE },
    clusters: { connect: (name) => clusters.connect(name) },
    ...overrides.options,
  });
  const ended = worker.run().finally(() => connection.close());
  return {
    taskQueue,
    /** Drops what it has cached of the two APIs, as a restart would. */
    forget: () => void (clusters = clustersOf(env, overrides)),
    /** Points it at the world of another test. */
    serve(next: Env, nextLog: string[]) {
      [env, currentLog] = [next, nextLog];
      this.forget();
    },
    isIdle: () => worker.getStatus().numInFlightActivities === 0,
    async stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await ended;
    },
  };
}

export type InProcessWorker = Awaited<ReturnType<typeof startInProcessWorker>>;
