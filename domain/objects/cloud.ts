// The cloud provider's objects, as far as fleetwright uses them. Times are milliseconds since the epoch.
import type { Architecture, Labels } from '../../contract/values.ts';

export interface Server {
  id: number;
  /** What the cloud controller writes into its Node's `spec.providerID`. */
  providerId: string;
  name: string;
  status: string;
  created: number;
  labels: Labels;
  type: string;
  architecture: Architecture;
  location: string;
  image: Image | undefined;
  diskGb?: number | undefined;
  privateNets: { network: number; ip: string }[];
  publicIpv4: string | undefined;
  publicIpv6: string | undefined;
  /** Those of its public addresses that Hetzner has blocked. */
  blockedAddresses: string[];
  /** Undefined when the API left the field out, which says nothing about the firewalls. */
  firewalls: number[] | undefined;
  volumes: number[];
  /** Those that have it as a target. */
  loadBalancers: number[];
  placementGroup: number | undefined;
  protected: boolean;
}

export interface Image {
  id: number;
  type: string;
  name: string | undefined;
  description: string;
  osVersion: string | undefined;
  architecture: Architecture;
  labels: Labels;
  created: number;
  /** The smallest disk that it fits on. */
  diskGb?: number | undefined;
  /** What a snapshot is billed by. */
  sizeGb?: number | undefined;
  protected?: boolean | undefined;
  /** Available, and neither deprecated nor deleted. */
  usable: boolean;
}

export interface ServerType {
  name: string;
  architecture: Architecture;
  offers: { location: string; inStock: boolean; retiredAt: number | undefined }[];
  monthly: Record<string, number>;
  size?: { cores: number; memoryGb: number; diskGb: number };
}

export interface Prices {
  currency: string;
  volumeGbMonthly: number;
  imageGbMonthly?: number | undefined;
  /** By type, and then by location. */
  loadBalancerMonthly?: Record<string, Record<string, number>> | undefined;
  ipv4Monthly: Record<string, number>;
}

/** What a created cluster has one of, or its cloud controller makes. */
export interface ProjectObject {
  kind: 'network' | 'firewall' | 'load-balancer' | 'certificate';
  id: number;
  name: string;
  labels: Labels;
  protected: boolean;
}

export interface FirewallRule {
  direction: string;
  protocol: string;
  /** One port, a range such as `1-1024`, or `any`. */
  port: string | undefined;
  sources: string[];
}

export interface Firewall extends ProjectObject {
  rules: FirewallRule[];
}

/** A network with what is attached to it. */
export interface UsedNetwork extends ProjectObject, Network {
  servers: number[];
  loadBalancers: number[];
}

export interface Network {
  id: number;
  name: string;
  range: string;
  subnets: string[];
}

export interface Volume {
  id: number;
  name: string;
  labels: Labels;
  size: number;
  location: string;
  device: string;
  format?: string | undefined;
  /** The ID of what it is attached to. */
  attachedTo: number | undefined;
  protected: boolean;
}

export interface PlacementGroup {
  id: number;
  name: string;
  labels: Labels;
  servers: number[];
}
