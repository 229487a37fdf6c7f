// Whether a valid spec can be carried out in this project and on this control plane.
import { Failure, type Problem } from '../../contract/failures.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { hostName } from '../../contract/stored/names.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { isChangedByController } from '../adoption/traits.ts';
import type { UserDataInput } from '../bootstrap/input.ts';
import { renderUserData } from '../bootstrap/user-data.ts';
import { installVersion } from '../control-plane/upgrade.ts';
import type { Network, ServerType } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { unknownTypes } from './server-types.ts';

/** Somewhat more than the certificate that k3s makes. */
const CA_BYTES = 700;

export interface Project {
  network: Network;
  firewalls: readonly string[];
  types: readonly ServerType[];
}

export function missingNames(kind: string, wanted: readonly string[], known: readonly string[]): string[] {
  return wanted
    .filter((name) => !known.includes(name))
    .map((name) => `The project has no ${kind} ${name}.${didYouMean(name, known)}`);
}

/** An earlier `init` copied such labels into specs. */
export function contestedLabels({ labels }: Pool): string[] {
  return Object.entries(labels)
    .filter(([key, value]) => isChangedByController(key, value))
    .map(([key]) => `A controller changes the label ${key}, so a spec cannot say what it is. Take it out of labels.`);
}

/** One unknown type among known ones is only a warning: Hetzner retires types, and the list is there for that. */
export function projectFaults(spec: Spec, pool: Pool, { network, firewalls, types }: Project): string[] {
  const locations = [...new Set(types.flatMap((type) => type.offers.map((offer) => offer.location)))];
  const unknown = unknownTypes(pool, types);
  return [
    ...missingNames('firewall', spec.hetzner.firewalls, firewalls),
    ...missingNames('location', pool.locations, locations),
    ...missingNames(
      `subnet of network ${network.name} with the range`,
      pool.subnet ? [pool.subnet] : [],
      network.subnets,
    ),
    ...(unknown.length === pool.serverTypes.length ? unknown : []),
  ];
}

/** Renders user data with placeholders as long as the real values, so that a refusal comes before any create. */
export function checkUserData(
  spec: Spec,
  poolName: string,
  pool: Pool,
  known: Partial<Pick<UserDataInput, 'k3sVersion' | 'secretFiles' | 'ipFamilies'>> & {
    agentToken?: string | undefined;
  } = {},
): void {
  renderUserData({
    spec: spec.k3s.server ? spec : { ...spec, k3s: { ...spec.k3s, server: 'https://192.168.100.100:6443' } },
    poolName,
    pool,
    ca: 'x'.repeat(CA_BYTES),
    host: hostName(spec.name, poolName, ''),
    k3sVersion: known.k3sVersion ?? 'v1.100.100+k3s10',
    token: `K10${'f'.repeat(64)}::node:${known.agentToken ?? 'x'.repeat(23)}`,
    networkRange: '192.168.100.100/24',
    ipFamilies: known.ipFamilies ?? ['IPv4'],
    volumes: pool.volumes.map(({ mount, format }) => ({
      mount,
      format,
      device: `/dev/disk/by-id/scsi-0HC_Volume_${'9'.repeat(16)}`,
    })),
    secretFiles: known.secretFiles ?? [],
  });
}

export function bootstrapFault(
  spec: Spec,
  poolName: string,
  pool: Pool,
  known: Pick<UserDataInput, 'secretFiles' | 'ipFamilies'> & {
    apiServerVersion: string;
    nodes?: readonly Node[];
    agentToken: string | undefined;
  },
): Problem | undefined {
  try {
    checkUserData(spec, poolName, pool, {
      ...known,
      k3sVersion: installVersion(spec, pool, { nodes: [], ...known }),
    });
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return { type: error.type, message: error.message };
    throw error;
  }
}
