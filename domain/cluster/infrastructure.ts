// A created cluster's network, firewall and load balancer: whose they are, and what they should be.

import ipaddr from 'ipaddr.js';
import { CREATION_STAGES, type CreationStage } from '../../contract/activities/cluster.ts';
import { grouped, own } from '../../contract/collections.ts';
import type { Problem } from '../../contract/failures.ts';
import { ownNames } from '../../contract/spec/effective.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { digest } from '../../contract/stored/digest.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped } from '../../contract/text/words.ts';
import type { Labels } from '../../contract/values.ts';
import { API_PORT } from '../control-plane/access.ts';
import type { LoadBalancer } from '../disruption/load-balancers.ts';
import type { Firewall, FirewallRule, Network, Prices, ProjectObject, Server, UsedNetwork } from '../objects/cloud.ts';

/** Clear of k3s's pod and service ranges. A pool's `subnet` lies beside the first. */
const NETWORK = { range: '10.0.0.0/16', subnet: '10.0.0.0/20' };
export const LOAD_BALANCER_TYPE = 'lb11';

export interface ProjectObjects {
  networks: UsedNetwork[];
  firewalls: Firewall[];
  balancers: LoadBalancer[];
}

export interface Infrastructure {
  network: UsedNetwork | undefined;
  firewall: Firewall | undefined;
  balancer: LoadBalancer | undefined;
  /** Those three, as far as they exist. Each has the same labels, so any one says all. */
  objects: ProjectObject[];
  creation: string | undefined;
  stage: CreationStage | undefined;
  clusterUid: string | undefined;
}

/** Only what fleetwright made, and not a network that the spec names. */
export function infrastructureOf(cluster: string, { networks, firewalls, balancers }: ProjectObjects): Infrastructure {
  const isOurs = ({ labels }: ProjectObject): boolean => labels[LABEL.cluster] === cluster && LABEL.creation in labels;
  const [network, firewall, balancer] = [networks.find(isOurs), firewalls.find(isOurs), balancers.find(isOurs)];
  const objects = [firewall, balancer, network].filter((object) => object !== undefined);
  const values = (key: string): string[] => objects.flatMap(({ labels }) => labels[key] ?? []);
  return {
    network,
    firewall,
    balancer,
    objects,
    creation: values(LABEL.creation)[0],
    stage: CREATION_STAGES.findLast((stage) => values(LABEL.stage).includes(stage)),
    clusterUid: values(LABEL.clusterUid)[0],
  };
}

export function infrastructureLabels(
  cluster: string,
  { creation, stage, clusterUid }: Pick<Infrastructure, 'stage' | 'clusterUid'> & { creation: string },
): Labels {
  return {
    [LABEL.cluster]: cluster,
    [LABEL.creation]: creation,
    [LABEL.stage]: stage ?? 'prepared',
    ...(clusterUid && { [LABEL.clusterUid]: clusterUid }),
  };
}

/** The first server is bought before the cluster has a UID. */
export function isServerOf(
  cluster: string,
  { creation, clusterUid }: Infrastructure,
  { labels }: Pick<Server, 'labels'>,
): boolean {
  const has = (key: string, value: string | undefined): boolean => value !== undefined && labels[key] === value;
  return has(LABEL.cluster, cluster) && (has(LABEL.clusterUid, clusterUid) || has(LABEL.creation, creation));
}

/** `spec` is as parsed, in which the network has no name unless it is one that exists. */
export function takenNames(spec: Spec, all: ProjectObjects, servers: readonly Server[]): string[] {
  const [names, own] = [ownNames(spec), infrastructureOf(spec.name, all)];
  const wanted: [readonly ProjectObject[], string | false][] = [
    [all.networks, spec.hetzner.network === '' && names.network],
    [all.firewalls, names.firewall],
    [all.balancers, names.loadBalancer],
  ];
  const foreign = wanted.flatMap(([objects, name]) =>
    objects.filter((each) => each.name === name && !own.objects.includes(each)),
  );
  const strangers = servers.filter((server) => !isServerOf(spec.name, own, server)).map(({ name }) => name);
  return [
    ...foreign.map(
      ({ kind, name }) =>
        `The project has a ${kind.replace('-', ' ')} ${name} that fleetwright did not make for this cluster.`,
    ),
    ...(strangers.length > 0
      ? [`Another cluster ${spec.name} has servers in the project: ${capped(strangers, 3)}.`]
      : []),
  ];
}

