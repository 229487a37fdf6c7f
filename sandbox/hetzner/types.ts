export type Labels = Record<string, string>;
export type Architecture = 'x86' | 'arm';

/** A resource's ID or its name. */
export type Ref = number | string;

export interface Deprecation {
  announced: Date;
  unavailableAfter: Date;
}

export interface Location {
  id: number;
  name: string;
  city: string;
  country: string;
  latitude: number;
  longitude: number;
  networkZone: string;
}

/** A server type in one location. */
export interface Offer {
  location: string;
  monthlyPrice: number;
  inStock: boolean;
  /** What the API shows as `available`. At Hetzner that is a hint, which can differ from the stock. */
  advertised: boolean;
  deprecation: Deprecation | null;
}

export interface ServerType {
  id: number;
  name: string;
  cores: number;
  /** In GB, as is `disk`. */
  memory: number;
  disk: number;
  architecture: Architecture;
  cpuType: 'shared' | 'dedicated';
  offers: Offer[];
}

export interface Resource {
  id: number;
  name: string;
  labels: Labels;
  created: Date;
}

export interface Protection {
  delete: boolean;
}

export interface Image extends Omit<Resource, 'name'> {
  type: 'system' | 'app' | 'snapshot' | 'backup';
  status: 'available' | 'creating';
  /** Snapshots and backups have none. */
  name: string | null;
  description: string;
  architecture: Architecture;
  osFlavor: 'ubuntu' | 'debian' | 'unknown';
  osVersion: string | null;
  diskSize: number;
  createdFrom: { id: number; name: string } | null;
  deprecation: Deprecation | null;
  deleted: Date | null;
  protection: Protection;
}

export interface PrimaryIp {
  id: number;
  type: 'ipv4' | 'ipv6';
  ip: string;
  location: string;
  server: number | null;
  autoDelete: boolean;
  created: Date;
}

export interface FloatingIp extends Resource {
  ip: string;
  location: string;
}

/** A managed one, as the cloud controller orders for a Service. It is never issued. */
export interface Certificate extends Resource {
  domainNames: string[];
}

export type ServerStatus = 'initializing' | 'starting' | 'running' | 'stopping' | 'off' | 'rebuilding' | 'deleting';

export interface Server extends Resource {
  status: ServerStatus;
  /** Empty when the create had none. */
  userData: string;
  serverType: ServerType;
  /** The location's name. */
  location: string;
  image: Image;
  privateNet: { network: number; ip: string }[];
  publicIpv4: string | null;
  primaryIps: PrimaryIp[];
  protection: { delete: boolean; rebuild: boolean };
  sshKeys: number[];
  volumes: number[];
  placementGroup: PlacementGroup | null;
}

export interface Volume extends Resource {
  status: 'creating' | 'available';
  size: number;
  location: string;
  server: number | null;
  format: string | null;
  protection: Protection;
}

export interface Subnet {
  ipRange: string;
  networkZone: string;
}

export interface Network extends Resource {
  ipRange: string;
  subnets: Subnet[];
  /** Addresses by the ID of a server or a load balancer. One is held from the request on, before the server shows it. */
  leases: Map<number, string>;
  protection: Protection;
}

export interface FirewallRule {
  direction: 'in' | 'out';
  protocol: 'tcp' | 'udp' | 'icmp' | 'esp' | 'gre';
  /** One port, a range such as `80-85`, or `any`. */
  port?: string | undefined;
  sourceIps?: string[];
  destinationIps?: string[];
  description?: string | null | undefined;
}

export interface Firewall extends Resource {
  servers: Set<number>;
  selectors: Set<string>;
  rules: FirewallRule[];
}

export interface SshKey extends Resource {
  publicKey: string;
  fingerprint: string;
}

export interface PlacementGroup extends Resource {
  servers: Set<number>;
}

export interface LoadBalancerType {
  id: number;
  name: string;
  maxServices: number;
  maxTargets: number;
  monthlyPrice: number;
}

export interface LoadBalancerService {
  listenPort: number;
  destinationPort: number;
  proxyProtocol?: boolean;
  /** As the API was given it. It has no effect. */
  healthCheck?: object;
}

