import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import type { FirewallRule } from '../types.ts';

const MAX_RULES = 50;
const MAX_RANGES = 100;

function hasNoHostBits(range: string): boolean {
  const family = range.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4;
  return family.networkAddressFromCIDR(range).toString() === ipaddr.parseCIDR(range)[0].toString();
}

function isPortRange(text: string): boolean {
  const [first = 0, last = first] = text.split('-').map(Number);
  return text === 'any' || (/^\d+(-\d+)?$/.test(text) && first >= 1 && first <= last && last <= 65_535);
}

const ranges = z
  .array(z.union([z.cidrv4(), z.cidrv6()]).pipe(z.string().refine(hasNoHostBits, 'host bits are set')))
  .max(MAX_RANGES)
  .default([]);

const ruleSchema = z
  .object({
    direction: z.enum(['in', 'out']),
    protocol: z.enum(['tcp', 'udp', 'icmp', 'esp', 'gre']),
    port: z.string().refine(isPortRange, 'not a port or a range of ports').optional(),
    source_ips: ranges,
    destination_ips: ranges,
    description: z.string().max(255).nullish(),
  })
  .refine(({ protocol, port }) => (protocol === 'tcp' || protocol === 'udp') === (port !== undefined), {
    path: ['port'],
    error: 'TCP and UDP need a port, and other protocols take none',
  })
  .refine(({ direction, source_ips }) => (direction === 'in') === source_ips.length > 0, {
    path: ['source_ips'],
    error: 'an inbound rule needs sources, and an outbound one takes none',
  })
  .refine(({ direction, destination_ips }) => (direction === 'out') === destination_ips.length > 0, {
    path: ['destination_ips'],
    error: 'an outbound rule needs destinations, and an inbound one takes none',
  })
  .transform(({ source_ips, destination_ips, ...rule }): FirewallRule => ({
    ...rule,
    sourceIps: source_ips.map(canonical),
    destinationIps: destination_ips.map(canonical),
  }));

export const rulesSchema = z.array(ruleSchema).max(MAX_RULES);

/** Hetzner stores IPv6 ranges as RFC 5952 writes them, so a client may read back other text than it sent. */
function canonical(range: string): string {
  const [address, prefix] = ipaddr.parseCIDR(range);
  return `${address.toString()}/${prefix}`;
}
