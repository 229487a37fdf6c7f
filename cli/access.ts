// Direct access to both APIs, with the credentials that a worker would have here.
import { type Apis, openApis } from '../activities/runtime/context.ts';
import { didYouMean } from '../contract/text/near-match.ts';
import type { Discovery } from '../domain/adoption/discovery.ts';
import { openClusters, openConnection } from '../worker/clusters.ts';
import { readSettings } from '../worker/settings.ts';
import { usageError } from './errors.ts';

export interface Access extends Apis {
  /** Known only if a clusters file gives it. */
  name: string | undefined;
  serverToken: string | undefined;
}

/** `wanted` chooses among the clusters of `FLEETWRIGHT_CLUSTERS`. */
export function openAccess(wanted = process.env.FLEETWRIGHT_CLUSTER || undefined): Access {
  const { clusters, requestTimeoutMs } = readSettings(process.env);
  const [settings, ...others] = clusters.filter(({ name = wanted }) => name === (wanted ?? name));
  if (!settings || others.length > 0) {
    const names = clusters.flatMap(({ name }) => name ?? []);
    const advice = wanted
      ? `, and not ${wanted}.${didYouMean(wanted, names)}`
      : '. Choose one with FLEETWRIGHT_CLUSTER.';
    throw usageError(`The clusters file lists ${names.join(', ')}${advice}`);
  }
  const base = openConnection(settings, requestTimeoutMs);
  // With no kubeconfig and no name, the one cluster that was created here is meant.
  const created = base.kube.transport.server ? [] : (base.creation?.store.clusters() ?? []);
  const name = settings.name ?? wanted ?? (created.length === 1 ? created[0] : undefined);
  const connection = name ? openClusters({ clusters: [settings], requestTimeoutMs }).connect(name) : base;
  return { name: settings.name, serverToken: connection.serverToken, ...openApis(connection) };
}

export async function discover({ provider, kube, store }: Apis): Promise<Discovery> {
  const [clusterUid, stored, nodes, servers, networks, firewalls] = await Promise.all([
    kube.clusterUid(),
    store.readRecord(),
    kube.nodes(),
    provider.servers.list(),
    provider.project.networks(),
    provider.project.firewalls(),
  ]);
  return { clusterUid, record: stored?.record, nodes, servers, networks, firewalls };
}
