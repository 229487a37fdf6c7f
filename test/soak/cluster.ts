// The cluster of a soak: its spec, its workloads, and what the two kinds of rig have in common.
import { CLUSTER, type KubeAccess } from '../../sandbox/index.ts';
import { MEMBERS, specFor } from '../cluster-life/scenes.ts';
import { asking } from '../harness/autoscaling.ts';
import type { EmptyProjectRig } from '../harness/empty-project.ts';
import { deployment, hetznerClaim, hook, type Rig, statefulSet } from '../harness/index.ts';
import type { Observer } from '../harness/observer.ts';
import { POOL_LABEL, type World } from '../harness/world.ts';
import type { HostRef } from './script.ts';

export type SoakRig = Rig | EmptyProjectRig;

export interface Cluster {
  world: World;
  observer: Observer;
  admin: KubeAccess;
}

/** Short, so that faults outlast them, and runs fail and park. */
const TIMEOUTS = { ready: '20s', stable: '0s', drain: '10s', gate: '10s', resume: '6s', keep: '10s', api: '3s' };
const POOL = {
  serverTypes: 'cx33',
  locations: 'fsn1',
  image: { selector: { os: 'k3s' }, version: '1' },
  repair: { after: '3s' },
  rollout: { backoff: '3s' },
};
export const VOLUMES = [
  { name: 'cache', size: 10, mount: '/cache', reclaimPolicy: 'Delete' as const },
  { name: 'data', size: 10, mount: '/data', reclaimPolicy: 'Retain' as const },
];
const pools = {
  web: { ...POOL, count: 2, volumes: VOLUMES, hooks: { preDrain: hook('true') } },
  batch: { ...POOL, autoscale: { min: 1, max: 2, idle: '3s' }, spread: true },
};

export function firstSpec(rig: SoakRig) {
  if ('spec' in rig) return rig.spec({ pools, timeouts: TIMEOUTS, limits: { hosts: 5, monthlyCost: 100 } });
  return specFor(rig, {
    k3s: { version: rig.k3sVersion, upgrade: 'in-place' },
    controlPlane: { ...MEMBERS, count: 3, repair: POOL.repair, rollout: POOL.rollout },
    pools,
    // Elections and restarts take seconds.
    timeouts: { ...TIMEOUTS, ready: '45s', gate: '20s', api: '15s' },
    limits: { hosts: 8, monthlyCost: 100 },
  });
}

export function uploadImage({ cloud }: SoakRig, version: string) {
  cloud.addImage({ type: 'snapshot', architecture: 'x86', labels: { os: 'k3s', version } });
}

export const WORKLOADS = {
  app: (replicas: number) => deployment({ name: 'app', replicas, budget: { maxUnavailable: 1 } }),
  // Two of its pods fit on a cx33, and one on a cx23.
  jobs: (replicas: number) =>
    deployment({ name: 'jobs', replicas, podSpec: asking('1500m', { nodeSelector: { [POOL_LABEL]: 'batch' } }) }),
  db: (replicas: number) => statefulSet({ name: 'db', replicas, claimTemplate: 'data' }),
};

/** Gives the volume of the database, which is not ours. */
export async function deployWorkloads({ cloud, kube }: World) {
  const volume = cloud.addVolume({ name: 'db', location: 'fsn1' });
  const claim = hetznerClaim({ name: 'data-db-0', labels: { app: 'db' }, volume, reclaimPolicy: 'Retain' });
  await kube.apply(claim, WORKLOADS.app(2), WORKLOADS.db(1));
  return volume;
}

export function serverAt(world: World, { pool, index }: HostRef) {
  const servers = world.servers(pool);
  return servers.at(index % servers.length);
}

export const CONFIRMED = { confirm: CLUSTER, data: 'discard' } as const;
