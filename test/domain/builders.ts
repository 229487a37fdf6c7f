// Plain values for the decision tables.
import type { RunFacts } from '../../contract/activities/converge.ts';
import { parseSpec, type Spec } from '../../contract/spec/spec.ts';
import { poolStateSchema } from '../../contract/stored/record.ts';
import { digestLabels, sshKeysLabel, templateOf } from '../../domain/host/drift.ts';
import { type Host, ownerLabels } from '../../domain/host/hosts.ts';
import { nodeChanges } from '../../domain/host/in-place.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { KubeObject, Node, PersistentVolume, Pod } from '../../domain/objects/kubernetes.ts';
import type { Observation, PlanInput } from '../../domain/plan/types.ts';

export const NOW = Date.parse('2026-06-03T12:00:00Z');
export const HOUR = 3_600_000;
export const VERSION = 'v1.34.3+k3s1';
export const identity = { cluster: 'prod', clusterUid: 'uid' };

export function specWith(pools: Record<string, object>, rest: object = {}): Spec {
  const defaults = { count: 1, serverTypes: 'cx33', locations: 'fsn1' };
  return parseSpec({
    apiVersion: 'fleetwright/v1',
    name: 'prod',
    k3s: { version: VERSION, server: 'https://10.0.0.2:6443' },
    hetzner: { network: 'prod' },
    pools: Object.fromEntries(Object.entries(pools).map(([name, pool]) => [name, { ...defaults, ...pool }])),
    ...rest,
  });
}

export const poolWith = (pool: object = {}) => specWith({ w: pool }).pools.w;

export function object(name: string, more: Partial<KubeObject> = {}): KubeObject {
  const nothing = { deleteAt: undefined, finalizers: [], labels: {}, annotations: {}, owners: [] };
  return {
    namespace: 'default',
    name,
    uid: `uid-${name}`,
    resourceVersion: '1',
    generation: 1,
    created: NOW - HOUR,
    ...nothing,
    ...more,
  };
}

export function node(name: string, more: Partial<Node> = {}): Node {
  return {
    ...object(name, { namespace: undefined }),
    providerId: 'hcloud://1',
    capacity: { cpu: 4000, pods: 110 },
    allocatable: { cpu: 4000, pods: 110 },
    addresses: [],
    podCidrs: [],
    unschedulable: false,
    taints: [],
    ready: { status: true, since: NOW - HOUR, message: '' },
    networkUnavailable: false,
    kubeletVersion: VERSION,
    bootId: 'first',
    heartbeat: true,
    ...more,
  };
}

export const NOT_READY = { ready: { status: false, since: NOW - HOUR, message: 'down' } };

export const ownedBy = (kind: string, name = 'owner') => ({
  owners: [{ kind, name, uid: `uid-${name}`, controller: true }],
});

export function pod(name: string, more: Partial<Pod> = {}): Pod {
  const running = { finished: false, ready: true, containersReady: true, longRunning: true, waiting: undefined };
  return {
    ...object(name, ownedBy('StatefulSet')),
    ...running,
    node: 'a',
    bypassedScheduler: false,
    hostPorts: [],
    images: [],
    failedPulls: [],
    terminationMessages: [],
    emptyDir: false,
    claims: [],
    ephemeralClaims: [],
    writableHostPaths: [],
    requests: {},
    podAffinity: [],
    podAntiAffinity: [],
    spread: [],
    schedulerName: 'default-scheduler',
    priority: 0,
    mayPreempt: true,
    unschedulable: false,
    affinity: [],
    tolerations: [],
    ...more,
  };
}

export function server(name: string, more: Partial<Server> = {}): Server {
  const network = { privateNets: [], publicIpv4: '192.0.2.1', publicIpv6: undefined, firewalls: [] };
  const id = [...name].reduce((sum, letter) => (sum * 131 + letter.charCodeAt(0)) % 1e12, 0);
  const kind = { type: 'cx33', architecture: 'x86' as const, location: 'fsn1', image: undefined };
  return {
    id,
    providerId: `hcloud://${more.id ?? id}`,
    name,
    status: 'running',
    created: NOW - HOUR,
    labels: {},
    ...kind,
    ...network,
    volumes: [],
    blockedAddresses: [],
    loadBalancers: [],
    placementGroup: undefined,
    protected: false,
    ...more,
  };
}

export interface HostOptions {
  pool?: string;
  server?: Partial<Server>;
  node?: Partial<Node> | null;
  joining?: boolean;
  replaces?: string;
  image?: number;
  is?: 'absent' | 'unknown';
}

/** A host just as `spec` would have made it, but for what `options` say. */
export function host(spec: Spec, name: string, options: HostOptions = {}): Host {
  const { pool: poolName = 'w', joining, replaces, image = 1 } = options;
  const pool = spec.pools[poolName];
  const labels = {
    ...pool.serverLabels,
    ...ownerLabels(identity, poolName),
    ...digestLabels(templateOf(spec, pool, {}), spec.k3s.version),
    ...sshKeysLabel(templateOf(spec, pool, {})),
    'fleetwright/image': `${image}`,
    'fleetwright/state': joining ? 'joining' : 'member',
    ...(replaces && { 'fleetwright/replaces': `${server(replaces).id}` }),
  };
  const made = server(name, { labels, type: pool.serverTypes[0], ...options.server });
  const changes = nodeChanges(node(name), { cluster: 'prod', poolName, pool, firewalls: [] }, 'member')!;
  const { labels: nodeLabels, annotations } = changes as unknown as Node;
  const joined = node(name, {
    providerId: `hcloud://${made.id}`,
    labels: nodeLabels,
    taints: pool.taints,
    ...options.node,
    annotations: { ...annotations, ...options.node?.annotations },
  });
  const lookups = {
    absent: { is: 'absent' },
    unknown: { is: 'unknown', problem: { type: 'ObservationFailed', message: 'timed out' } },
  } as const;
  return {
    name,
    pool: poolName,
    server: options.is ? lookups[options.is] : { is: 'present', value: made },
    node: options.node === null ? undefined : joined,
  };
}

export interface InputOptions {
  state?: object;
  observation?: Partial<Observation>;
  run?: Partial<RunFacts>;
}

export function planInput(spec: Spec, hosts: Host[], { state, observation, run }: InputOptions = {}): PlanInput {
  const pinned = poolStateSchema.parse({ pins: { x86: { id: 1, approved: true } }, ...state });
  const nothing = {
    locks: [],
    tokens: [],
    volumes: [],
    groups: [],
    firewalls: [],
    loads: new Map(),
    createsBlocked: new Map(),
    busy: new Map(),
  };
  return {
    spec,
    states: new Map(Object.keys(spec.pools).map((pool) => [pool, pinned])),
    observation: { identity, hosts, ...nothing, ...observation },
    run: { startedAt: NOW, brakes: 'on', failed: [], proven: [], ...run },
    now: NOW,
  };
}

/** A Bound volume of the claim `default/NAME`, by default a directory that any node would mount. */
export function volume(name: string, more: Partial<PersistentVolume> = {}): PersistentVolume {
  return {
    ...object(`pv-${name}`, { namespace: undefined }),
    reclaimPolicy: 'Delete',
    phase: 'Bound',
    claim: { namespace: 'default', name, uid: `uid-${name}` },
    affinity: [],
    source: { is: 'host', path: `/mnt/${name}` },
    ...more,
  };
}
