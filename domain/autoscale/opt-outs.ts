// The annotations with which charts and operators keep a host from the other autoscalers. They bind a scale-down only.
import { qualified } from '../../contract/text/words.ts';
import { SAFE_TO_EVICT } from '../disruption/drain.ts';
import type { Node, Pod } from '../objects/kubernetes.ts';

const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
/** Karpenter also takes a duration. Here any value but `false` protects for good. */
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

export function optOutsOf(node: Pick<Node, 'annotations'>, pods: readonly Pod[]): string[] {
  const marks = ({ annotations }: Pick<Node, 'annotations'>, key: string, value: string): string[] => [
    ...(annotations[key] === value ? [`${key}=${value}`] : []),
    ...((annotations[DO_NOT_DISRUPT] ?? 'false') === 'false' ? [] : [DO_NOT_DISRUPT]),
  ];
  return [
    ...marks(node, SCALE_DOWN_DISABLED, 'true').map((mark) => `its Node is annotated ${mark}`),
    ...pods
      .filter((pod) => !pod.finished && pod.deleteAt === undefined)
      .flatMap((pod) => marks(pod, SAFE_TO_EVICT, 'false').map((mark) => `pod ${qualified(pod)} is annotated ${mark}`))
      .sort(),
  ];
}
