// The simulator's state, in the shapes of the API's replies.
import { gatewayOf } from './addresses.ts';
import { LOAD_BALANCER_TYPES, locationOf, LOCATIONS, MONTHLY_PRICES } from './catalogue.ts';
import type { Cloud } from './cloud.ts';
import { firewallsOf } from './firewalls.ts';
import { parseSelector } from './labels.ts';
import type {
  Action,
  Certificate,
  Deprecation,
  Firewall,
  FloatingIp,
  Image,
  LoadBalancer,
  LoadBalancerType,
  Location,
  Network,
  Offer,
  PlacementGroup,
  PrimaryIp,
  Resource,
  Server,
  ServerType,
  SshKey,
  Target,
  Volume,
} from './types.ts';

const VAT_PERCENT = 19;
/** After this many hours, a month costs no more. */
const BILLED_HOURS = 624;
const INCLUDED_TRAFFIC = 20 * 2 ** 40;

/** To the second, so that resources made in quick succession tie on `created`, as they do at Hetzner. */
function time(date: Date): string {
  return `${date.toISOString().slice(0, 19)}+00:00`;
}

function resource({ id, name, labels, created }: Resource | Image): object {
  return { id, name, labels, created: time(created) };
}

function deprecation(notice: Deprecation | null | undefined): object | null {
  return notice ? { announced: time(notice.announced), unavailable_after: time(notice.unavailableAfter) } : null;
}

function money(net: number): object {
  return { net: net.toFixed(10), gross: (net * (1 + VAT_PERCENT / 100)).toFixed(10) };
}

function rent(location: string, monthly: number): object {
  return { location, price_hourly: money(monthly / BILLED_HOURS), price_monthly: money(monthly) };
}

function offerPrice({ location, monthlyPrice }: Pick<Offer, 'location' | 'monthlyPrice'>): object {
  return {
    ...rent(location, monthlyPrice),
    included_traffic: INCLUDED_TRAFFIC,
    price_per_tb_traffic: money(MONTHLY_PRICES.trafficTb),
  };
}

export function pricing(types: readonly ServerType[]): object {
  const floatingIp = { price_monthly: money(MONTHLY_PRICES.floatingIp) };
  return {
    currency: 'EUR',
    vat_rate: VAT_PERCENT.toFixed(2),
    server_types: types.map(({ id, name, offers }) => ({ id, name, prices: offers.map(offerPrice) })),
    primary_ips: [{ type: 'ipv4', prices: LOCATIONS.map(({ name }) => rent(name, MONTHLY_PRICES.primaryIpv4)) }],
    floating_ip: floatingIp,
    floating_ips: [{ type: 'ipv4', prices: LOCATIONS.map(({ name }) => ({ location: name, ...floatingIp })) }],
    image: { price_per_gb_month: money(MONTHLY_PRICES.imageGb) },
    volume: { price_per_gb_month: money(MONTHLY_PRICES.volumeGb) },
    server_backup: { percentage: '20.00' },
    load_balancer_types: LOAD_BALANCER_TYPES.map((type) => ({
      id: type.id,
      name: type.name,
      prices: balancerPrices(type),
    })),
  };
}

export function location({ networkZone, ...place }: Location): object {
  return { ...place, description: place.city, network_zone: networkZone };
}

export function serverType({ offers, cpuType, ...type }: ServerType): object {
  return {
    ...type,
    description: type.name.toUpperCase(),
    cpu_type: cpuType,
    storage_type: 'local',
    prices: offers.map(offerPrice),
    deprecation: offers.every((offer) => offer.deprecation) ? deprecation(offers[0]?.deprecation) : null,
    locations: offers.map((offer) => ({
      id: locationOf(offer.location).id,
      name: offer.location,
      deprecation: deprecation(offer.deprecation),
      available: offer.advertised,
      recommended: offer.advertised,
    })),
  };
}

export function image(source: Image): object {
  return {
    ...resource(source),
    type: source.type,
    status: source.status,
    description: source.description,
    architecture: source.architecture,
    os_flavor: source.osFlavor,
    os_version: source.osVersion,
    disk_size: source.diskSize,
    image_size: source.type === 'snapshot' && source.status === 'available' ? 1.5 : null,
    created_from: source.createdFrom,
    bound_to: null,
    rapid_deploy: source.type === 'system',
    protection: source.protection,
    deprecation: deprecation(source.deprecation),
    deleted: source.deleted && time(source.deleted),
  };
}

