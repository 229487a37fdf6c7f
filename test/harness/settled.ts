import { isReady, keyOf } from '../../sandbox/kube/objects.ts';
import type { Manifest, Resources } from '../../sandbox/kube/resources.ts';
import { until } from './until.ts';

/** Whether an applied object has done what it is for: pods ready, a claim bound, a budget counted. */
export async function isSettled(kube: Resources, manifest: Manifest) {
  const key = keyOf(manifest);
  switch (manifest.kind) {
    case 'Deployment':
    case 'StatefulSet': {
      const { metadata, spec, status } = (await kube.get(manifest.kind, key))!;
      return status?.observedGeneration === metadata.generation && (status?.readyReplicas ?? 0) === spec?.replicas;
    }
    case 'DaemonSet': {
      const { metadata, status } = (await kube.get('DaemonSet', key))!;
      return (
        status?.observedGeneration === metadata.generation && status?.numberReady === status?.desiredNumberScheduled
      );
    }
    case 'PodDisruptionBudget': {
      const { metadata, status } = (await kube.get('PodDisruptionBudget', key))!;
      return status?.observedGeneration === metadata.generation && status?.currentHealthy === status?.expectedPods;
    }
    case 'PersistentVolumeClaim':
      return (await kube.get('PersistentVolumeClaim', key))?.status?.phase === 'Bound';
    case 'Pod':
      return isReady(await kube.get('Pod', key));
    default:
      return true;
  }
}

/** Applies manifests, and waits until their pods are ready and their claims bound. */
export async function deploy(kube: Resources, manifests: Manifest[]) {
  await kube.apply(manifests);
  for (const manifest of manifests) {
    await until(() => isSettled(kube, manifest), { what: `${manifest.kind} ${manifest.metadata.name} to settle` });
  }
}
