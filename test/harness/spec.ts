import type { WrittenPool, WrittenSpec } from '../../contract/spec/spec.ts';
import { CLUSTER, type ControlPlaneSpec, JOIN_ADDRESS } from '../../sandbox/index.ts';

export interface SpecOverrides extends Partial<Omit<WrittenSpec, 'k3s' | 'hetzner' | 'pools' | 'controlPlane'>> {
  k3s?: Partial<WrittenSpec['k3s']>;
  hetzner?: Partial<WrittenSpec['hetzner']>;
  /** Laid over the block that describes the first control-plane hosts. Left out, the spec has no such block. */
  controlPlane?: Record<string, unknown>;
  /** Laid over the pool `workers`. */
  pool?: Partial<WrittenPool>;
  /** In place of `workers`. Each is laid over the same defaults. */
  pools?: Record<string, Partial<WrittenPool>>;
}

const POOL = { count: 1, serverTypes: ['cx33'], locations: ['fsn1'], image: { name: 'ubuntu-24.04' } };

/** Long enough for a busy machine. A test that waits for one to pass shortens it. */
const TIMEOUTS = { ready: '30s', stable: '0s', drain: '30s', gate: '30s', shutdown: '5s', resume: '60s', api: '10s' };

export function buildSpec(version: string, overrides: SpecOverrides = {}, hosts?: ControlPlaneSpec): WrittenSpec {
  const { k3s, hetzner, controlPlane, pool = {}, pools = { workers: pool }, timeouts, ...rest } = overrides;
  return {
    apiVersion: 'fleetwright/v1',
    name: CLUSTER,
    k3s: { version, server: JOIN_ADDRESS, ...k3s },
    hetzner: { network: CLUSTER, firewalls: [CLUSTER], sshKeys: [CLUSTER], ...hetzner },
    ...(controlPlane && { controlPlane: { ...hosts, ...controlPlane } }),
    pools: Object.fromEntries(Object.entries(pools).map(([name, settings]) => [name, { ...POOL, ...settings }])),
    timeouts: { ...TIMEOUTS, ...timeouts },
    ...rest,
  };
}