export function server(source: Server, cloud: Cloud): object {
  const imageHidden = source.image.deleted !== null && cloud.quirks.deletedImages === 'hidden';
  return {
    ...resource(source),
    status: source.status,
    server_type: serverType(source.serverType),
    location: location(locationOf(source.location)),
    image: imageHidden ? null : image(source.image),
    public_net: publicNet(source, cloud),
    private_net: source.privateNet.map((address) => ({ ...address, alias_ips: [], mac_address: mac(address.ip) })),
    protection: source.protection,
    volumes: source.volumes,
    placement_group: source.placementGroup && placementGroup(source.placementGroup),
    primary_disk_size: source.serverType.disk,
    // Hetzner does not promise that this follows running actions, so here it gives no warning of a 423.
    locked: false,
    iso: null,
    rescue_enabled: false,
    backup_window: null,
    outgoing_traffic: null,
    ingoing_traffic: null,
    included_traffic: INCLUDED_TRAFFIC,
    // Hetzner's documentation does not say whether those that select the server by label are listed.
    load_balancers: cloud.loadBalancers.targeting(source).map(({ id }) => id),
  };
}

function publicNet(source: Server, cloud: Cloud): object {
  const [v4, v6] = ['ipv4', 'ipv6'].map((family) => source.primaryIps.find(({ type }) => type === family));
  const address = ({ id, ip }: PrimaryIp): object => ({ id, ip, blocked: cloud.blockedAddresses.has(ip) });
  return {
    ipv4: v4 ? { ...address(v4), dns_ptr: `static.${v4.ip}.sandbox.invalid` } : null,
    ipv6: v6 ? { ...address(v6), dns_ptr: [] } : null,
    floating_ips: [],
    firewalls: firewallsOf(source, cloud.firewalls.all()).map(({ id }) => ({ id, status: 'applied' })),
  };
}

function mac(ip: string): string {
  return ['86:00', ...ip.split('.').map((octet) => Number(octet).toString(16).padStart(2, '0'))].join(':');
}

export function volume(source: Volume): object {
  return {
    ...resource(source),
    status: source.status,
    size: source.size,
    location: location(locationOf(source.location)),
    server: source.server,
    assignee: source.server === null ? null : { id: source.server, type: 'server' },
    linux_device: `/dev/disk/by-id/scsi-0HC_Volume_${source.id}`,
    format: source.format,
    protection: source.protection,
  };
}

export function network(source: Network, cloud: Cloud): object {
  return {
    ...resource(source),
    ip_range: source.ipRange,
    subnets: source.subnets.map(({ ipRange, networkZone }) => ({
      type: 'cloud',
      ip_range: ipRange,
      network_zone: networkZone,
      gateway: gatewayOf(source),
    })),
    servers: [...source.leases.keys()].filter((id) => cloud.servers.has(id)),
    routes: [],
    load_balancers: [...source.leases.keys()].filter((id) => cloud.loadBalancers.has(id)),
    protection: source.protection,
    expose_routes_to_vswitch: false,
  };
}

export function firewall(source: Firewall, cloud: Cloud): object {
  const target = (id: number): object => ({ type: 'server', server: { id } });
  const bySelector = [...source.selectors].map((selector) => {
    const matches = parseSelector(selector);
    const servers = cloud.servers.all().filter(({ labels, primaryIps }) => primaryIps.length > 0 && matches(labels));
    return {
      type: 'label_selector',
      label_selector: { selector },
      applied_to_resources: servers.map(({ id }) => target(id)),
    };
  });
  const rules = source.rules.map(
    ({ sourceIps = [], destinationIps = [], port = null, description = null, ...rule }) => ({
      ...rule,
      port,
      description,
      source_ips: sourceIps,
      destination_ips: destinationIps,
    }),
  );
  return { ...resource(source), rules, applied_to: [...[...source.servers].map(target), ...bySelector] };
}

