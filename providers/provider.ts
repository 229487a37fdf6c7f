// What fleetwright needs of a cloud provider. A look-up gives undefined only for `absent`, and throws otherwise.
import type { ManualOperation } from '../contract/activities/manual.ts';
import type { Boot } from '../contract/activities/provision.ts';
import type { ImageChoice } from '../contract/spec/pool.ts';
import type { Labels } from '../contract/values.ts';
import type { LoadBalancer, ServerTarget } from '../domain/disruption/load-balancers.ts';
import type {
  Firewall,
  FirewallRule,
  Image,
  Network,
  PlacementGroup,
  Prices,
  ProjectObject,
  Server,
  ServerType,
  UsedNetwork,
  Volume,
} from '../domain/objects/cloud.ts';
import type { Scope } from '../http/request.ts';

/** Lives as long as the worker: one for each project. */
export interface ProviderConnection {
  open(scope?: Scope): Provider;
  /** What is left of the API's rate limit, if the API has said. */
  remainingRequests(now: number): number | undefined;
}

export interface Provider {
  servers: Servers;
  volumes: Volumes;
  placementGroups: PlacementGroups;
  loadBalancers: LoadBalancers;
  diskImages: DiskImages;
  infrastructure: InfrastructureApi;
  project: Project;
  /** A request under a deadline does not wait for the rate limit, so its caller does that first. */
  awaitRateLimit(): Promise<void>;
  /** For one wait: each call gives the time until its next poll. */
  pollDelays(): () => number;
}

/** For a call that sends several requests. It runs one write under the caller's lock, within `scope`. */
export type GuardedWrite = <T>(write: (scope: Scope) => Promise<T>) => Promise<T>;

export interface Servers {
  /** An ID is never reused, so it never matches a later server. */
  get(id: number): Promise<Server | undefined>;
  getByName(name: string): Promise<Server | undefined>;
  /** Those labelled for a cluster, or else all of the project's. */
  list(cluster?: string): Promise<Server[]>;
  withLabels(labels: Labels): Promise<Server[]>;
  /** The server that a Node's provider ID names, if it names one of this provider's. */
  idOf(node: { providerId: string | undefined }): number | undefined;
  /** A name is unique, so a repeated create is refused as `name-taken` and makes no second server. */
  create(order: ServerOrder): Promise<{ id: number; actions: number[] }>;
  /** Each call of the result moves a created server one step towards running in its network. */
  booter(request: BootRequest, write: GuardedWrite): (node: 'registered' | 'absent') => Promise<BootProgress>;
  /** Replaces the whole set. */
  setLabels(id: number, labels: Labels): Promise<void>;
  setFirewall(id: number, firewall: number, to: 'applied' | 'removed'): Promise<void>;
  power(id: number, to: 'on' | 'off' | 'shutdown'): Promise<void>;
  isPoweringOff(server: Server): Promise<boolean>;
  /** Asks the system to reboot, which it may ignore. */
  reboot(id: number): Promise<void>;
  /** Overwrites the disk. Each request does that anew, so after a lost reply see `latestAction` first. */
  rebuild(id: number, system: Pick<ServerOrder, 'image' | 'userData'>): Promise<void>;
  latestAction(id: number, kind: ManualOperation): Promise<ServerAction | undefined>;
  delete(id: number): Promise<void>;
}

export interface ServerAction {
  id: number;
  status: 'running' | 'success' | 'error';
  error: string | undefined;
}

export interface ServerOrder {
  name: string;
  type: string;
  location: string;
  image: number;
  labels: Labels;
  userData: string;
  network: { id: number; subnet: string | undefined };
  publicNet: { ipv4: boolean; ipv6: boolean };
  firewalls: number[];
  sshKeys: string[];
  volumes: number[];
  placementGroup?: number | undefined;
}

export interface BootRequest {
  id: number;
  /** As `create` gave them. Undefined for a server that is adopted. */
  actions: number[] | undefined;
  network: ServerOrder['network'];
  lookUp: () => Promise<Server | undefined>;
}

export type BootProgress = Boot | { is: 'starting'; why: string };

export interface Volumes {
  list(labels: Labels): Promise<Volume[]>;
  /** A volume cannot be attached until it has been formatted. */
  create(order: VolumeOrder, write: GuardedWrite): Promise<{ volume: Volume; untilFormatted: () => Promise<void> }>;
  /** Replaces the whole set. */
  setLabels(id: number, labels: Labels): Promise<void>;
  delete(id: number): Promise<void>;
}

export type VolumeOrder = Pick<Volume, 'name' | 'size' | 'location' | 'labels'> & { format: string };

export interface PlacementGroups {
  list(labels: Labels): Promise<PlacementGroup[]>;
  /** A spread group with these labels that has room, and is not among `full`. */
  findOrCreate(
    wanted: { namePrefix: string; labels: Labels; full: ReadonlySet<number> },
    write: GuardedWrite,
  ): Promise<{ is: 'found' | 'created'; id: number; name: string }>;
  /** Replaces the whole set. */
  setLabels(id: number, labels: Labels): Promise<void>;
  delete(id: number): Promise<void>;
}

/** Images of a server's disk. They outlive the server. */
export interface DiskImages {
  list(labels: Labels): Promise<Image[]>;
  /** It is `usable` only some time later. Each request makes another, so after a lost reply see `list` first. */
  create(server: number, image: { description: string; labels: Labels }): Promise<void>;
  delete(id: number): Promise<void>;
}

export interface LoadBalancers {
  list(): Promise<LoadBalancer[]>;
  addTarget(target: ServerTarget): Promise<void>;
  removeTarget(target: ServerTarget): Promise<void>;
}

/** What a created cluster has besides its hosts. A name is unique, so a repeated create is refused as `name-taken`. */
export interface InfrastructureApi {
  networks(): Promise<UsedNetwork[]>;
  firewalls(): Promise<Firewall[]>;
  certificates(): Promise<ProjectObject[]>;
  /** By location. */
  networkZones(): Promise<Record<string, string>>;
  createNetwork(network: Omit<Network, 'id'> & { zone: string; labels: Labels }): Promise<number>;
  createFirewall(firewall: Pick<Firewall, 'name' | 'labels' | 'rules'>): Promise<number>;
  createLoadBalancer(balancer: LoadBalancerOrder): Promise<number>;
  setRules(firewall: number, rules: readonly FirewallRule[]): Promise<void>;
  setPublicInterface(balancer: number, to: 'enabled' | 'disabled'): Promise<void>;
  addService(balancer: number, port: number): Promise<void>;
  /** Replaces the whole set. */
  setLabels(object: Pick<ProjectObject, 'kind' | 'id'>, labels: Labels): Promise<void>;
  delete(object: Pick<ProjectObject, 'kind' | 'id'>): Promise<void>;
}

export interface LoadBalancerOrder extends Pick<LoadBalancer, 'name' | 'labels' | 'type' | 'location'> {
  network: number;
  publicInterface: 'enabled' | 'disabled';
  /** Of its one TCP service, and of its targets. */
  port: number;
}

/** What is on sale, and what the project has that fleetwright only reads. */
export interface Project {
  serverTypes(): Promise<ServerType[]>;
  prices(): Promise<Prices>;
  images(choice: ImageChoice): Promise<Image[]>;
  networks(): Promise<Network[]>;
  network(id: number): Promise<Network | undefined>;
  sshKeys(): Promise<{ id: number; name: string }[]>;
  firewalls(): Promise<{ id: number; name: string }[]>;
  /** The label selectors by which any firewall is applied. */
  firewallSelectors(): Promise<string[]>;
}
