// The clusters that a worker serves, and its connections to them.

import { KubeConfig } from '@kubernetes/client-node';
import type { Clusters, Connection, Creation } from '../activities/runtime/context.ts';
import { Failure } from '../contract/failures.ts';
import type { Credentials } from '../contract/stored/credentials.ts';
import { didYouMean } from '../contract/text/near-match.ts';
import type { WorkerSecrets } from '../domain/cluster/add-ons.ts';
import { apiAddresses, apiUrl, kubeconfigOf } from '../domain/cluster/kubeconfig.ts';
import { controlPlaneSelector } from '../domain/host/hosts.ts';
import { Endpoints } from '../kubernetes/endpoints.ts';
import { KubeConnection } from '../kubernetes/kube.ts';
import { HetznerConnection } from '../providers/hetzner/hetzner.ts';
import { CredentialStore } from '../state/credentials.ts';
import { loadKubeconfig } from './kubeconfig.ts';

export interface ClusterSettings {
  /** Undefined serves whichever cluster the kubeconfig's record names. */
  name: string | undefined;
  hcloudToken: string;
  hcloudEndpoint: string;
  hcloudPollMs?: number;
  /** A file, or else the usual places: `KUBECONFIG`, the home folder, the pod's service account. */
  kubeconfig: string | undefined;
  context?: string | undefined;
  agentToken?: string | undefined;
  serverToken?: string | undefined;
  secretFiles?: { path: string; content: string }[];
  /** Has the keys of the clusters that the worker has created. Those are served whatever the kubeconfig says. */
  dataDir?: string | undefined;
  addressUrl?: string | undefined;
  s3Keys?: WorkerSecrets['s3Keys'];
}

export interface ServedClusters extends Clusters {
  readonly all: readonly { name: string | undefined; connection: Connection }[];
  find(cluster: string): Connection | undefined;
}

export function openConnection(settings: ClusterSettings, requestTimeoutMs: number): Connection {
  const { dataDir, addressUrl, hcloudToken, s3Keys } = settings;
  return {
    provider: new HetznerConnection({
      token: settings.hcloudToken,
      endpoint: settings.hcloudEndpoint,
      pollMs: settings.hcloudPollMs,
      requestTimeoutMs,
    }),
    kube: new KubeConnection(loadKubeconfig(settings), requestTimeoutMs),
    requestTimeoutMs,
    agentToken: settings.agentToken,
    serverToken: settings.serverToken,
    secretFiles: settings.secretFiles ?? [],
    creation:
      dataDir && addressUrl ? { store: new CredentialStore(dataDir), addressUrl, hcloudToken, s3Keys } : undefined,
  };
}

/** It shares the provider's connection, and so its rate limit. */
function connectionToCreated(base: Connection, creation: Creation, name: string, credentials: Credentials): Connection {
  const config = new KubeConfig();
  config.loadFromString(JSON.stringify(kubeconfigOf(name, apiUrl(name), credentials)));
  const endpoints = new Endpoints(async () => {
    const servers = await base.provider.open().servers.withLabels(controlPlaneSelector(name));
    return apiAddresses(servers).map(apiUrl);
  });
  return {
    ...base,
    kube: new KubeConnection(config, base.requestTimeoutMs, endpoints),
    agentToken: undefined,
    serverToken: credentials.serverToken,
    creation: { ...creation, credentials },
    lastTimeouts: undefined,
  };
}

export function openClusters({
  clusters,
  requestTimeoutMs,
}: {
  clusters: readonly ClusterSettings[];
  requestTimeoutMs: number;
}): ServedClusters {
  const all = clusters.map((settings) => ({
    name: settings.name,
    connection: openConnection(settings, requestTimeoutMs),
  }));
  const created = new Map<string, Connection>();

  /** The file is read each time, so a running worker serves a cluster from the moment that it has keys. */
  function ifCreated(base: Connection, cluster: string): Connection | undefined {
    const credentials = base.creation?.store.read(cluster);
    if (!base.creation || !credentials) return undefined;
    const key = `${cluster}/${credentials.id}`;
    const connection = created.get(key) ?? connectionToCreated(base, base.creation, cluster, credentials);
    created.set(key, connection);
    return connection;
  }

  const names = all.flatMap(({ name }) => name ?? []);
  function find(cluster: string): Connection | undefined {
    const served = all.find(({ name = cluster }) => name === cluster);
    return served && (ifCreated(served.connection, cluster) ?? served.connection);
  }

  return {
    all,
    find,
    connect(cluster) {
      const connection = find(cluster);
      if (connection) return connection;
      throw new Failure(
        'WrongCluster',
        `This worker serves ${names.join(', ')}, and not ${cluster}.${didYouMean(cluster, names)}`,
      );
    },
  };
}