function balancerPrices({ monthlyPrice }: LoadBalancerType): object[] {
  return LOCATIONS.map(({ name }) => offerPrice({ location: name, monthlyPrice }));
}

export function loadBalancerType(type: LoadBalancerType): object {
  return {
    id: type.id,
    name: type.name,
    description: type.name.toUpperCase(),
    max_connections: 10_000,
    max_services: type.maxServices,
    max_targets: type.maxTargets,
    max_assigned_certificates: 10,
    deprecation: null,
    prices: balancerPrices(type),
  };
}

export function loadBalancer(source: LoadBalancer, cloud: Cloud): object {
  const none = { ip: null, dns_ptr: null };
  return {
    ...resource(source),
    load_balancer_type: loadBalancerType(source.type),
    location: location(locationOf(source.location)),
    algorithm: { type: source.algorithm },
    public_net: { enabled: source.publicInterface, ipv4: { ...none, ip: source.publicIpv4 }, ipv6: none },
    private_net: source.privateNet ? [source.privateNet] : [],
    services: source.services.map(({ listenPort, destinationPort, proxyProtocol = false, healthCheck }) => ({
      protocol: 'tcp',
      listen_port: listenPort,
      destination_port: destinationPort,
      proxyprotocol: proxyProtocol,
      health_check: { protocol: 'tcp', port: destinationPort, interval: 15, timeout: 10, retries: 3, ...healthCheck },
    })),
    targets: source.targets.map((target) => balancerTarget(source, target, cloud)),
    protection: source.protection,
    outgoing_traffic: null,
    ingoing_traffic: null,
    included_traffic: INCLUDED_TRAFFIC,
  };
}

function balancerTarget(balancer: LoadBalancer, target: Target, cloud: Cloud): object | undefined {
  const health = (status: string): object[] =>
    balancer.services.map(({ listenPort }) => ({ listen_port: listenPort, status }));
  if (target.type === 'ip') return { type: target.type, ip: { ip: target.ip }, health_status: health('unknown') };
  const use_private_ip = target.usePrivateIp ?? false;
  const targets = cloud.loadBalancers.resolve(balancer, target).map(({ server, ip }) => ({
    type: 'server',
    server: { id: server.id, ip },
    health_status: health(cloud.loadBalancers.isHealthy(balancer, server) ? 'healthy' : 'unhealthy'),
    use_private_ip,
  }));
  if (target.type === 'server') return targets[0];
  return { type: target.type, label_selector: { selector: target.selector }, targets, use_private_ip };
}

export function sshKey(source: SshKey): object {
  return { ...resource(source), fingerprint: source.fingerprint, public_key: source.publicKey };
}

export function certificate(source: Certificate): object {
  return {
    ...resource(source),
    type: 'managed',
    domain_names: source.domainNames,
    status: { issuance: 'pending', renewal: 'unavailable' },
    certificate: null,
    fingerprint: null,
    not_valid_before: null,
    not_valid_after: null,
    used_by: [],
  };
}

export function primaryIp(source: PrimaryIp & Resource, cloud: Cloud): object {
  return {
    ...resource(source),
    ...reservedAddress(source, cloud),
    type: source.type,
    location: location(locationOf(source.location)),
    auto_delete: source.autoDelete,
    assignee_type: 'server',
    assignee_id: source.server,
  };
}

export function floatingIp(source: FloatingIp, cloud: Cloud): object {
  return {
    ...resource(source),
    ...reservedAddress(source, cloud),
    type: 'ipv4',
    home_location: location(locationOf(source.location)),
    description: null,
    server: null,
  };
}

function reservedAddress({ ip }: { ip: string }, cloud: Cloud): object {
  return { ip, blocked: cloud.blockedAddresses.has(ip), dns_ptr: [], protection: { delete: false } };
}

export function placementGroup(source: PlacementGroup): object {
  return { ...resource(source), type: 'spread', servers: [...source.servers] };
}

export function action({ id, command, resources, started, state }: Action): object {
  return {
    id,
    command,
    resources,
    status: state.status,
    progress: state.status === 'running' ? 0 : 100,
    started: time(started),
    finished: state.status === 'running' ? null : time(state.finished),
    error: state.status === 'error' ? state.error : null,
  };
}
