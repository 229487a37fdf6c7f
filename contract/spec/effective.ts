// A spec as runs use it: with what follows from `api`, and with its control plane as a pool.
import { CONTROL_PLANE } from '../names.ts';
import type { Pool } from './pool.ts';
import type { Spec } from './spec.ts';

/** What k3s reads its S3 settings from. */
export const S3_SECRET = 'fleetwright-etcd-s3';

export function ownNames({ name, controlPlane }: Pick<Spec, 'name' | 'controlPlane'>): {
  network: string;
  firewall: string;
  loadBalancer: string;
} {
  return { network: name, firewall: `${name}-api`, loadBalancer: controlPlane?.loadBalancer ?? `${name}-api` };
}

function withOwnInfrastructure(spec: Spec): Spec {
  const { api, controlPlane, hetzner, etcdSnapshots } = spec;
  if (!api || !controlPlane) return spec;
  const { network, firewall, loadBalancer } = ownNames(spec);
  const k3sConfig = {
    ...controlPlane.k3sConfig,
    // Hetzner's controller takes the place of these two.
    'disable-cloud-controller': true,
    disable: [...new Set([controlPlane.k3sConfig.disable ?? [], 'servicelb'].flat().map(String))],
    ...(etcdSnapshots && { 'etcd-s3': true, 'etcd-s3-config-secret': S3_SECRET }),
  };
  return {
    ...spec,
    hetzner: {
      ...hetzner,
      network: hetzner.network || network,
      firewalls: [...new Set([firewall, ...hetzner.firewalls])],
    },
    controlPlane: { ...controlPlane, loadBalancer, k3sConfig },
  };
}

/** With the control plane among the pools, one planner and one runbook serve both. */
export function effectiveSpec(parsed: Spec): Spec {
  const spec = withOwnInfrastructure(parsed);
  if (!spec.controlPlane) return spec;
  const rollout = { ...spec.controlPlane.rollout, concurrency: 1, ahead: 0 };
  const pool: Pool = { ...spec.controlPlane, role: 'control-plane', rollout, volumes: [] };
  return { ...spec, pools: { [CONTROL_PLANE]: pool, ...spec.pools } };
}
