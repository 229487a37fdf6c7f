// Payloads of the activities that only a control-plane host or an upgrade needs.

/** What becomes of a host once its member has left etcd. `keep` is for a new host that did not get its vote. */
export type AfterRemoval = 'delete' | 'rebuild' | 'keep';

/** What the preflight of a control-plane host found. */
export interface ControlPlanePreflight {
  /** Whether it is etcd's only voter, which stays in the API's load balancer through a reboot or an upgrade. */
  isAlone: boolean;
  /** Whether it runs an older k3s than the spec asks for, so that an etcd snapshot has to come first. */
  isUpgrade: boolean;
}

/** The k3s version of each host in a pool, as its kubelet reports it, oldest first. */
export type HostVersions = { host: string; version: string; isBehind: boolean }[];
