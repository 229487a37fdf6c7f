// The Job that upgrades k3s on one host. The image holds the new binary, and its command installs that and stops k3s.
import { LABEL } from '../contract/stored/labels.ts';

const KEEP_FINISHED_SECONDS = 86_400;

export interface UpgradeRun {
  cluster: string;
  node: string;
  version: string;
  timeoutMs: number;
}

export function upgradeJob(
  { namespace, name }: { namespace: string; name: string },
  { cluster, node, version, timeoutMs }: UpgradeRun,
): { metadata: { namespace: string }; spec: object } {
  const metadata = { namespace, name, labels: { [LABEL.cluster]: cluster } };
  const container = {
    name: 'upgrade',
    // A tag cannot have a plus sign.
    image: `rancher/k3s-upgrade:${version.replace('+', '-')}`,
    securityContext: { privileged: true },
    volumeMounts: [{ name: 'host', mountPath: '/host' }],
  };
  return {
    metadata,
    spec: {
      // A second try would find the binary in place, and succeed whatever became of the first.
      backoffLimit: 0,
      activeDeadlineSeconds: Math.ceil(timeoutMs / 1000),
      ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
      template: {
        metadata: { labels: metadata.labels },
        spec: {
          restartPolicy: 'Never',
          automountServiceAccountToken: false,
          nodeName: node,
          tolerations: [{ operator: 'Exists' }],
          hostPID: true,
          hostIPC: true,
          hostNetwork: true,
          containers: [container],
          volumes: [{ name: 'host', hostPath: { path: '/', type: 'Directory' } }],
        },
      },
    },
  };
}
