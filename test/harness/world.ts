import type { Cloud, Server } from '../../sandbox/hetzner/index.ts';
import type { K3sServers } from '../../sandbox/k3s-server/servers.ts';
import { isReady, type Node } from '../../sandbox/kube/objects.ts';
import type { Resources } from '../../sandbox/kube/resources.ts';

// Spelled out here and not imported, so that the checks share no mistake with the product.
export const CLUSTER_LABEL = 'fleetwright/cluster';
export const POOL_LABEL = 'fleetwright/pool';
export const HOST_LABEL = 'fleetwright/host';
export const STATE_LABEL = 'fleetwright/state';
export const REPLACES_LABEL = 'fleetwright/replaces';
export const CONTROL_PLANE_POOL = 'control-plane';

interface StoredPool {
  count?: number;
  autoscale?: { min?: number; max: number };
}

export interface StoredRecord {
  spec?: { pools: Record<string, StoredPool>; controlPlane?: StoredPool };
  pools?: Record<
    string,
    {
      pins?: Record<string, { id: number } | undefined>;
      added?: string[];
      removed?: string[];
      autoscaling?: { count: number };
    }
  >;
}

/** Zero for a pool that has left the spec, and undefined with no spec. */
export function desiredCount(record: StoredRecord | undefined, pool: string) {
  const { added = [], removed = [], autoscaling } = record?.pools?.[pool] ?? {};
  const wanted = (pool === CONTROL_PLANE_POOL && record?.spec?.controlPlane) || record?.spec?.pools?.[pool];
  const { min = 0, max = Infinity } = wanted?.autoscale ?? {};
  const count = Number(autoscaling?.count ?? wanted?.count ?? 0) + added.length - removed.length;
  return record?.spec && Math.max(min, Math.min(max, count));
}

export function isOurs(labels: Record<string, string> | undefined) {
  return labels?.[CLUSTER_LABEL] !== undefined;
}

/** What is true in the two APIs, read past the proxy, the simulator's faults and its rate limit. */
export class World {
  constructor(
    readonly cloud: Cloud,
    readonly kube: Resources,
    /** Only with embedded etcd. */
    readonly etcd?: Pick<K3sServers, 'members'>,
  ) {}

  /** Ours, oldest first. */
  servers(pool?: string) {
    return this.cloud.servers
      .all()
      .filter(({ labels }) => isOurs(labels) && (pool === undefined || labels[POOL_LABEL] === pool));
  }

  /** Those that have passed the readiness gate. A host and its replacement are both among them. */
  members(pool: string) {
    return this.servers(pool).filter(({ labels }) => labels[STATE_LABEL] !== 'joining');
  }

  replacementsOf(serverId: number | string) {
    return this.cloud.servers
      .all()
      .filter(({ labels, status }) => labels[REPLACES_LABEL] === `${serverId}` && status !== 'deleting');
  }

  serverOf({ metadata, spec }: Node) {
    const id = /^hcloud:\/\/(\d+)$/.exec(spec?.providerID ?? '')?.[1];
    return id === undefined ? this.cloud.servers.find(metadata.name) : this.cloud.servers.get(Number(id));
  }

  async nodeOf(server: Server) {
    return (await this.kube.list('Node')).find((node) => this.serverOf(node) === server);
  }

  /** Running, Ready, and with a heartbeat less than `staleAfter` of its Lease's duration old. */
  async isLive(server: Server, staleAfter = 0.5) {
    const node = server.status === 'running' ? await this.nodeOf(server) : undefined;
    if (!node || !isReady(node)) return false;
    const lease = (await this.kube.get('Lease', `kube-node-lease/${node.metadata.name}`))?.spec;
    return !!lease && Date.now() - Date.parse(lease.renewTime!) < lease.leaseDurationSeconds! * 1000 * staleAfter;
  }

  /** What the host's lock says that it is locked for. */
  async operationOn(name: string): Promise<string | undefined> {
    const lease = await this.kube.get('Lease', `kube-system/fleetwright-host-${name.toLowerCase()}`);
    return JSON.parse(lease?.metadata.annotations?.['fleetwright/brief'] ?? '{}').operation;
  }

  async record() {
    return recordIn(await this.kube.get('ConfigMap', 'kube-system/fleetwright'));
  }

  tokens() {
    return this.kube.list('Secret', { namespace: 'kube-system', fieldSelector: 'type=bootstrap.kubernetes.io/token' });
  }

  /** The sorted names of all that the worker has made and that still exists. */
  async inventory() {
    const [tokens, leases] = await Promise.all([this.tokens(), this.kube.list('Lease', { namespace: 'kube-system' })]);
    const names = (items: { name: string }[]) => items.map(({ name }) => name).sort();
    return {
      servers: names(this.servers()),
      volumes: names(this.cloud.volumes.all().filter(({ labels }) => isOurs(labels))),
      tokens: names(tokens.map(({ metadata }) => metadata)),
      leases: names(leases.map(({ metadata }) => metadata)).filter((name) => name.startsWith('fleetwright-')),
    };
  }
}

export function recordIn(configMap: unknown): StoredRecord | undefined {
  try {
    return JSON.parse((configMap as { data: Record<string, string> }).data['record.json']);
  } catch {
    return undefined;
  }
}

export function lockIn(lease: unknown): { subject: string; journal?: { stage: string } } | undefined {
  const { metadata } = (lease ?? {}) as { metadata?: { annotations?: Record<string, string> } };
  return JSON.parse(metadata?.annotations?.['fleetwright/lock'] ?? 'null') ?? undefined;
}
