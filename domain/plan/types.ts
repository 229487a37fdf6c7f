import type { PlannedStep, RunFacts, SoakRequest, StepInFlight } from '../../contract/activities/converge.ts';
import type { Problem } from '../../contract/failures.ts';
import type { Freeze, PoolCounts, Step } from '../../contract/results.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import type { Holder, Journal } from '../../contract/stored/lock.ts';
import type { PoolState, RolloutState } from '../../contract/stored/record.ts';
import type { InPlaceOperation } from '../../contract/values.ts';
import type { Access } from '../control-plane/access.ts';
import type { Member } from '../control-plane/members.ts';
import type { Quorum } from '../control-plane/quorum.ts';
import type { Host, Identity } from '../host/hosts.ts';
import type { PlacementGroup, Volume } from '../objects/cloud.ts';
import type { Node, Pod } from '../objects/kubernetes.ts';
import type { Load } from './load.ts';

/** A host's lock. `lockedBy` names a run that is open, or that may be. */
export interface HostLock {
  host: string;
  pool: string;
  journal: Journal;
  lockedBy: string | undefined;
  /** The ID of the converge's step that it was locked for. */
  step?: string | undefined;
  /** For a new host: where it goes by preference, and the type that the autoscaler chose. */
  order?: { location: string; type: string | undefined } | undefined;
  /** As in its spec snapshot. */
  operation?: InPlaceOperation | undefined;
  scaleDownAt?: number | undefined;
  /** Whether a child of the converge that plans is at work on it. */
  isInFlight?: boolean;
}

export interface JoinToken {
  host: string;
  pool: string;
  expires: number;
}

export type EtcdLookup = { is: 'known'; members: Member[] } | { is: 'unknown'; problem: Problem };

export interface ControlPlaneFacts extends Pick<Quorum, 'outOfService'> {
  etcd: EtcdLookup;
  access: Access;
}

export interface Observation {
  identity: Identity;
  hosts: readonly Host[];
  /** Nodes in no pool, the control plane's among them. */
  otherNodes?: readonly Node[];
  /** Only for a spec with `controlPlane`. */
  controlPlane?: ControlPlaneFacts | undefined;
  /** Only for a spec with `api`: what differs from it, beside the hosts. */
  misconfigured?: readonly { subject: string; reason: string }[];
  leftovers?: Leftovers;
  locks: readonly HostLock[];
  unreadableLeases?: readonly UnreadableLease[];
  tokens: readonly JoinToken[];
  joinsWith?: 'bootstrap-token' | 'agent-token';
  volumes: readonly Volume[];
  groups: readonly PlacementGroup[];
  firewalls: readonly number[];
  /** By host. Read only when a host is to be disrupted. */
  loads: ReadonlyMap<string, Load>;
  /** By pool: why no server can be created for it. */
  createsBlocked: ReadonlyMap<string, Problem>;
  /** By step ID: the purchases that `limits` blocks. */
  overLimit?: ReadonlyMap<string, Problem>;
  /** By pool: who else is at work in it. */
  busy: ReadonlyMap<string, string>;
  /** Another converge, which is open and has been told to pause. */
  pausedBy?: string | undefined;
  /** Those in force. */
  freezes?: readonly Freeze[];
  /** By node: the pods of the reboot reporter. Read only if a pool has `reboot`. */
  reporters?: ReadonlyMap<string | undefined, readonly Pod[]>;
  /** By host: the former name of its pool, which its server's label still has. `hosts` has the new one. */
  formerPools?: ReadonlyMap<string, string>;
}

export interface Facts {
  spec: Spec;
  states: ReadonlyMap<string, PoolState>;
  observation: Observation;
  now: number;
}

export interface PlanInput extends Facts {
  run: RunFacts;
}

export interface Plan {
  steps: PlannedStep[];
  pools: Record<string, PoolCounts>;
  /** The pools whose template has no ready host. */
  unproven: string[];
  /** By pool: what the record should now say of its rollout. */
  rollouts: ReadonlyMap<string, RolloutState | undefined>;
  /** The canaries that steps are waiting for. */
  soak: SoakRequest | undefined;
  /** The hosts that this run would go on to drain. */
  outdated: string[];
  /** The hosts whose replacement has passed the readiness gate. */
  withReplacement: string[];
  /** What is wrong and has no step to mend it. */
  problems: Problem[];
  warnings: string[];
}

export function isDestructive(step: Step): boolean {
  return step.action === 'replace' || step.action === 'remove' || step.action === 'rebuild';
}

/** Whether the step drains a host. */
export function isDisruptive(step: Step): boolean {
  return isDestructive(step) || step.action === 'reboot' || step.action === 'upgrade';
}

export function hostsOf(step: PlannedStep): string[] {
  return [step.host, step.action === 'replace' ? step.replacement : undefined].filter((host) => host !== undefined);
}

/** What can still be told of a Lease whose lock or spec snapshot cannot be read. */
export interface UnreadableLease {
  name: string;
  message: string;
  /** From the Lease's name, and so in lower case. */
  host: string | undefined;
  /** From the name of a pool's Lease, or the spec snapshot of a host's. */
  pool: string | undefined;
  holder: Holder | undefined;
}

export interface Leftovers {
  /** Bound claims whose data is on a node that no longer exists. Undefined if the volumes could not be read. */
  claims: { name: string; node: string }[] | undefined;
  /** Detached volumes that an adopted host had when it was last seen. */
  volumes: Volume[];
}

export function withInFlight(locks: readonly HostLock[], inFlight: readonly StepInFlight[] = []): HostLock[] {
  return locks.map((lock) =>
    inFlight.some(({ id }) => id === lock.step) ? { ...lock, lockedBy: 'this run', isInFlight: true } : lock,
  );
}
