import { contains } from './addresses.ts';
import { limitExceeded, refuse } from './errors.ts';
import { parseSelector } from './labels.ts';
import type { Firewall, FirewallRule, Labels, Server } from './types.ts';

const MAX_FIREWALLS_PER_SERVER = 5;

export function selects(firewall: Firewall, labels: Labels): boolean {
  return [...firewall.selectors].some((selector) => parseSelector(selector)(labels));
}

/** `firewalls` is all that the server would have, selector matches included. */
export function assertFirewallsFit(firewalls: readonly Firewall[], isPublic: boolean): void {
  if (!isPublic) refuse('private_net_only_server', 'a firewall needs a public interface');
  if (new Set(firewalls).size > MAX_FIREWALLS_PER_SERVER) limitExceeded('firewalls_per_server_limit');
}

/** Firewalls cover the public interface only, so a server without one has none. */
export function firewallsOf(server: Server, all: readonly Firewall[]): Firewall[] {
  if (server.primaryIps.length === 0) return [];
  return all.filter((firewall) => firewall.servers.has(server.id) || selects(firewall, server.labels));
}

/** Whether a TCP connection from an IPv4 address gets to a public port. Without a firewall, every one does. */
export function admits(server: Server, all: readonly Firewall[], source: string, port: number): boolean {
  const firewalls = firewallsOf(server, all);
  const matches = (rule: FirewallRule): boolean => {
    const [first = NaN, last = first] = rule.port === 'any' ? [1, 65_535] : (rule.port ?? '').split('-').map(Number);
    const isFromSource = (rule.sourceIps ?? []).some(
      (range) => !range.includes(':') && contains(range, `${source}/32`),
    );
    return rule.direction === 'in' && rule.protocol === 'tcp' && first <= port && port <= last && isFromSource;
  };
  return firewalls.length === 0 || firewalls.some(({ rules }) => rules.some(matches));
}
