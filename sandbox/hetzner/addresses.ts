import ipaddr from 'ipaddr.js';
import { locationOf } from './catalogue.ts';
import { invalid, limitExceeded, refuse } from './errors.ts';
import type { Network, PrimaryIp } from './types.ts';

/** The gateway of every server's public interface. */
const PUBLIC_GATEWAY = '172.31.1.1';

function toNumber(address: ipaddr.IPv4): number {
  return address.octets.reduce((sum, octet) => sum * 256 + octet, 0);
}

function toAddress(value: number): string {
  return [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');
}

function bounds(range: string): { first: number; last: number } {
  return {
    first: toNumber(ipaddr.IPv4.networkAddressFromCIDR(range)),
    last: toNumber(ipaddr.IPv4.broadcastAddressFromCIDR(range)),
  };
}

export function gatewayOf(network: Network): string {
  return toAddress(bounds(network.ipRange).first + 1);
}

export function contains(range: string, inner: string): boolean {
  return bounds(range).first <= bounds(inner).first && bounds(inner).last <= bounds(range).last;
}

/** The first /24 of a network that none of its subnets overlaps. */
export function freeSubnetRange({ ipRange, subnets }: Pick<Network, 'ipRange' | 'subnets'>): string | undefined {
  const { first, last } = bounds(ipRange);
  for (let start = first; start < last; start += 256) {
    const candidate = { ipRange: `${toAddress(start)}/24` };
    if (!subnets.some((subnet) => overlaps(subnet, candidate))) return candidate.ipRange;
  }
  return undefined;
}

export function overlaps(a: { ipRange: string }, b: { ipRange: string }): boolean {
  const [one, other] = [bounds(a.ipRange), bounds(b.ipRange)];
  return one.first <= other.last && other.first <= one.last;
}

type AddressKind = Pick<PrimaryIp, 'type' | 'location'>;

/** Hands out public addresses. The one that was freed last goes to the next server in its location. */
export class PublicAddresses {
  /** The first two octets of each IPv4 address. */
  ipv4Prefix = '198.18';
  #freed: PrimaryIp[] = [];
  #issued = 0;

  take({ type, location }: AddressKind): string {
    const freed = this.#freed.findLast((each) => each.type === type && each.location === location);
    this.#freed = this.#freed.filter((each) => each !== freed);
    if (freed) return freed.ip;
    // From the ranges set aside for benchmarks and documentation, so that no simulated address is anybody's.
    const host = (this.#issued++ % 0xfffe) + 1;
    return type === 'ipv4' ? `${this.ipv4Prefix}.${host >> 8}.${host & 255}` : `2001:db8:${host.toString(16)}::/64`;
  }

  free(primaryIp: PrimaryIp): void {
    this.#freed.push(primaryIp);
  }

  clear(): void {
    this.#freed = [];
  }
}

export interface AddressRequest {
  location: string;
  ip?: string;
  ipRange?: string;
}

/** Picks the lowest free address, so that a deleted server's is reused at once. */
export function pickAddress(network: Network, { location, ip, ipRange }: AddressRequest, maxServers: number): string {
  if (network.leases.size >= maxServers) limitExceeded('network_server_limit');
  if (ipRange !== undefined && !network.subnets.some((subnet) => subnet.ipRange === ipRange)) {
    invalid('ip_range', 'not a subnet of the network');
  }
  const { networkZone } = locationOf(location);
  const ranges = network.subnets
    .filter((subnet) => subnet.networkZone === networkZone && subnet.ipRange === (ipRange ?? subnet.ipRange))
    .map((subnet) => bounds(subnet.ipRange));
  const taken = new Set([gatewayOf(network), PUBLIC_GATEWAY, ...network.leases.values()]);

  if (ip !== undefined && ranges.length > 0) {
    const value = toNumber(ipaddr.IPv4.parse(ip));
    if (!taken.has(ip) && ranges.some(({ first, last }) => first < value && value < last)) return ip;
    refuse('ip_not_available', `${ip} is not available`);
  }
  for (const { first, last } of ranges) {
    for (let value = first + 1; value < last; value++) {
      if (!taken.has(toAddress(value))) return toAddress(value);
    }
  }
  refuse('no_subnet_available', `no subnet with a free address in ${networkZone}`);
}
