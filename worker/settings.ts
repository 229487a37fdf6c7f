// All that the worker is told. It is read once, so a mistake stops the worker before any run meets it.
import { z } from 'zod';
import { checked, secretVariable, variable } from '../client/settings/variables.ts';
import { TASK_QUEUE } from '../contract/names.ts';
import { positiveDuration } from '../contract/spec/values.ts';
import { passwordOf } from '../domain/bootstrap/join-token.ts';
import type { ClusterSettings } from './clusters.ts';
import { clusterFromEnv, clustersFromFile } from './settings/clusters.ts';
import { readTemporalSettings, type TemporalSettings } from './settings/temporal.ts';
import { listenAddress, type ListenAddress, webUrl } from './settings/values.ts';

const logLevel = z
  .string()
  .toLowerCase()
  .pipe(z.enum(['debug', 'info', 'warn', 'error']));
const requestTimeout = positiveDuration.pipe(z.number().max(3_600_000, 'longer than an hour'));

export type LogLevel = z.output<typeof logLevel>;

export interface Settings {
  clusters: ClusterSettings[];
  requestTimeoutMs: number;
  taskQueue: string;
  temporal: TemporalSettings;
  /** For health and metrics. */
  listen: ListenAddress | undefined;
  logLevel: LogLevel;
  webhookUrl: string | undefined;
  /** Temporal's Web UI, for links in notifications. */
  uiUrl: string | undefined;
}

export function readSettings(env: NodeJS.ProcessEnv, clustersFile = env.FLEETWRIGHT_CLUSTERS): Settings {
  return {
    clusters: clustersFile ? clustersFromFile(env, clustersFile) : [clusterFromEnv(env)],
    requestTimeoutMs: variable(env, 'FLEETWRIGHT_REQUEST_TIMEOUT', requestTimeout.default(20_000)),
    taskQueue: env.FLEETWRIGHT_TASK_QUEUE || TASK_QUEUE,
    temporal: readTemporalSettings(env),
    listen: checked(listenAddress.optional(), env.FLEETWRIGHT_LISTEN || undefined, '--listen or FLEETWRIGHT_LISTEN'),
    logLevel: variable(env, 'FLEETWRIGHT_LOG_LEVEL', logLevel.default('info')),
    webhookUrl: checked(webUrl.optional(), secretVariable(env, 'FLEETWRIGHT_WEBHOOK_URL'), 'FLEETWRIGHT_WEBHOOK_URL'),
    uiUrl: variable(env, 'FLEETWRIGHT_UI_URL', webUrl.optional()),
  };
}

/** The values that no log may show. */
export function secretsOf({ clusters, temporal, webhookUrl }: Settings): string[] {
  const ofClusters = clusters.flatMap(({ hcloudToken, agentToken, serverToken, s3Keys }) => [
    hcloudToken,
    s3Keys?.accessKey,
    s3Keys?.secretKey,
    agentToken,
    serverToken,
    serverToken && passwordOf(serverToken),
  ]);
  const apiKey = temporal.is === 'configured' ? temporal.connection.apiKey : undefined;
  return [...ofClusters, apiKey, webhookUrl].filter((value) => typeof value === 'string');
}
