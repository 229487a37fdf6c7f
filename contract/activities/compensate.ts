// Payloads of the activities that leave a host safe after a run has stopped.
import type { Observed } from '../lookup.ts';
import type { Journal, Stage } from '../stored/lock.ts';
import type { InPlaceOperation } from '../values.ts';

/** `this-run` undoes only what this run did, and `abort` its fence too. `closed-run` is a converge's step `tidy`. */
export type CompensationCause = 'this-run' | 'abort' | 'closed-run';

/** A host on which a run has stopped working, once the power actions and the deletion in flight have ended. */
export interface InterruptedHost {
  stage: Stage;
  /** Each is unchecked if no compensation depends on it, so that an outage at the provider keeps no host cordoned. */
  server: Observed<{ id: number; status: string }>;
  node: Observed<{
    /** `ours` is a cordon of fleetwright's that this cause may lift. */
    cordon: 'none' | 'ours' | 'fenced' | 'another-run';
    /** Whether its server was taken out of load balancers. */
    isDeregistered: boolean;
  }>;
  lastHookJob: { name: string; is: 'running' | 'ended' } | undefined;
  /** The reboot or rebuild that the journal has as unfinished. */
  operation?: InPlaceOperation | undefined;
  /** How far the removal of its etcd member has come. */
  etcd?: Journal['etcd'];
  hasMovedPods: boolean;
  /** The journal's word that no server has started with the host's volumes. */
  areVolumesUnused: boolean;
}

export type CompensationName =
  | 'revokeJoinToken'
  | 'deleteUnusedVolumes'
  | 'recordServer'
  | 'taintOutOfService'
  | 'powerOn'
  | 'uncordon'
  | 'endSurges'
  | 'recordInService'
  | 'rejoinLoadBalancers'
  | 'finishMemberRemoval'
  | 'finishDeletion';

export interface CompensationRequest {
  host: string;
  /** For `recordServer`. */
  serverId?: number | undefined;
}
