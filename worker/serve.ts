// A worker's life, from its first connection to its clean stop.
import { fileURLToPath } from 'node:url';
import type { NativeConnection } from '@temporalio/worker';
import type { ServedClusters } from './clusters.ts';
import { type Probes, serveEndpoints } from './endpoints.ts';
import type { Log } from './log.ts';
import { Reports } from './reports/reports.ts';
import type { Settings } from './settings.ts';
import type { TemporalTarget } from './settings/temporal.ts';
import { answers, awaitTemporal, installRuntime } from './temporal.ts';
import { createWorker } from './worker.ts';

const BUNDLE = fileURLToPath(new URL('../workflow-bundle.js', import.meta.url));
const LAST_REPORTS_MS = 3000;

export interface Service {
  settings: Settings;
  clusters: ServedClusters;
  temporal: TemporalTarget;
  log: Log;
  /** Hands the steps under way back to Temporal, for the next worker. */
  stop: AbortSignal;
}

async function work(
  { settings, clusters, temporal, log, stop }: Service,
  connection: NativeConnection,
  reports: Reports,
  probes: Probes,
): Promise<void> {
  const { namespace } = temporal;
  const { taskQueue } = settings;
  const workflowBundle = { codePath: BUNDLE };
  const worker = await createWorker({
    connection,
    namespace,
    taskQueue,
    workflowBundle,
    clusters,
    reporter: reports.report,
  });
  probes.whyNotReady = async () => {
    if (worker.getState() !== 'RUNNING') return 'stopping';
    return (await answers(connection, namespace)) ? undefined : 'Temporal does not answer';
  };
  const running = worker.run();
  log.info({ address: temporal.connection.address, namespace, taskQueue }, 'The worker is running');
  const shutDown = (): void => void (worker.getState() === 'RUNNING' && worker.shutdown());
  if (stop.aborted) shutDown();
  stop.addEventListener('abort', shutDown);
  await running;
}

export async function serve(service: Service): Promise<void> {
  const { settings, clusters, temporal, log, stop } = service;
  const { webhookUrl: url, uiUrl, listen } = settings;
  const reports = new Reports({ clusters, log, webhook: url ? { url, uiUrl } : undefined });
  const probes: Probes = {
    registry: reports.metrics.registry,
    whyNotReady: () => Promise.resolve('waiting for Temporal'),
  };
  const endpoints = listen && (await serveEndpoints(listen, probes));
  const runtime = installRuntime(log);
  try {
    const connection = await awaitTemporal(temporal, log, stop);
    if (connection) await work(service, connection, reports, probes).finally(() => connection.close());
  } finally {
    endpoints?.close();
    await reports.close(LAST_REPORTS_MS);
    // It keeps the process alive, and ends by itself only after a connection has closed or failed.
    await runtime.shutdown();
  }
}
