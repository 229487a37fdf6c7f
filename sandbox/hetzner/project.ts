// What an order and a load balancer need of the simulated project.
import type { EventEmitter } from 'node:events';
import type { Actions } from './actions.ts';
import type { PublicAddresses } from './addresses.ts';
import type { Collection } from './collection.ts';
import type {
  CloudEvents,
  Firewall,
  Image,
  Labels,
  Limits,
  Network,
  PlacementGroup,
  PrimaryIp,
  Resource,
  Server,
  ServerType,
  SshKey,
  Volume,
} from './types.ts';

export interface Project {
  readonly servers: Collection<Server>;
  readonly volumes: Collection<Volume>;
  readonly images: Collection<Image>;
  readonly networks: Collection<Network>;
  readonly firewalls: Collection<Firewall>;
  readonly sshKeys: Collection<SshKey>;
  readonly placementGroups: Collection<PlacementGroup>;
  readonly serverTypes: Collection<ServerType>;
  readonly primaryIps: Map<number, PrimaryIp>;
  readonly publicAddresses: PublicAddresses;
  readonly limits: Limits;
  readonly actions: Actions;
  readonly events: EventEmitter<CloudEvents>;
  addPrimaryIp(wanted: Pick<PrimaryIp, 'type' | 'location'>): PrimaryIp;
  newResource<T extends Resource>(kind: Collection<T>, name: string, labels?: Labels): Resource;
}
