import { randomBytes } from 'node:crypto';
import type { Rig } from './rig.ts';
import { job } from './workloads.ts';

/** A Job as system-upgrade-controller would make it. */
export function upgradeJob(nodeName: string, version: string, podSpec: object = {}) {
  const container = {
    name: 'upgrade',
    image: `rancher/k3s-upgrade:${version.replace('+', '-')}`,
    securityContext: { privileged: true },
    volumeMounts: [{ name: 'host', mountPath: '/host' }],
  };
  const volumes = [{ name: 'host', hostPath: { path: '/' } }];
  const name = `upgrade-${randomBytes(4).toString('hex')}`;
  return job({ name, podSpec: { nodeName, hostPID: true, volumes, containers: [container], ...podSpec } });
}

/** Returns the phase in which its pod ended. */
export async function runUpgrade({ kube, until }: Rig, ...args: Parameters<typeof upgradeJob>) {
  const manifest = upgradeJob(...args);
  await kube.apply(manifest);
  return until(async () => {
    const [pod] = await kube.list('Pod', { labelSelector: `job-name=${manifest.metadata.name}` });
    return ['Succeeded', 'Failed'].find((phase) => phase === pod?.status?.phase);
  });
}

export async function kubeletVersion({ kube }: Rig, name: string) {
  return (await kube.get('Node', name))?.status?.nodeInfo?.kubeletVersion;
}
