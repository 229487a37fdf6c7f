// A HelmChart of k3s, and the Job that its controller makes of one.
import { createHash } from 'node:crypto';
import { parse } from 'yaml';
import type { KubeObject } from '../kube/objects.ts';
import type { Manifest } from '../kube/resources.ts';
import { UNINITIALIZED_TAINT } from '../machines/node-object.ts';
import { render } from './charts.ts';

export const CHART_LABEL = 'helmcharts.helm.cattle.io/chart';
export const HASH_ANNOTATION = 'helmcharts.helm.cattle.io/configHash';
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

const BOOTSTRAP = {
  hostNetwork: true,
  nodeSelector: { [CONTROL_PLANE]: 'true' },
  tolerations: [
    { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' },
    { key: UNINITIALIZED_TAINT, value: 'true', effect: 'NoSchedule' },
    { key: 'CriticalAddonsOnly', operator: 'Exists' },
    { key: 'node-role.kubernetes.io/etcd', operator: 'Exists', effect: 'NoExecute' },
    { key: CONTROL_PLANE, operator: 'Exists', effect: 'NoSchedule' },
  ],
};

export interface HelmChart extends KubeObject {
  spec?: {
    chart?: string;
    version?: string;
    targetNamespace?: string;
    valuesContent?: string;
    bootstrap?: boolean;
    backOffLimit?: number;
  };
  status?: { jobName?: string };
}

export function jobNameOf({ metadata }: HelmChart): string {
  return `helm-install-${metadata.name}`;
}

/** With the UID, so that a chart which was deleted and made again is installed again. */
export function hashOf({ metadata, spec }: HelmChart): string {
  return `SHA256=${createHash('sha256')
    .update(JSON.stringify([metadata.uid, spec]))
    .digest('hex')
    .toUpperCase()}`;
}

/** Throws where Helm would fail. */
export function manifestsOf({ metadata, spec = {} }: HelmChart): Manifest[] {
  return render({
    chart: spec.chart?.replace(/.*\//, '') ?? '',
    version: spec.version?.replace('+', '-') ?? 'latest',
    namespace: spec.targetNamespace ?? metadata.namespace ?? '',
    values: (parse(spec.valuesContent ?? '', { logLevel: 'error' }) as unknown) ?? {},
  });
}

export function jobOf(chart: HelmChart): object {
  const {
    metadata: { name, uid },
    spec = {},
  } = chart;
  const labels = { [CHART_LABEL]: name };
  const containers = [{ name: 'helm', image: 'sandbox.invalid/klipper-helm', command: ['sh', '-c', scriptOf(chart)] }];
  const owner = { apiVersion: 'helm.cattle.io/v1', kind: 'HelmChart', name, uid, controller: true };
  return {
    metadata: { name: jobNameOf(chart), labels, ownerReferences: [owner] },
    spec: {
      // k3s tries a thousand times, which no test could wait for.
      backoffLimit: spec.backOffLimit ?? 0,
      template: {
        metadata: { labels, annotations: { [HASH_ANNOTATION]: hashOf(chart) } },
        spec: { restartPolicy: 'Never', containers, ...(spec.bootstrap && BOOTSTRAP) },
      },
    },
  };
}

function scriptOf(chart: HelmChart): string {
  try {
    manifestsOf(chart);
    return 'echo STATUS: deployed';
  } catch (error) {
    return `echo Error: INSTALLATION FAILED: ${(error as Error).message.replace(/[\s;&]+/g, ' ')}; exit 1`;
  }
}
