// Whether cluster-autoscaler works on the same hosts or pods as fleetwright.
import type { Spec } from '../../contract/spec/spec.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { AUTOSCALER_LABEL } from '../../domain/adoption/candidates.ts';
import { autoscaledPools } from '../../domain/pool/autoscaled.ts';
import { PODS } from '../../kubernetes/kinds.ts';
import type { Access } from '../access.ts';
import { type Finding, warning } from './finding.ts';

const IMAGE = /(^|\/)cluster-autoscaler(-\w+)?([:@]|$)/;

/** Gives nothing if there is no other autoscaler, or it and fleetwright have nothing in common. */
export async function checkOtherAutoscaler({ provider, kube }: Access, spec: Spec): Promise<Finding[]> {
  const [servers, pods] = await Promise.all([
    provider.servers.list(spec.name),
    autoscaledPools(spec).length > 0 ? kube.list(PODS) : [],
  ]);
  const shared = servers.filter(({ labels }) => AUTOSCALER_LABEL in labels).map(({ name }) => name);
  const running = pods
    .filter(({ images, finished }) => !finished && images.some((image) => IMAGE.test(image)))
    .map(qualified);
  return [
    shared.length > 0 &&
      warning(
        'autoscaler',
        `cluster-autoscaler manages ${capped(shared)} too, going by the label ${AUTOSCALER_LABEL}. It would delete them past every gate.`,
        `Take that label off the servers and out of serverLabels, and the node group out of its --nodes flags.`,
      ),
    running.length > 0 &&
      warning(
        'autoscaler',
        `cluster-autoscaler runs as ${capped(running)}, and pool ${capped(autoscaledPools(spec))} has autoscale. Both would buy a host for the same pod.`,
        'Uninstall it, or keep its node groups and these pools apart with taints.',
      ),
  ].filter((finding) => finding !== false);
}
