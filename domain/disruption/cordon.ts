// The patches that take a Node out of service and put it back. Each carries what it takes to undo it.
import { ANNOTATION, type Cordon } from '../../contract/stored/annotations.ts';
import type { Holder, Moved } from '../../contract/stored/lock.ts';
import type { Taint } from '../../contract/values.ts';
import { cordonOf } from '../host/hosts.ts';
import type { Node, UpgradePlan } from '../objects/kubernetes.ts';
import { disablePlansPatch, enablePlansPatch } from './system-upgrade.ts';

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
const OUT_OF_SERVICE = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };

type Patch = { metadata?: object; spec: object };

export interface CordonRequest {
  owner: Holder;
  purpose: 'drain' | 'fence';
  /** Those that select the node are disabled on it, as each would uncordon it when its Job ends. */
  plans: readonly UpgradePlan[];
  now: number;
}

/**
 * A run that takes over a cordon keeps what the first one found. One that has been lifted begins anew, since pods
 * may have come meanwhile.
 */
export function cordonPatch(node: Node, { owner, purpose, plans, now }: CordonRequest): Patch {
  const found = { at: now, wasUnschedulable: node.unschedulable, bootId: node.bootId };
  const before = cordonOf(node) ?? { ...found, wasExcluded: EXCLUDED in node.labels, fenced: false };
  const cordon: Cordon = {
    ...before,
    ...(!node.unschedulable && found),
    owner,
    fenced: before.fenced || purpose === 'fence',
  };
  const { labels, annotations } = disablePlansPatch(node, plans);
  return {
    metadata: {
      annotations: { ...annotations, [ANNOTATION.cordon]: JSON.stringify(cordon) },
      labels: { ...labels, [EXCLUDED]: node.labels[EXCLUDED] ?? 'true' },
    },
    spec: { unschedulable: true },
  };
}

export function hasOutOfServiceTaint(node: Node): boolean {
  return node.taints.some(({ key }) => key === OUT_OF_SERVICE.key);
}

export function withoutOutOfServiceTaint(node: Node): Taint[] {
  return node.taints.filter(({ key }) => key !== OUT_OF_SERVICE.key);
}

export function outOfServicePatch(node: Node): Patch {
  return { spec: { taints: [...withoutOutOfServiceTaint(node), OUT_OF_SERVICE] } };
}

export function uncordonPatch(node: Node, cordon: Cordon, short: readonly Moved[]): Patch {
  const moved = short.length > 0 ? JSON.stringify(short) : null;
  const { labels, annotations } = enablePlansPatch(node);
  return {
    metadata: {
      annotations: { ...annotations, [ANNOTATION.cordon]: null, [ANNOTATION.moved]: moved },
      labels: { ...labels, ...(!cordon.wasExcluded && { [EXCLUDED]: null }) },
    },
    spec: {
      ...(!cordon.wasUnschedulable && { unschedulable: null }),
      ...(cordon.fenced && { taints: withoutOutOfServiceTaint(node) }),
    },
  };
}
