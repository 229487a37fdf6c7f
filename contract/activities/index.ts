// Every activity, under the name that histories record. These names, and the keys of the payloads, are a stored format.
import type { Freeze, Restriction } from '../results.ts';
import type { Hook, HookStage } from '../spec/disruption.ts';
import type { Timeouts } from '../spec/spec.ts';
import type { ServiceState } from '../text/outcome.ts';
import type { ScalingBatch, ScalingRequest, ScalingWatch, ScalingWatchResult } from './autoscale.ts';
import type { CreationPlan, CreationRequest, Destruction, MarkedCluster } from './cluster.ts';
import type { CompensationCause, CompensationName, CompensationRequest, InterruptedHost } from './compensate.ts';
import type { AfterRemoval, HostVersions } from './control-plane.ts';
import type { Batch, BatchEnd, Proposal, Proposed, RunFacts, SoakRequest, StepOf } from './converge.ts';
import type { OperationObservation, ReturnedHost } from './in-place.ts';
import type { LegacySteps, LegacyWaits } from './legacy.ts';
import type { AcquiredLocks, HostRole, Located, Purpose } from './manual.ts';
import type { Boot, Diagnosis, NewHostObservation, OrderResult } from './provision.ts';
import type { RestrictionRequest } from './restrictions.ts';
import type {
  Consent,
  DataConsent,
  Drained,
  DrainRequest,
  GateRequest,
  LeaveRequest,
  LeftoversRequest,
  PreflightRequest,
  PreflightResult,
  ShutdownRequest,
  ShutdownResult,
} from './retire.ts';
import type { StatefulSetPreflight, StatefulSetRequest } from './statefulset.ts';

interface Activity<Args, Result = null> {
  args: Args;
  result: Result;
}

type OnHost<More = object> = { host: string } & More;

/** Activities that act once and return. */
export interface Steps extends LegacySteps {
  locatePool: Activity<{ pool: string }, { timeouts: Timeouts }>;
  /** `role` is `worker` by default. */
  locateHost: Activity<{ node: string; role?: HostRole | undefined }, Located>;
  /** The dry run. */
  rehearse: Activity<{ purpose: Purpose; consent: Consent; keepCount?: boolean }, string[]>;
  claimTrial: Activity<
    { pool: string; spec?: unknown; dryRun: boolean },
    { host: string; timeouts: Timeouts; wouldDo?: string[] }
  >;
  releaseLocks: Activity<{ which: 'pool' | 'all' }>;
  checkInService: Activity<{ node: string }, ServiceState>;

  propose: Activity<Proposal, Proposed>;
  planBatch: Activity<{ run: RunFacts; round: number }, Batch>;
  endBatch: Activity<BatchEnd>;
  liftOutdatedTaints: Activity<object>;
  storePause: Activity<{ paused: boolean }>;
  updateHost: Activity<OnHost>;
  sweep: Activity<Pick<StepOf<'sweep'>, 'pool' | 'target'>>;

  startAutoscaler: Activity<object>;
  checkAutoscaler: Activity<object>;
  rehearseScaling: Activity<object, string[]>;
  planScaling: Activity<ScalingRequest & { round: number }, ScalingBatch>;

  observeHost: Activity<OnHost, NewHostObservation>;
  orderServer: Activity<OnHost<{ onlyIn?: string | undefined }>, OrderResult>;
  adoptServer: Activity<OnHost<{ serverId: number; joinToken: 'extend' | 'leave' }>>;
  discardServer: Activity<OnHost<{ serverId: number | undefined; reason: string }>>;
  diagnoseHost: Activity<OnHost<{ origin: 'created' | 'adopted' }>, Diagnosis>;
  markUnusable: Activity<OnHost>;
  nameSuccessor: Activity<OnHost<{ attempt?: number | undefined }>, string>;
  admit: Activity<OnHost<{ count: 'raise' | 'keep' }>>;
  withdrawCount: Activity<OnHost>;

  runPreflight: Activity<OnHost<PreflightRequest>, PreflightResult>;
  cordon: Activity<OnHost>;
  checkCordon: Activity<OnHost, 'in-place' | 'lifted'>;

