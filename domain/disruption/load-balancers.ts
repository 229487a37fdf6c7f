// How a server is taken out of Hetzner's load balancers, and what is noted so that it can be put back.
import { z } from 'zod';
import { readAnnotation } from '../../contract/stored/annotations.ts';
import type { Labels } from '../../contract/values.ts';
import type { ProjectObject } from '../objects/cloud.ts';
import type { Node, Requirement } from '../objects/kubernetes.ts';
import { selects } from '../objects/selectors.ts';

/** An annotation of its own on the Node, since a 0.1.0 worker would drop a new key of the cordon or the journal. */
export const DEREGISTERED = 'fleetwright/deregistered';

export interface LoadBalancer extends ProjectObject {
  type: string;
  location: string;
  /** Undefined without a public interface. */
  publicIpv4: string | undefined;
  /** The cloud controller keeps its server targets in step with the Nodes. */
  forService: boolean;
  privateNets: { network: number; ip: string }[];
  services: { port: number; targetPort: number }[];
  serverTargets: ServerTarget[];
  selectors: string[];
  /** Every server that gets traffic, directly or through a selector. */
  servers: { id: number; healthy: boolean }[];
}

const serverTargetSchema = z.object({
  loadBalancer: z.number(),
  server: z.number(),
  usePrivateIp: z.boolean(),
  /** Only if it is not the address that Hetzner picks by itself. */
  ipv6: z.string().optional(),
});

const isOwnLabel = (key: string): boolean => key.startsWith('fleetwright/');

/** What was taken away: targets from load balancers, and labels from the server. Written before either. */
const deregisteredSchema = z.looseObject({
  targets: z.array(serverTargetSchema),
  labels: z.record(z.string(), z.string()),
});

export type ServerTarget = z.output<typeof serverTargetSchema>;
export type Deregistered = z.output<typeof deregisteredSchema>;

export function deregisteredOf(node: Node): Deregistered | undefined {
  return readAnnotation(deregisteredSchema, node, DEREGISTERED);
}

const TERM = /^(?<not>!?)\s*(?<key>[\w./-]+)\s*(?:(?<operator>==?|!=|\s(?:not)?in\b)\s*\(?(?<values>[^()]*)\)?)?$/;

/** Undefined for syntax that Hetzner does not document. */
export function parseSelector(selector: string): Requirement[] | undefined {
  const terms = selector.split(/,(?![^(]*\))/).map((term) => {
    const { not, key, operator, values = '' } = TERM.exec(term.trim())?.groups ?? {};
    if (key === undefined) return undefined;
    if (operator === undefined) return { key, operator: not ? 'DoesNotExist' : 'Exists', values: [] };
    const isNegated = operator === '!=' || operator.endsWith('notin');
    return { key, operator: isNegated ? 'NotIn' : 'In', values: values.split(',').map((value) => value.trim()) };
  });
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

function matches(selector: string, labels: Labels): boolean | undefined {
  const requirements = parseSelector(selector);
  return requirements && selects(requirements, labels);
}

export function hasServer(balancer: LoadBalancer, id: number): boolean {
  return balancer.servers.some((server) => server.id === id);
}

export function isLastHealthy(balancer: LoadBalancer, id: number): boolean {
  const healthy = balancer.servers.filter((server) => server.healthy);
  return healthy.length > 0 && healthy.every((server) => server.id === id);
}

export function isSelected({ selectors }: LoadBalancer, labels: Labels): boolean {
  return selectors.some((selector) => matches(selector, labels) === true);
}

/** Whether a new host with these labels becomes a target with nobody's help. */
export function wouldTarget(balancer: LoadBalancer, labels: Labels): boolean {
  return balancer.forService || balancer.selectors.some((selector) => matches(selector, labels) !== false);
}

/**
 * The labels that a server keeps so that no load balancer selects it, and the selectors that match all the same.
 * Ours never go, since they say whose the server is. Nor does one whose loss would change the server's firewalls:
 * hetzner-k3s, for one, applies its firewall by the label `cluster`.
 */
export function deselect(
  labels: Labels,
  balancerSelectors: readonly string[],
  firewallSelectors: readonly string[],
): { kept: Labels; stillSelecting: string[] } {
  const isHarmless = (fewer: Labels): boolean =>
    firewallSelectors.every((each) => matches(each, fewer) === (matches(each, labels) ?? 'unknown')) &&
    balancerSelectors.every((each) => !matches(each, fewer) || matches(each, labels));
  let kept = labels;
  for (const selector of balancerSelectors) {
    if (!matches(selector, kept)) continue;
    // The last term tends to be the narrowest, as `role` is after `cluster`.
    const fewer = (parseSelector(selector) ?? [])
      .filter(({ key }) => !isOwnLabel(key))
      .map(({ key }) => Object.fromEntries(Object.entries(kept).filter(([name]) => name !== key)))
      .findLast((each) => !matches(selector, each) && isHarmless(each));
    kept = fewer ?? kept;
  }
  return { kept, stillSelecting: balancerSelectors.filter((selector) => matches(selector, kept) !== false) };
}

/** A label that somebody has set since keeps its new value. */
export function withLabelsBack(labels: Labels, { labels: removed }: Deregistered): Labels {
  return { ...Object.fromEntries(Object.entries(removed).filter(([key]) => !isOwnLabel(key))), ...labels };
}
