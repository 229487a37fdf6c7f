// The pods of deploy/kubernetes/reboot-reporter.yaml.
import { grouped } from '../../contract/collections.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { HOME_NAMESPACE } from '../../contract/stored/names.ts';
import type { Pod } from '../../domain/objects/kubernetes.ts';
import { PODS } from '../../kubernetes/kinds.ts';
import type { Context } from '../runtime/context.ts';

/** By node. Only those in kube-system count, or anybody who may run a pod could have hosts rebooted. */
export async function readReporters({ kube }: Context, { pools }: Spec): Promise<Map<string | undefined, Pod[]>> {
  const isNeeded = Object.values(pools).some(({ reboot }) => reboot.whenRequired || reboot.maxUptime !== undefined);
  const filter = { namespace: HOME_NAMESPACE, labels: { [LABEL.rebootReporter]: 'true' } };
  return grouped(isNeeded ? await kube.list(PODS, filter) : [], ({ node }) => node);
}
