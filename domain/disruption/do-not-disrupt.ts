// The annotation with which an operator, or `fleetwright hold`, keeps a host from disruption.
import type { Restriction } from '../../contract/results.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { restrictionSchema } from '../../contract/stored/restriction.ts';
import { describeRestriction } from '../../contract/text/restrictions.ts';
import { qualified } from '../../contract/text/words.ts';
import { isAlive } from '../host/hosts.ts';
import type { Node, Pod } from '../objects/kubernetes.ts';
import { isInForce } from '../pool/freeze.ts';

/** Any value but `false` protects. This gives the details of one that `hold` wrote. */
export function holdOf({ annotations }: Pod | Node): Restriction | undefined {
  const text = annotations[ANNOTATION.doNotDisrupt];
  try {
    return text === undefined ? undefined : restrictionSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function isDoNotDisrupt(object: Pod | Node, now: number): boolean {
  const hold = holdOf(object);
  return hold ? isInForce(hold, now) : (object.annotations[ANNOTATION.doNotDisrupt] ?? 'false') !== 'false';
}

/** Who has asked that the host be left alone. A pod on a dead host has nothing left to protect. */
export function doNotDisruptReasons(node: Node | undefined, pods: readonly Pod[], now: number): string[] {
  const running = !node || isAlive(node) ? pods.filter((pod) => !pod.finished && pod.deleteAt === undefined) : [];
  const reasonOf = (name: string, object: Pod | Node): string[] => {
    if (!isDoNotDisrupt(object, now)) return [];
    const hold = holdOf(object);
    return [hold ? `${name} is held ${describeRestriction(hold)}` : `${name} is annotated ${ANNOTATION.doNotDisrupt}`];
  };
  return [
    ...(node ? reasonOf(`node ${node.name}`, node) : []),
    ...running.flatMap((pod) => reasonOf(`pod ${qualified(pod)}`, pod)).sort(),
  ];
}
