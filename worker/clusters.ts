// The clusters that a worker serves, and its connections to them.
import type { Clusters, Connection } from '../activities/runtime/context.ts';
import { Failure } from '../contract/failures.ts';
import { didYouMean } from '../contract/text/near-match.ts';
import { KubeConnection } from '../kubernetes/kube.ts';
import { HetznerConnection } from '../providers/hetzner/hetzner.ts';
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
}

export interface ServedClusters extends Clusters {
  readonly all: readonly { name: string | undefined; connection: Connection }[];
}

export function openConnection(settings: ClusterSettings, requestTimeoutMs: number): Connection {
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
  const names = all.flatMap(({ name }) => name ?? []);
  return {
    all,
    connect(cluster) {
      const served = all.find(({ name = cluster }) => name === cluster);
      if (served) return served.connection;
      throw new Failure(
        'WrongCluster',
        `This worker serves ${names.join(', ')}, and not ${cluster}.${didYouMean(cluster, names)}`,
      );
    },
  };
}
