// Payloads of the activities that take a host out of a pool.
import type { Lookup } from '../lookup.ts';
import type { GateStage, HookStage } from '../spec/disruption.ts';
import type { ControlPlanePreflight } from './control-plane.ts';

export type DataConsent = 'keep' | 'discard';

export interface Consent {
  data: DataConsent;
  /** A repair forces only a host that is still down at its preflight. */
  force: 'no' | 'if-down' | 'yes';
}

export interface GateRequest {
  host: string;
  before: GateStage;
  replacement?: string | undefined;
  /** `data` keeps only the gates about data on the host. */
  which: 'all' | 'data';
}

export interface DrainRequest {
  host: string;
  data: DataConsent;
  /** `delete` passes over disruption budgets, and is only for a host that has been fenced. */
  how: 'evict' | 'delete';
  replacement?: string | undefined;
}

/** `stuck`: the host is dead or has lost its Node, and only a fence will free the pods and volumes that it has been asked to let go. */
export type Drained = 'drained' | 'stuck';

export interface ShutdownRequest {
  host: string;
  data: DataConsent;
  replacement?: { name: string; serverId: number } | undefined;
  /** With `return`, a server that is a target of a load balancer is left running, and the result is `is-target`. */
  ifTarget?: 'return' | 'proceed';
}

/** When the server was last confirmed to be ours, unprotected and off. */
export interface ConfirmedOff {
  serverId: number;
  at: number;
}

/** `is-target`: the server was left running, as it is a target of a load balancer. Null: it was not confirmed off. */
export type ShutdownResult = ConfirmedOff | 'is-target' | null;

export interface LeaveRequest {
  host: string;
  replacement?: { name: string; serverId: number } | undefined;
  /** Until then, the cloud controller may remove its own targets, and another target may turn healthy. */
  graceUntil: number;
}

export interface LeftoversRequest {
  data: DataConsent;
  count: 'lower' | 'keep';
}

export type PreflightRequest = Consent & { before: 'replacing' | 'retiring'; replacement?: string | undefined };

/** What the preflight found. Unless the server is present, there is nothing to fence, drain or wait for. */
export interface PreflightResult {
  server: Lookup<{ id: number }>;
  node: Lookup<{ name: string }>;
  /** Its Node is gone, but it still has pods, or the workloads that left it have yet to be seen ready. */
  orphanedPods: boolean;
  member: boolean;
  /** A host that is down is fenced before its replacement is bought; one that looks alive, only afterwards. */
  fence: 'now' | 'later' | 'no';
  /** The stages for which the spec has hooks, and those before which it has gates, for this host. */
  hooks: HookStage[];
  gates: GateStage[];
  /** The claims that go with the host. */
  discards: string[];
  /** For a reboot or a rebuild: the pods that their data ties to the host, and that are Pending until it is back. */
  waitingPods?: string[];
  /** Whether it is a target of a load balancer. */
  inLoadBalancer: boolean;
  /** The one location in which a replacement is of use, since the host's volumes cannot leave it. */
  onlyIn?: string | undefined;
  /** Only for a control-plane host. */
  controlPlane?: ControlPlanePreflight | undefined;
}
