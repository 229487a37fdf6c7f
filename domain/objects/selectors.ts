// Kubernetes' rules for label selectors, node affinity and tolerations.
import { own } from '../../contract/collections.ts';
import type { Labels, Taint } from '../../contract/values.ts';
import type { Affinity, Requirement, Scheduling, Toleration } from './kubernetes.ts';

/** The key under which an affinity's `matchFields` asks for the node's name. */
export const NODE_NAME = 'metadata.name';
export const HOSTNAME = 'kubernetes.io/hostname';

function satisfies(value: string | undefined, { operator, values }: Requirement): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(value) > Number(values[0]);
    case 'Lt':
      return Number(value) < Number(values[0]);
    default:
      return false;
  }
}

export function selects(selector: readonly Requirement[], labels: Labels): boolean {
  return selector.every((requirement) => satisfies(own(labels, requirement.key), requirement));
}

export function equalTo(labels: Labels): Requirement[] {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

export interface Place {
  name: string;
  labels: Labels;
  taints: readonly Taint[];
}

export function admits(affinity: Affinity, place: Omit<Place, 'taints'>): boolean {
  const isMet = (requirement: Requirement): boolean =>
    satisfies(requirement.key === NODE_NAME ? place.name : own(place.labels, requirement.key), requirement);
  return affinity.length === 0 || affinity.some((term) => term.every(isMet));
}

function tolerates(toleration: Toleration, taint: Taint): boolean {
  return (
    (!toleration.effect || toleration.effect === taint.effect) &&
    (!toleration.key || toleration.key === taint.key) &&
    (toleration.operator === 'Exists' || (toleration.value ?? '') === taint.value)
  );
}

export function untolerated(pod: Scheduling, taints: readonly Taint[]): Taint[] {
  return taints.filter(
    (taint) => taint.effect !== 'PreferNoSchedule' && !pod.tolerations.some((each) => tolerates(each, taint)),
  );
}

export function canRunOn(pod: Scheduling, place: Place): boolean {
  return admits(pod.affinity, place) && untolerated(pod, place.taints).length === 0;
}

/** A host may be named like its location, and a volume that is tied to the location does not live on the host. */
export const WIDER_THAN_A_HOST = /(^|\/)(location|region|zone)$/;

/** Whether every way to satisfy the affinity names this one host, whatever label a storage driver uses for it. */
export function isPinnedTo(affinity: Affinity, names: readonly string[]): boolean {
  const namesHost = ({ key, operator, values }: Requirement): boolean =>
    !WIDER_THAN_A_HOST.test(key) &&
    operator === 'In' &&
    values.length > 0 &&
    values.every((value) => names.includes(value));
  return affinity.length > 0 && affinity.every((term) => term.some(namesHost));
}

export function namesOf(node: Omit<Place, 'taints'>): string[] {
  return [node.name, node.labels[HOSTNAME] ?? node.name];
}
