import { setTimeout as sleep } from 'node:timers/promises';
import { isReady, type Node } from '../kube/objects.ts';
import { type K3sConfig, type K3sInstall, nodeSettings } from './k3s-config.ts';
import { type Machine, reportOf } from './machine.ts';
import type { World } from './world.ts';

const ADOPTION_TIMEOUT_MS = 30_000;

export interface Adoption extends Pick<K3sInstall, 'nodeIp'> {
  role?: 'agent' | 'server';
  version?: string;
  /** Default: Hetzner's cloud controller, and nothing else. */
  config?: K3sConfig;
  /** As an administrator would add them, so that they may be ones that a kubelet cannot set. */
  labels?: Record<string, string>;
}

/** Installs k3s by hand, and waits until the Node is Ready and initialized. */
export async function adopt(world: World, machine: Machine, adoption: Adoption & { version: string }): Promise<Node> {
  const { role = 'agent', version, labels, nodeIp } = adoption;
  const config = adoption.config ?? { 'kubelet-arg': ['cloud-provider=external'] };
  const settings = nodeSettings({ role, version, config, nodeIp }, machine.server);
  Object.assign(settings.labels, labels);
  Object.assign(machine, { adopted: true, behaviour: 'healthy', installed: settings });
  machine.state = { phase: 'joining', settings };
  world.wake(machine);

  for (const deadline = Date.now() + ADOPTION_TIMEOUT_MS; Date.now() < deadline; await sleep(20)) {
    const node = world.nodes.get(settings.name);
    const settling = node?.spec?.taints?.some(({ key }) => /^node\.(cloudprovider\.)?kubernetes\.io\//.test(key));
    if (node?.spec?.providerID !== undefined && isReady(node) && !settling) return node;
  }
  const { name, problem = 'its Node is not settled' } = reportOf(machine);
  throw new Error(`${name} did not become Ready: ${problem}.`);
}
