// Scenes and looks that many tests share.
import { expect } from 'vitest';
import type { ConvergeReport } from '../../contract/results.ts';
import { isReady } from '../../sandbox/kube/objects.ts';
import type { Rig } from './rig.ts';
import { canSeed, seed } from './seed.ts';
import type { SpecOverrides } from './spec.ts';

export const CREATE = { api: 'hetzner', method: 'POST', path: '/servers' } as const;
export const DELETE = { api: 'hetzner', method: 'DELETE', path: /^\/servers\/\d+$/ } as const;
export const EVICT = { api: 'kube', method: 'POST', path: /\/eviction$/ } as const;
export const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** Converges, and gives the servers. For a test that is about that very run, or counts its requests. */
export async function convergeFleet(rig: Rig, overrides: SpecOverrides = {}) {
  await rig.converge(rig.spec(overrides));
  return rig.servers();
}

/** A converged cluster to start from, made without a run if it can be. Gives its servers. */
export async function fleet(rig: Rig, overrides: SpecOverrides = {}) {
  const spec = rig.spec(overrides);
  await (canSeed(rig, spec) ? seed(rig, spec) : rig.converge(spec));
  return rig.servers();
}

/** A stored spec whose pool has no hosts yet. */
export function emptyPool(rig: Rig, overrides: SpecOverrides = {}) {
  return fleet(rig, { ...overrides, pool: { ...overrides.pool, count: 0 } });
}

export const names = (rig: Rig, pool?: string) => rig.servers(pool).map(({ name }) => name);

/** The node of each of a workload's pods, and whether the pod is ready. */
export async function places(rig: Rig, app: string) {
  return (await rig.pods(app)).map((pod) => [pod.spec.nodeName, isReady(pod)]);
}

/** Exactly these servers and volumes are left, and no token or lock. */
export async function expectOnly(rig: Rig, servers: string[], volumes: string[] = []) {
  expect(await rig.inventory()).toEqual({
    servers: servers.toSorted(),
    volumes: volumes.toSorted(),
    tokens: [],
    leases: [],
  });
}

export async function isInService(rig: Rig, name: string) {
  const node = await rig.kube.get('Node', name);
  const isMarked = EXCLUDED in node!.metadata.labels! || 'fleetwright/cordon' in (node!.metadata.annotations ?? {});
  return !node!.spec?.unschedulable && !isMarked && rig.cloud.servers.find(name)?.status === 'running';
}

export async function notConverged(rig: Rig, input: Parameters<Rig['converge']>[1] = {}) {
  const { type, message, details } = await rig.failure('converge-cluster', input);
  expect(type, message).toBe('NotConverged');
  return { message, report: details[0] as ConvergeReport };
}

/** Every failure and hold in a report. */
export function obstacles({ plan, problems }: ConvergeReport) {
  return [...problems, ...plan.flatMap((step) => step.failure ?? step.held ?? [])].map(({ type }) => type);
}

export function hook(...command: string[]) {
  return { image: 'simulated', command };
}

export const REBOOT = { api: 'hetzner', method: 'POST', path: /\/actions\/reboot$/ } as const;
export const REBUILD = { api: 'hetzner', method: 'POST', path: /\/actions\/rebuild$/ } as const;

/** How many actions of this command Hetzner has accepted for each server, whatever became of the replies. */
export function actionCounts(rig: Rig, command: string) {
  const actions = [...rig.cloud.actions.byId.values()].filter((action) => action.command === command);
  return rig.servers().map(({ id }) => actions.filter(({ resources }) => resources[0].id === id).length);
}

export async function bootIdOf(rig: Rig, name: string) {
  return (await rig.kube.get('Node', name))!.status!.nodeInfo!.bootID;
}

/** The Nodes that pods are steered away from. */
export async function outdatedNodes(rig: Rig) {
  const nodes = await rig.kube.list('Node');
  return nodes
    .filter(({ spec }) => spec?.taints?.some(({ key }) => key === 'fleetwright/outdated'))
    .map(({ metadata }) => metadata.name);
}

export function addSnapshot(rig: Rig, id: number, version: string) {
  return rig.cloud.addImage({ id, type: 'snapshot', architecture: 'x86', labels: { os: 'k3s', version } });
}

export const snapshot = (version: string) => ({ selector: { os: 'k3s' }, version });
