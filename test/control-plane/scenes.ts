// A managed control plane to start from, and what has to be true of one afterwards.

import { expect } from 'vitest';
import { isReady } from '../../sandbox/kube/objects.ts';
import type { ControlPlaneRig } from '../harness/control-plane.ts';
import type { SpecOverrides } from '../harness/spec.ts';

/** Elections and restarts take seconds, also on a busy machine. */
const TIMEOUTS = { ready: '60s', gate: '60s', api: '40s' };

export const NEXT_VERSION = 'v1.35.0+k3s1';

export function managedSpec(rig: ControlPlaneRig, { timeouts, ...overrides }: SpecOverrides = {}) {
  return rig.spec({ controlPlane: {}, pools: {}, ...overrides, timeouts: { ...TIMEOUTS, ...timeouts } });
}

/** Adopts the first hosts, and converges. */
export async function manage(rig: ControlPlaneRig, overrides: SpecOverrides = {}) {
  const written = managedSpec(rig, overrides);
  const { code, stderr } = await rig.cli(['adopt', '-f', await rig.file(written), '--control-plane', '--yes'], {
    worker: false,
  });
  expect(code, stderr).toBe(0);
  // To the observer, an adoption is a write to hosts that are not ours.
  expect(rig.observer.take().filter(({ of }) => of !== 'foreign')).toEqual([]);
  await rig.converge(written);
  return members(rig);
}

export const members = (rig: ControlPlaneRig) => rig.servers('control-plane').map(({ name }) => name);

export const clusterUid = async ({ kube }: ControlPlaneRig) =>
  (await kube.get('Namespace', 'kube-system'))!.metadata.uid!;

/** Hetzner, etcd, Kubernetes and the load balancer all have just these hosts, and nothing is left over. */
export async function expectWhole(rig: ControlPlaneRig, count: number) {
  const hosts = members(rig).toSorted();
  const nodes = await rig.kube.list('Node', { labelSelector: 'node-role.kubernetes.io/etcd' });
  const targets = rig.cloud.loadBalancers.serversOf(rig.controlPlane.loadBalancer);
  expect(hosts).toHaveLength(count);
  expect({
    members: (await rig.etcd.members()).length,
    voters: await rig.etcd.voters(),
    nodes: nodes.filter((node) => isReady(node) && !node.spec?.unschedulable).map(({ metadata }) => metadata.name),
    allNodes: nodes.length,
    targets: targets.map(({ name }) => name).toSorted(),
  }).toEqual({ members: count, voters: hosts, nodes: hosts, allNodes: count, targets: hosts });
  expect(await rig.inventory()).toMatchObject({ tokens: [], leases: [] });
  expect(await rig.kube.get('Secret', 'fleetwright-server-token', 'kube-system')).toBeUndefined();
}

export async function versions({ kube }: ControlPlaneRig) {
  return (await kube.list('Node')).map(({ status }) => status!.nodeInfo!.kubeletVersion);
}

/** The failure of a run that has to refuse before it writes to Hetzner. */
export async function refusal(rig: ControlPlaneRig, ...run: Parameters<ControlPlaneRig['failure']>) {
  const writes = () => rig.proxy.writes().filter(({ api }) => api === 'hetzner').length;
  const before = writes();
  const { type, message } = await rig.failure(...run);
  expect(writes()).toBe(before);
  return `${type}: ${message}`;
}