export type Target =
  /** `ip` is a public address to use in place of the server's IPv4 address. */
  | { type: 'server'; server: number; ip?: string; usePrivateIp?: boolean }
  | { type: 'label_selector'; selector: string; usePrivateIp?: boolean }
  /** A dedicated server. */
  | { type: 'ip'; ip: string };

export interface LoadBalancer extends Resource {
  type: LoadBalancerType;
  location: string;
  algorithm: 'round_robin' | 'least_connections';
  publicInterface: boolean;
  publicIpv4: string;
  privateNet: { network: number; ip: string } | null;
  services: LoadBalancerService[];
  targets: Target[];
  protection: Protection;
  /** IDs of servers that are unhealthy though they run. */
  failingChecks: Set<number>;
  /** The health check, where traffic really flows. Without it, every server that runs passes. */
  isListening?: (server: Server) => boolean;
}

export interface ActionError {
  code: string;
  message: string;
}

export type ActionState =
  | { status: 'running' }
  | { status: 'success'; finished: Date }
  | { status: 'error'; finished: Date; error: ActionError };

export interface Action {
  id: number;
  command: string;
  resources: { id: number; type: 'server' | 'volume' | 'image' | 'network' | 'firewall' | 'load_balancer' }[];
  started: Date;
  state: ActionState;
}

/** The project's quotas. `Infinity` lifts one. */
export interface Limits {
  servers: number;
  volumes: number;
  requestsPerHour: number;
  serversPerNetwork: number;
  placementGroups: number;
  primaryIps: number;
}

/** Behaviour that Hetzner does not document. A client has to be right either way. */
export interface Quirks {
  /** `shown`: a GET by ID, and servers made from it, still give a deleted image, with `deleted` set. */
  deletedImages: 'hidden' | 'shown';
  /** The order of a list that has no `sort`. */
  defaultOrder: 'id:asc' | 'id:desc';
}

/** An operating system that really runs. It answers ACPI requests in its own time. */
export interface OperatingSystem {
  shutdown(): void;
  reboot(): void;
}

/** `graceful` follows an ACPI request, and lets programs end by themselves. */
export type Halt = 'graceful' | 'abrupt';

export interface CloudEvents {
  started: [server: Server];
  /** A running server no longer runs. When one is deleted, this comes before `deleted`. */
  stopped: [server: Server, how: Halt];
  /** The image, which is still `creating`, gets what is on the disk at this moment. */
  imaged: [server: Server, image: Image];
  /** Its disk has been overwritten. It is off at that moment. */
  rebuilt: [server: Server];
  deleted: [server: Server];
  /** It was created or deleted, or its public interface was switched. */
  balancerChanged: [balancer: LoadBalancer];
}

export interface LoggedRequest {
  time: Date;
  method: string;
  /** Without `/v1`. */
  path: string;
  query: Record<string, string[]>;
  /** Parsed if it is JSON; `undefined` if there was none. */
  body: unknown;
  /** `null` as long as the client has had no reply. */
  status: number | null;
}

export interface NewNetwork {
  name: string;
  ipRange: string;
  /** A bare range is in the zone `eu-central`. */
  subnets: readonly (string | Subnet)[];
  labels?: Labels;
}

export interface NewFirewall {
  name: string;
  selector?: string;
  labels?: Labels;
  rules?: FirewallRule[];
}

export interface NewImage {
  id?: number;
  type: Image['type'];
  name?: string;
  description?: string;
  labels?: Labels;
  architecture: Architecture;
  osVersion?: string;
  diskSize?: number;
  created?: Date | string;
}

export interface NewServer {
  name: string;
  serverType: Ref;
  location: string;
  image: Ref;
  labels?: Labels;
  network?: Ref;
  ip?: string;
  firewalls?: readonly Ref[];
  sshKeys?: readonly Ref[];
  userData?: string;
}

export interface NewLoadBalancer extends Partial<Pick<LoadBalancer, 'labels' | 'algorithm' | 'publicInterface'>> {
  name: string;
  /** `lb11` by default. */
  type?: Ref;
  /** `fsn1` by default. */
  location?: Ref;
  network?: Ref;
  services?: readonly LoadBalancerService[];
  targets?: readonly Target[];
}

export interface NewVolume {
  name: string;
  /** In GB; 10 by default. */
  size?: number;
  location: string;
  labels?: Labels;
  format?: string;
}
