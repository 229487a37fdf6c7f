// The kinds of taint on a host: those of its pool that stay, those that it only registers with, and others.
import type { Pool } from '../../contract/spec/pool.ts';
import type { Taint } from '../../contract/values.ts';
import type { Node } from '../objects/kubernetes.ts';

/** Cilium's operator lifts this taint whichever list it is in, and putting it back would make it flap. */
const CILIUM_NOT_READY = 'node.cilium.io/agent-not-ready';

export function startupTaintsOf(pool: Pool): Taint[] {
  return [...pool.startupTaints, ...pool.taints.filter(({ key }) => key === CILIUM_NOT_READY)];
}

export function permanentTaintsOf(pool: Pool): Taint[] {
  return pool.taints.filter(({ key }) => key !== CILIUM_NOT_READY);
}

/** One that Kubernetes puts on a Node for its condition. */
export function isKubernetesTaint(key: string): boolean {
  return /^node\.(cloudprovider\.)?kubernetes\.io\//.test(key);
}

/** As Cluster API's `outdated-revision`: the scheduler uses a host that is about to be drained only if no other fits. */
const OUTDATED: Taint = { key: 'fleetwright/outdated', value: '', effect: 'PreferNoSchedule' };

export function hasOutdatedTaint(node: Pick<Node, 'taints'>): boolean {
  return node.taints.some(({ key }) => key === OUTDATED.key);
}

export function withOutdatedTaint(taints: readonly Taint[], wanted: 'set' | 'lifted'): Taint[] {
  return [...taints.filter(({ key }) => key !== OUTDATED.key), ...(wanted === 'set' ? [OUTDATED] : [])];
}
