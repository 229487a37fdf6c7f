import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import type { Credentials } from '../../contract/stored/credentials.ts';
import type { IpFamily } from '../host/node-addresses.ts';

export interface UserDataInput {
  spec: Spec;
  poolName: string;
  pool: Pool;
  host: string;
  k3sVersion: string;
  /** For an agent, k3s's token. For a server, a bootstrap token that may only read the server token's Secret. */
  token: string;
  /** The cluster's CA, by which a server checks where it sends that. */
  ca?: string | undefined;
  /** Only for the server that begins a cluster. Its `token` is the server token itself. */
  clusterInit?: Pick<Credentials, 'serverCa' | 'clientCa'> | undefined;
  /** The range of the Hetzner network, as CIDR. */
  networkRange: string;
  /** Those of the cluster, the primary one first. */
  ipFamilies: readonly IpFamily[];
  /** Already formatted by Hetzner. */
  volumes: { device: string; mount: string; format: string }[];
  secretFiles: { path: string; content: string }[];
}

/** What the installer is told to run, and the unit that it makes for that. */
export interface K3sRole {
  command: 'agent' | 'server';
  unit: string;
}

export function k3sRoleOf(pool: Pool): K3sRole {
  return isControlPlanePool(pool) ? { command: 'server', unit: 'k3s' } : { command: 'agent', unit: 'k3s-agent' };
}