export function plannedNetwork({ name, pools }: Spec): Omit<Network, 'id'> {
  const subnets = Object.values(pools).flatMap(({ subnet }) => subnet ?? []);
  return { name, range: NETWORK.range, subnets: [...new Set([NETWORK.subnet, ...subnets])] };
}

function contains(range: string, address: string): boolean {
  const [parsed, [base, bits]] = [ipaddr.process(address), ipaddr.parseCIDR(range)];
  return parsed.kind() === base.kind() && parsed.match(base, bits);
}

export function subnetFaults({ range, subnets }: Omit<Network, 'id'>): string[] {
  const start = (subnet: string): string => subnet.replace(/\/.*/, '');
  return subnets.flatMap((subnet, index) => {
    const other = subnets
      .slice(0, index)
      .find((each) => contains(each, start(subnet)) || contains(subnet, start(each)));
    if (other) return [`The subnet ${subnet} overlaps ${other}.`];
    return contains(range, start(subnet)) ? [] : [`The subnet ${subnet} is outside the network's ${range}.`];
  });
}

export function apiRules(allowedRanges: readonly string[]): FirewallRule[] {
  return [{ direction: 'in', protocol: 'tcp', port: String(API_PORT), sources: [...new Set(allowedRanges)].sort() }];
}

export function hasRules({ rules }: Firewall, wanted: readonly FirewallRule[]): boolean {
  return digest(rules.map((rule) => ({ ...rule, sources: rule.sources.toSorted() }))) === digest(wanted);
}

export function unreachableFrom(address: string, allowedRanges: readonly string[]): Problem | undefined {
  if (allowedRanges.some((range) => contains(range, address))) return undefined;
  return {
    type: 'InvalidSpec',
    message: `The worker's address is ${address}, which api.allowedRanges does not have, so it could not reach the API.`,
    advice: `Add ${address} to api.allowedRanges. Then start the run again.`,
  };
}

function opensApi({ direction, protocol, port = 'any' }: FirewallRule): boolean {
  const [from = 0, to = from] = port === 'any' ? [0, Infinity] : port.split('-').map(Number);
  return direction === 'in' && protocol === 'tcp' && from <= API_PORT && API_PORT <= to;
}

/** Who else can reach the API. A server's firewalls add up. */
export function exposureWarnings(spec: Spec, firewalls: readonly Firewall[]): string[] {
  const { api, hetzner } = spec;
  const wider = firewalls.filter(
    ({ name, rules }) => hetzner.firewalls.includes(name) && name !== ownNames(spec).firewall && rules.some(opensApi),
  );
  return [
    ...(api?.loadBalancer === 'public'
      ? ['The load balancer is public, and no firewall guards one, so everyone can reach the API.']
      : []),
    ...(api?.allowedRanges.some((range) => range.endsWith('/0'))
      ? ['api.allowedRanges opens the API to everyone.']
      : []),
    ...wider.map(({ name }) => `Firewall ${name} opens port ${API_PORT} too, beyond api.allowedRanges.`),
  ];
}

/** A network spans one zone. */
export function zoneFault({ pools }: Spec, zones: Readonly<Record<string, string>>): string | undefined {
  const locations = [...new Set(Object.values(pools).flatMap((pool) => pool.locations))].filter((each) =>
    own(zones, each),
  );
  const byZone = [...grouped(locations, (location) => own(zones, location))];
  if (byZone.length < 2) return undefined;
  return `A network spans one zone, and the locations are in several: ${byZone.map(([zone, some]) => `${some.join(', ')} in ${zone}`).join('; ')}.`;
}

export function balancerCost(
  { type, location }: Pick<LoadBalancer, 'type' | 'location'>,
  prices: Prices | undefined,
): number | undefined {
  return prices?.loadBalancerMonthly?.[type]?.[location];
}
