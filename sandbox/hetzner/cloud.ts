import { createHash, randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { Actions } from './actions.ts';
import { PublicAddresses } from './addresses.ts';
import { locationOf, serverTypes, SYSTEM_IMAGES } from './catalogue.ts';
import { Collection } from './collection.ts';
import { invalid, notFound, refuse } from './errors.ts';
import { parseSelector } from './labels.ts';
import { LoadBalancers } from './load-balancers.ts';
import { placeOrder } from './order.ts';
import { RateLimit } from './rate-limit.ts';
import type {
  Certificate,
  CloudEvents,
  Firewall,
  FloatingIp,
  Halt,
  Image,
  Labels,
  Limits,
  Network,
  NewFirewall,
  NewImage,
  NewNetwork,
  NewServer,
  NewVolume,
  Offer,
  OperatingSystem,
  PlacementGroup,
  PrimaryIp,
  Quirks,
  Ref,
  Resource,
  Server,
  ServerStatus,
  ServerType,
  SshKey,
  Volume,
} from './types.ts';

const DEFAULT_LIMITS: Limits = {
  servers: 100,
  volumes: 100,
  requestsPerHour: 3600,
  serversPerNetwork: 100,
  placementGroups: 50,
  primaryIps: Infinity,
};
const DEFAULT_QUIRKS: Quirks = { deletedImages: 'hidden', defaultOrder: 'id:asc' };
const DEPRECATION_NOTICE_MS = 90 * 86_400_000;

/** One project's state. Its methods take effect at once, and pass by HTTP, the request log and the rate limit. */
export class Cloud {
  readonly servers = new Collection<Server>('server');
  readonly volumes = new Collection<Volume>('volume');
  readonly images = new Collection<Image>('image');
  readonly networks = new Collection<Network>('network');
  readonly firewalls = new Collection<Firewall>('firewall');
  readonly sshKeys = new Collection<SshKey>('SSH key');
  readonly placementGroups = new Collection<PlacementGroup>('placement group');
  readonly certificates = new Collection<Certificate>('certificate');
  readonly floatingIps = new Collection<FloatingIp>('floating IP');
  readonly loadBalancers: LoadBalancers = new LoadBalancers(this);
  readonly serverTypes = new Collection<ServerType>('server type');
  readonly deletedImages = new Map<number, Image>();
  readonly primaryIps = new Map<number, PrimaryIp>();
  readonly publicAddresses = new PublicAddresses();
  /** Public addresses that the API shows as `blocked`, whichever server has them. An IPv6 one is its `/64`. */
  readonly blockedAddresses = new Set<string>();

  readonly events = new EventEmitter<CloudEvents>();
  /** By server ID. The simulator plays the operating system of any other server. */
  readonly operatingSystems = new Map<number, OperatingSystem>();
  readonly limits = { ...DEFAULT_LIMITS };
  readonly quirks = { ...DEFAULT_QUIRKS };
  readonly rateLimit = new RateLimit(this.limits);
  readonly actions: Actions;

  readonly #initialLimits: Partial<Limits>;
  // Beyond 32 bits, as Hetzner's may be. No ID is issued twice, whatever the kind and even after a reset.
  #lastId = 5_000_000_000;

  constructor(actionMs: number, limits: Partial<Limits>) {
    this.actions = new Actions(actionMs);
    this.#initialLimits = { ...limits };
    this.reset();
  }

  /** Leaves only the catalogue, and the limits given at the start. Each server's end is announced. */
  reset(): void {
    this.actions.clear();
    for (const id of this.servers.keys()) this.removeServer(id);
    const { volumes, images, deletedImages, networks, firewalls, sshKeys, placementGroups, primaryIps } = this;
    for (const kind of [volumes, images, deletedImages, networks, firewalls, sshKeys, placementGroups, primaryIps]) {
      kind.clear();
    }
    for (const balancer of this.loadBalancers.all()) this.loadBalancers.remove(balancer);
    this.certificates.clear();
    this.floatingIps.clear();
    this.blockedAddresses.clear();
    this.publicAddresses.clear();
    for (const type of serverTypes()) this.serverTypes.add(type);
    for (const image of SYSTEM_IMAGES) this.addImage(image);
    Object.assign(this.limits, DEFAULT_LIMITS, this.#initialLimits);
    Object.assign(this.quirks, DEFAULT_QUIRKS);
    this.setRateLimitRemaining(Infinity);
  }

  setRateLimitRemaining(remaining: number): void {
    this.rateLimit.setRemaining(remaining);
  }

  /** `advertised` is what the API says of the stock: the truth, by default. */
  setStock(type: Ref, location: string, available: boolean, advertised = available): void {
    for (const offer of this.#offers(type, location)) Object.assign(offer, { inStock: available, advertised });
  }

  /** Ends a type for good, in one location or in all. */
  retireType(type: Ref, location?: string): void {
    for (const offer of this.#offers(type, location)) {
      offer.deprecation = { announced: new Date(Date.now() - DEPRECATION_NOTICE_MS), unavailableAfter: new Date() };
      offer.advertised = false;
    }
  }

  addNetwork({ name, ipRange, subnets, labels }: NewNetwork): Network {
    return this.networks.add({
      ...this.newResource(this.networks, name, labels),
      ipRange,
      subnets: subnets.map((net) => (typeof net === 'string' ? { ipRange: net, networkZone: 'eu-central' } : net)),
      leases: new Map(),
      protection: { delete: false },
    });
  }

  /** Deletes a network, protected or not, and detaches whatever is in it. */
  removeNetwork(network: Network): void {
    for (const server of this.servers.values()) {
      server.privateNet = server.privateNet.filter((address) => address.network !== network.id);
    }
    for (const balancer of this.loadBalancers.values()) {
      if (balancer.privateNet?.network === network.id) this.loadBalancers.detach(balancer);
    }
    this.actions.abort(network);
    this.networks.delete(network.id);
  }

  addFirewall({ name, selector, labels, rules = [] }: NewFirewall): Firewall {
    const selectors = new Set(selector === undefined ? [] : [selector]);
    // Throws now on a bad selector, which would otherwise fail every later read of a server.
    selectors.forEach(parseSelector);
    return this.firewalls.add({
      ...this.newResource(this.firewalls, name, labels),
      servers: new Set(),
      selectors,
      rules,
    });
  }

  addCertificate({ name, labels }: { name: string; labels?: Labels }): Certificate {
    return this.certificates.add({
      ...this.newResource(this.certificates, name, labels),
      domainNames: ['example.com'],
    });
  }

  addFloatingIp({ name, location = 'fsn1' }: { name: string; location?: string }): FloatingIp {
    const resource = this.newResource(this.floatingIps, name);
    return this.floatingIps.add({ ...resource, location, ip: this.publicAddresses.take({ type: 'ipv4', location }) });
  }

  addSshKey({ name }: { name: string }): SshKey {
    const key = Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), randomBytes(32)]);
    return this.sshKeys.add({
      ...this.newResource(this.sshKeys, name),
      publicKey: `ssh-ed25519 ${key.toString('base64')}`,
      fingerprint: createHash('md5').update(key).digest('hex').replace(/..\B/g, '$&:'),
    });
  }

  addPrimaryIp({ type, location }: Pick<PrimaryIp, 'type' | 'location'>): PrimaryIp {
    const id = ++this.#lastId;
    const ip = this.publicAddresses.take({ type, location });
    const primaryIp = { id, type, location, ip, server: null, autoDelete: false, created: new Date() };
    this.primaryIps.set(id, primaryIp);
    return primaryIp;
  }

  addImage({ id = ++this.#lastId, type, name, architecture, ...rest }: NewImage): Image {
    if (this.images.has(id)) refuse('uniqueness_error', `image ${id} exists`);
    return this.images.add({
      id,
      type,
      architecture,
      status: 'available',
      name: type === 'system' || type === 'app' ? (name ?? null) : null,
      description: rest.description ?? name ?? `${type} ${id}`,
      labels: { ...rest.labels },
      osFlavor: (['ubuntu', 'debian'] as const).find((flavor) => name?.startsWith(flavor)) ?? 'unknown',
      osVersion: rest.osVersion ?? null,
      diskSize: rest.diskSize ?? 5,
      created: new Date(rest.created ?? Date.now()),
      createdFrom: null,
      deprecation: null,
      deleted: null,
      protection: { delete: false },
    });
  }

  deprecateImage(id: number, unavailableAfter = new Date(Date.now() + DEPRECATION_NOTICE_MS)): void {
    this.images.require(id).deprecation = { announced: new Date(), unavailableAfter };
  }

  deleteImage(id: number): void {
    const image = this.images.require(id);
    image.deleted = new Date();
    this.images.delete(id);
    this.deletedImages.set(id, image);
  }

  /** Adds a running server. What the API would refuse, this refuses too. */
  addServer({ network, ip, ...order }: NewServer): Server {
    const { server, addresses } = placeOrder(this, { ...order, ip, networks: network === undefined ? [] : [network] });
    server.privateNet.push(...addresses);
    this.setStatus(server, 'running');
    return server;
  }

  /** Deletes a server, protected or not. Its volumes are detached and kept. */
  removeServer(id: number): void {
    const server = this.servers.require(id);
    this.setStatus(server, 'deleting');
    this.actions.abort(server);
    for (const volume of server.volumes) this.detachVolume(volume);
    for (const network of this.networks.values()) network.leases.delete(id);
    for (const firewall of this.firewalls.values()) firewall.servers.delete(id);
    for (const balancer of this.loadBalancers.values()) {
      this.loadBalancers.removeTarget(balancer, { type: 'server', server: id });
    }
    for (const primaryIp of server.primaryIps) {
      primaryIp.server = null;
      if (!primaryIp.autoDelete) continue;
      this.primaryIps.delete(primaryIp.id);
      this.publicAddresses.free(primaryIp);
    }
    server.placementGroup?.servers.delete(id);
    this.servers.delete(id);
    this.events.emit('deleted', server);
  }

  setPower(id: number, power: 'running' | 'off'): void {
    this.setStatus(this.servers.require(id), power);
  }

  addVolume({ name, size = 10, location, labels, format }: NewVolume): Volume {
    return this.volumes.add({
      ...this.newResource(this.volumes, name, labels),
      status: 'available',
      size,
      location: locationOf(location).name,
      server: null,
      format: format ?? null,
      protection: { delete: false },
    });
  }

  /** Moves the volume if it is attached elsewhere. */
  attachVolume(volumeId: number, serverId: number): void {
    const [volume, server] = [this.volumes.require(volumeId), this.servers.require(serverId)];
    if (volume.location !== server.location) invalid('server', 'the volume is in another location');
    this.detachVolume(volumeId);
    volume.server = serverId;
    server.volumes = [...server.volumes, volumeId];
  }

  detachVolume(volumeId: number): void {
    const volume = this.volumes.require(volumeId);
    const server = volume.server === null ? undefined : this.servers.get(volume.server);
    if (server) server.volumes = server.volumes.filter((id) => id !== volumeId);
    volume.server = null;
  }

  // The rest is for the routes.

  newResource<T extends Resource>(kind: Collection<T>, name: string, labels: Labels = {}): Resource {
    kind.assertNameFree(name);
    return { id: ++this.#lastId, name, labels: { ...labels }, created: new Date() };
  }

  setStatus(server: Server, status: ServerStatus, how: Halt = 'abrupt'): void {
    // No action that ends late brings a deleted server back.
    if (server.status === 'deleting') return;
    const wasUp = isUp(server);
    server.status = status;
    if (wasUp && !isUp(server)) this.events.emit('stopped', server, how);
    else if (!wasUp && isUp(server)) this.events.emit('started', server);
  }

  #offers(type: Ref, location: string | undefined): Offer[] {
    const offers = this.serverTypes
      .require(type)
      .offers.filter((offer) => offer.location === (location ?? offer.location));
    return offers.length > 0 ? offers : notFound(`location ${location} of server type ${type}`);
  }
}

export function isUp({ status }: Server): boolean {
  return status === 'running' || status === 'stopping';
}
