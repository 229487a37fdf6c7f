import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { writtenTaint } from '../../contract/spec/pool.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { hostOfUrl } from '../objects/url.ts';
import type { UserDataInput } from './input.ts';

const KUBERNETES_LABEL = /^([^/]+\.)?(kubernetes|k8s)\.io\//;
const KUBELET_LABEL = [
  /^([^/]+\.)?(kubelet|node)\.kubernetes\.io\//,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(region|zone)$/,
  /^beta\.kubernetes\.io\/(arch|os|instance-type)$/,
  /^kubernetes\.io\/(arch|os|hostname)$/,
];

/** A kubelet that is given any other label refuses to start, so those are patched in after the join. */
function kubeletMaySet(labelKey: string): boolean {
  return !KUBERNETES_LABEL.test(labelKey) || KUBELET_LABEL.some((allowed) => allowed.test(labelKey));
}

/** k3s's config.yaml, less what is only known once the host has booted. */
export function k3sConfig(input: UserDataInput): Record<string, unknown> {
  const { spec, pool, poolName } = input;
  const labels = { ...pool.labels, [LABEL.cluster]: spec.name, [LABEL.pool]: poolName };
  return {
    ...pool.k3sConfig,
    ...joinSettings(input),
    'node-name': input.host,
    'node-label': Object.entries(labels)
      .filter(([key]) => kubeletMaySet(key))
      .map(([key, value]) => `${key}=${value}`),
    'node-taint': [...pool.taints, ...pool.startupTaints].map(writtenTaint),
    'kubelet-arg': kubeletArgs(input),
  };
}

function joinSettings(input: UserDataInput): Record<string, unknown> {
  const { spec, pool, token, clusterInit } = input;
  if (!isControlPlanePool(pool)) return { server: spec.k3s.server, token };
  return {
    ...(clusterInit ? { 'cluster-init': true, token } : { server: spec.k3s.server }),
    'tls-san': certificateNames(input),
  };
}

/** Other hosts join through `k3s.server`, and may reach this one there. */
function certificateNames({ spec, pool }: UserDataInput): string[] {
  return [...new Set([pool.k3sConfig['tls-san'] ?? [], hostOfUrl(spec.k3s.server)].flat().map(String))];
}

function kubeletArgs({ spec, pool, poolName }: UserDataInput): string[] {
  const ours = spec.k3s.cloudProvider === 'external' ? ['cloud-provider=external'] : [];
  const theirs = [pool.k3sConfig['kubelet-arg'] ?? []]
    .flat()
    .map((arg) => String(arg).replace(/^-+/, ''))
    .filter((arg) => !ours.includes(arg));
  for (const arg of theirs) {
    const flag = /^(cloud-provider|provider-id|hostname-override|node-labels)(?==|$)/.exec(arg)?.[0];
    if (flag === undefined) continue;
    throw new Failure(
      'InvalidSpec',
      `In pool ${poolName}, k3sConfig sets the kubelet's ${flag}, which fleetwright sets from the spec and the server. Remove it from kubelet-arg.`,
    );
  }
  return [...theirs, ...ours];
}
