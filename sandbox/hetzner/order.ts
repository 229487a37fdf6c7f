import { overlaps, pickAddress } from './addresses.ts';
import { isRetired, locationOf } from './catalogue.ts';
import { invalid, limitExceeded, notFound, refuse } from './errors.ts';
import { assertFirewallsFit, selects } from './firewalls.ts';
import type { Project } from './project.ts';
import type { Firewall, Image, NewServer, Offer, PlacementGroup, PrimaryIp, Ref, Server, ServerType } from './types.ts';

const MAX_SERVERS_PER_GROUP = 10;
export const MAX_VOLUMES_PER_SERVER = 16;

export interface Order extends Omit<NewServer, 'location' | 'network'> {
  location?: Ref;
  networks: readonly Ref[];
  volumes?: readonly number[];
  placementGroup?: number;
  start?: boolean;
  /** For each family: a new address (the default), none, or the ID of a primary IP. */
  publicNet?: Record<PrimaryIp['type'], boolean | number>;
}

export interface PlacedOrder {
  server: Server;
  /** Held for the server, which is not attached yet. */
  addresses: Server['privateNet'];
}

/** Adds an `initializing` server, or refuses with nothing changed. */
export function placeOrder(cloud: Project, order: Order): PlacedOrder {
  const serverType = cloud.serverTypes.find(order.serverType) ?? invalid('server_type', 'unknown server type');
  const { location, inStock } = chooseOffer(serverType, order.location);
  const image = chooseImage(cloud, order.image, serverType);
  const sshKeys = (order.sshKeys ?? []).map((ref) => cloud.sshKeys.find(ref)?.id ?? invalid('ssh_keys', 'unknown key'));
  const publicNet = choosePublicNet(cloud, order, location);
  const addresses = chooseAddresses(cloud, order, location);
  const firewalls = chooseFirewalls(cloud, order, publicNet.length > 0);
  const placementGroup = choosePlacementGroup(cloud, order.placementGroup);
  checkVolumes(cloud, order.volumes ?? [], location);
  // Hetzner's Terraform provider creates a private server stopped and with no interface, and attaches it afterwards.
  if (order.start !== false && publicNet.length + addresses.length === 0)
    invalid('public_net', 'a server needs a network interface');

  const newIps = publicNet.filter((choice) => typeof choice === 'string').length;
  if (cloud.servers.size >= cloud.limits.servers) limitExceeded('server_limit');
  if (newIps > 0 && cloud.primaryIps.size + newIps > cloud.limits.primaryIps) limitExceeded('primary_ip_limit');
  if (!inStock) refuse('resource_unavailable', 'error during placement');

  // The order of Hetzner's checks is unknown. With the name last, no other refusal proves that the name is free.
  const resource = cloud.newResource(cloud.servers, order.name, order.labels);
  const primaryIps = publicNet.map((choice) =>
    typeof choice === 'string'
      ? Object.assign(cloud.addPrimaryIp({ type: choice, location }), { autoDelete: true })
      : choice,
  );
  const server = cloud.servers.add({
    ...resource,
    status: 'initializing',
    userData: order.userData ?? '',
    serverType,
    location,
    image,
    privateNet: [],
    publicIpv4: primaryIps.find(({ type }) => type === 'ipv4')?.ip ?? null,
    primaryIps,
    protection: { delete: false, rebuild: false },
    sshKeys,
    volumes: [],
    placementGroup,
  });
  for (const primaryIp of primaryIps) primaryIp.server = server.id;
  for (const { network, ip } of addresses) cloud.networks.require(network).leases.set(server.id, ip);
  for (const firewall of firewalls) firewall.servers.add(server.id);
  placementGroup?.servers.add(server.id);
  return { server, addresses };
}

function chooseOffer(type: ServerType, location: Ref | undefined): Offer {
  const wanted = location === undefined ? undefined : locationOf(location).name;
  const offers = type.offers.filter((offer) => !isRetired(offer) && offer.location === (wanted ?? offer.location));
  return (
    offers.find(({ inStock }) => inStock) ?? offers[0] ?? invalid('location', 'unsupported location for server type')
  );
}

export function chooseImage(cloud: Project, ref: Ref, type: ServerType): Image {
  const image =
    cloud.images.get(Number(ref)) ??
    cloud.images.all().find(({ name, architecture }) => name === ref && architecture === type.architecture);
  if (!image || isRetired(image)) invalid('image', 'unknown image');
  if (image.status !== 'available') invalid('image', 'the image is not available yet');
  if (image.architecture !== type.architecture) invalid('image', 'image and server type differ in architecture');
  if (image.diskSize > type.disk) invalid('image', "the image is larger than the server type's disk");
  return image;
}

/** Gives the primary IP to assign, or the family of one to make. */
function choosePublicNet(cloud: Project, order: Order, location: string): (PrimaryIp | PrimaryIp['type'])[] {
  return (['ipv4', 'ipv6'] as const).flatMap<PrimaryIp | PrimaryIp['type']>((type) => {
    const wanted = order.publicNet?.[type] ?? true;
    if (typeof wanted === 'boolean') return wanted ? [type] : [];
    const primaryIp = cloud.primaryIps.get(wanted) ?? notFound('primary IP');
    if (primaryIp.type !== type) refuse('primary_ip_version_mismatch', `the primary IP is not ${type}`);
    if (primaryIp.server !== null) refuse('primary_ip_assigned', 'the primary IP is assigned');
    if (primaryIp.location !== location) refuse('primary_ip_datacenter_mismatch', 'the primary IP is elsewhere');
    return [primaryIp];
  });
}

function chooseAddresses(cloud: Project, { networks: refs, ip }: Order, location: string): Server['privateNet'] {
  const networks = refs.map((ref) => cloud.networks.require(ref));
  return networks.map((network, index) => {
    if (networks.slice(0, index).some((other) => overlaps(network, other))) {
      refuse('networks_overlap', 'the networks overlap');
    }
    return { network: network.id, ip: pickAddress(network, { location, ip }, cloud.limits.serversPerNetwork) };
  });
}

function chooseFirewalls(cloud: Project, { firewalls = [], labels = {} }: Order, isPublic: boolean): Firewall[] {
  const named = firewalls.map((ref) => cloud.firewalls.require(ref));
  const selected = cloud.firewalls.all().filter((firewall) => selects(firewall, labels));
  if (isPublic || named.length > 0) assertFirewallsFit([...named, ...selected], isPublic);
  return named;
}

function choosePlacementGroup(cloud: Project, id: number | undefined): PlacementGroup | null {
  if (id === undefined) return null;
  const group = cloud.placementGroups.require(id);
  if (group.servers.size >= MAX_SERVERS_PER_GROUP) {
    refuse('placement_group_member_limit_reached', 'the placement group is full');
  }
  return group;
}

function checkVolumes(cloud: Project, ids: readonly number[], location: string): void {
  if (ids.length > MAX_VOLUMES_PER_SERVER) invalid('volumes', 'too many volumes');
  for (const id of ids) {
    const volume = cloud.volumes.require(id);
    cloud.actions.assertIdle(volume);
    if (volume.location !== location) invalid('volumes', 'the volume is in another location');
    if (volume.server !== null) refuse('volume_already_attached', 'the volume is attached to a server');
  }
}