  observeOperation: Activity<OnHost, OperationObservation>;
  rebootServer: Activity<OnHost>;
  startUpgrade: Activity<OnHost>;
  observeVersions: Activity<{ version: string }, HostVersions>;

  planCreation: Activity<CreationRequest, CreationPlan>;
  makeCredentials: Activity<object>;
  finishCreation: Activity<CreationRequest, { server: string }>;
  planDestruction: Activity<{ data: DataConsent }, Destruction>;
  /** Gives how long a write of a run that it has ended may still be in flight. */
  stopRuns: Activity<object, { settleMs: number }>;
  markForDestruction: Activity<{ data: DataConsent }, MarkedCluster>;

  storeFreeze: Activity<RestrictionRequest & { pool: string | undefined }, Freeze[]>;
  storeHold: Activity<RestrictionRequest & { node: string }, Restriction | null>;

  examineStatefulSet: Activity<StatefulSetRequest, StatefulSetPreflight>;
  markClaims: Activity<StatefulSetRequest & { uid: string }>;
  deleteStatefulSet: Activity<StatefulSetRequest & { uid: string }, boolean>;
}

/** Activities that check a condition again and again, until it is met or their deadline has passed. */
export interface Waits extends LegacyWaits, Record<CompensationName, Activity<CompensationRequest>> {
  /** Acquires the locks of a manual run, and names its new host. */
  takeTurn: Activity<{ purpose: Purpose; resuming?: string | undefined }, AcquiredLocks>;
  lockPool: Activity<{ pool: string }>;
  awaitSoak: Activity<SoakRequest>;
  awaitPools: Activity<{ pools: string[] }>;
  awaitScaling: Activity<ScalingWatch, ScalingWatchResult>;
  /** Waits while a do-not-disrupt annotation protects the host. */
  awaitHolds: Activity<{ node: string }>;

  awaitBoot: Activity<OnHost, Boot>;
  awaitReady: Activity<OnHost>;
  runHooks: Activity<OnHost<{ stage: HookStage }>>;

  awaitGates: Activity<GateRequest, string[]>;
  fence: Activity<OnHost>;
  drain: Activity<DrainRequest, Drained>;
  leaveLoadBalancers: Activity<LeaveRequest>;
  shutDown: Activity<ShutdownRequest, ShutdownResult>;
  deleteServer: Activity<OnHost<{ count: 'lower' | 'keep'; seenOff?: ShutdownResult }>>;
  /** Deletes the leftovers of an absent server. */
  clearUp: Activity<OnHost<LeftoversRequest>>;

  awaitReboot: Activity<OnHost>;
  deleteOldNode: Activity<OnHost<{ data: DataConsent }>>;
  rebuildServer: Activity<OnHost>;
  awaitUpgrade: Activity<OnHost>;
  returnToService: Activity<OnHost, ReturnedHost>;

  awaitQuorumToJoin: Activity<OnHost>;
  enterLoadBalancer: Activity<OnHost>;
  /** With `data`, it first checks that the host is still drained. */
  leaveEtcd: Activity<OnHost<{ afterwards: AfterRemoval; data?: DataConsent | undefined }>>;
  snapshotBeforeUpgrade: Activity<OnHost>;
  keepSnapshots: Activity<OnHost>;

  observeInterruptedHost: Activity<OnHost<{ cause: CompensationCause }>, InterruptedHost>;
  awaitServing: Activity<{ node: string; replacement: string }>;

  configure: Activity<Pick<StepOf<'configure'>, 'subject'>>;
  createInfrastructure: Activity<CreationRequest>;
  startFirstServer: Activity<CreationRequest>;
  awaitApi: Activity<CreationRequest>;
  releaseLostLocks: Activity<object>;
  awaitAddOns: Activity<{ which: 'cloud-controller' | 'all' }>;
  destroy: Activity<{ data: DataConsent; clusterUid: string | undefined }, Destruction>;

  lockStatefulSet: Activity<StatefulSetRequest>;
  runStatefulSetHooks: Activity<StatefulSetRequest & { hooks: Hook[] }>;
  reclaim: Activity<StatefulSetRequest & { uid: string | undefined; deleted: boolean }>;
}
