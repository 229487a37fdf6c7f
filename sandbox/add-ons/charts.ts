// What Hetzner's two charts install, as far as the sandbox plays it. Their images are never pulled.
import { z } from 'zod';
import type { Manifest } from '../kube/resources.ts';
import { CSI_DRIVER } from '../machines/csi.ts';
import { UNINITIALIZED_TAINT } from '../machines/node-object.ts';

export const CLOUD_CONTROLLER = 'hcloud-cloud-controller-manager';
export const CSI_CONTROLLER = 'hcloud-csi-controller';
export const CSI_PLUGIN = 'hcloud-csi-node';
/** On their pods, with one of the three names above. */
export const COMPONENT_LABEL = 'sandbox.fleetwright/component';

const objects = z.array(z.looseObject({}));
const placement = { nodeSelector: z.record(z.string(), z.string()).optional(), affinity: z.looseObject({}).optional() };
const fromSecret = (key: string): object => ({ valueFrom: { secretKeyRef: { name: 'hcloud', key } } });

const cloudControllerValues = z.object({
  ...placement,
  replicaCount: z.int().default(1),
  additionalTolerations: objects.default([]),
  env: z.record(z.string(), z.looseObject({}).nullable()).default({}),
  networking: z.object({ enabled: z.boolean().default(false), network: z.looseObject({}).optional() }).prefault({}),
});

const csiValues = z.object({
  controller: z
    .object({
      ...placement,
      replicaCount: z.int().default(1),
      tolerations: objects.default([]),
      volumeExtraLabels: z.record(z.string(), z.string()).default({}),
    })
    .prefault({}),
  storageClasses: z
    .array(
      z.object({ name: z.string(), defaultStorageClass: z.boolean().optional(), reclaimPolicy: z.string().optional() }),
    )
    .default([{ name: 'hcloud-volumes', defaultStorageClass: true }]),
});

export interface Release {
  chart: string;
  version: string;
  namespace: string;
  values: unknown;
}

/** Throws where Helm would fail. */
export function render(release: Release): Manifest[] {
  if (release.chart === 'missing') throw new Error('chart missing not found');
  if (release.chart === CLOUD_CONTROLLER) return cloudController(release);
  return release.chart === 'hcloud-csi' ? csiDriver(release) : [];
}

function cloudController(release: Release): Manifest[] {
  const { replicaCount, additionalTolerations, env, networking, ...where } = cloudControllerValues.parse(
    release.values,
  );
  const tolerations = [
    { key: UNINITIALIZED_TAINT, value: 'true', effect: 'NoSchedule' },
    { key: 'CriticalAddonsOnly', operator: 'Exists' },
    ...['master', 'control-plane'].map((role) => ({
      key: `node-role.kubernetes.io/${role}`,
      operator: 'Exists',
      effect: 'NoSchedule',
    })),
    { key: 'node.kubernetes.io/not-ready', effect: 'NoExecute' },
    ...additionalTolerations,
  ];
  const network = networking.enabled && { HCLOUD_NETWORK: networking.network ?? fromSecret('network') };
  const variables = { HCLOUD_TOKEN: fromSecret('token'), ...env, ...network };
  const pod = { ...where, tolerations, hostNetwork: networking.enabled };
  return [workload(release, CLOUD_CONTROLLER, replicaCount, pod, variables)];
}

function csiDriver(release: Release): Manifest[] {
  const { controller, storageClasses } = csiValues.parse(release.values);
  const { replicaCount, volumeExtraLabels, ...pod } = controller;
  const labels = Object.entries(volumeExtraLabels).map((pair) => pair.join('='));
  const variables = { HCLOUD_TOKEN: fromSecret('token'), HCLOUD_VOLUME_EXTRA_LABELS: { value: labels.join() } };
  const tolerations = ['NoExecute', 'NoSchedule'].map((effect) => ({ effect, operator: 'Exists' }));
  const apiVersion = 'storage.k8s.io/v1';
  return [
    { apiVersion, kind: 'CSIDriver', metadata: { name: CSI_DRIVER }, spec: { attachRequired: true } },
    ...storageClasses.map(({ name, defaultStorageClass = false, reclaimPolicy = 'Delete' }) => ({
      apiVersion,
      kind: 'StorageClass',
      metadata: { name, annotations: { 'storageclass.kubernetes.io/is-default-class': `${defaultStorageClass}` } },
      provisioner: CSI_DRIVER,
      volumeBindingMode: 'WaitForFirstConsumer',
      reclaimPolicy,
    })),
    workload(release, CSI_CONTROLLER, replicaCount, pod, variables),
    workload(release, CSI_PLUGIN, 'every-node', { tolerations }, {}),
  ];
}

function workload(
  { namespace, version }: Release,
  name: string,
  replicas: number | 'every-node',
  pod: object,
  variables: Record<string, object | null>,
): Manifest {
  const labels = { [COMPONENT_LABEL]: name };
  const env = Object.entries(variables).flatMap(([variable, source]) =>
    source ? [{ name: variable, ...source }] : [],
  );
  const containers = [{ name, image: `sandbox.invalid/${name}:${version}`, env }];
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { ...pod, containers } } };
  const base = { apiVersion: 'apps/v1', metadata: { name, namespace } };
  return replicas === 'every-node'
    ? { ...base, kind: 'DaemonSet', spec }
    : { ...base, kind: 'Deployment', spec: { ...spec, replicas } };
}
