// What each workflow gives back.
import type { FailureType, Problem } from './failures.ts';
import type { WrittenSpec } from './spec/spec.ts';
import type { ImageIds, RestartMethod } from './values.ts';

export interface Resource {
  kind:
    | 'server'
    | 'node'
    | 'volume'
    | 'join-token'
    | 'placement-group'
    | 'claim'
    | 'statefulset'
    | 'job'
    | 'image'
    | 'network'
    | 'firewall'
    | 'load-balancer'
    | 'certificate'
    | 'schedule';
  name: string;
  id?: number;
}

export interface Retained extends Resource {
  reason: string;
  /** From `destroy-cluster`: what it goes on costing, as in `Cost`, if Hetzner gives a price. */
  monthly?: number | undefined;
}

export interface AddNodeResult {
  node: string;
  serverId: number;
  /** Whether the server had been made before: by an earlier run, before a `resume`, or by a create whose reply was lost. */
  adopted: boolean;
  warnings: string[];
}

export interface RollWorkerResult {
  removed: string;
  added: string;
  serverId: number;
  adopted: boolean;
  deleted: Resource[];
  retained: Retained[];
  warnings: string[];
}

export interface UpgradeResult {
  /** The oldest version that a host ran when the run began. */
  from: string;
  to: string;
  /** The hosts that run `to`, and did not before: each upgraded in place, or new. */
  hosts: string[];
  /** Images that hold the etcd snapshot from before the upgrade, and volumes that have outlived their hosts. */
  retained: Retained[];
  warnings: string[];
}

export interface CreateClusterResult {
  /** An address of the API. `fleetwright kubeconfig` gives today's, with the credentials. */
  server: string;
  /** The names of its hosts. */
  controlPlane: string[];
  pools: Record<string, PoolCounts>;
  /** By this run. */
  created: Resource[];
  warnings: string[];
}

export interface DestroyClusterResult {
  deleted: Resource[];
  retained: Retained[];
  /** That of `retained`. */
  currency?: string | undefined;
  warnings: string[];
}

export interface DeleteHostResult {
  outcome: 'deleted' | 'already-absent';
  deleted: Resource[];
  retained: Retained[];
  warnings: string[];
}

export interface TrialResult {
  /** The host that became ready, and has been removed again. */
  node: string;
  readySeconds: number;
  retained: Retained[];
  warnings: string[];
}

export interface RebootHostResult {
  node: string;
  /** The one that it has now. */
  bootId: string;
  warnings: string[];
}

export interface RebuildHostResult {
  node: string;
  serverId: number;
  image: number;
  deleted: Resource[];
  warnings: string[];
}

/** A freeze or a hold: who set it, when and why. Times are milliseconds since the epoch. */
export interface Restriction {
  by: string;
  at: number;
  message?: string | undefined;
  /** Without it, the restriction lasts until it is lifted. */
  until?: number | undefined;
}

export interface Freeze extends Restriction {
  /** Null for the whole cluster. */
  pool: string | null;
}

export interface FreezeResult {
  /** All that are in force afterwards. */
  freezes: Freeze[];
  warnings: string[];
}

export interface HoldResult {
  node: string;
  /** Null after a release. */
  hold: Restriction | null;
  warnings: string[];
}

/** What every workflow but `converge-cluster` gives for `dryRun`, once their checks have passed. */
export interface DryRunResult {
  dryRun: true;
  wouldDo: string[];
  /** From `create-cluster`, with the load balancer. */
  cost?: Cost | undefined;
  warnings: string[];
}

export interface Hold {
  type: FailureType | 'Deferred';
  message: string;
  /** As a `Problem`'s. */
  advice?: string | undefined;
}

export interface Step {
  /** The same from one plan to the next. */
  id: string;
  /**
   * `forget` deletes the leftovers of a server that is gone. `tidy` runs the compensations of a run that has closed.
   * `sweep` removes a join token or an empty placement group. `configure` mends a created cluster's firewall, load
   * balancer or add-on. `replace` and `remove` destroy a host, and `rebuild` its disk.
   */
  action:
    | 'add'
    | 'replace'
    | 'rebuild'
    | 'reboot'
    | 'upgrade'
    | 'remove'
    | 'forget'
    | 'update'
    | 'tidy'
    | 'sweep'
    | 'configure';
  pool: string;
  /** For `add`, the kept server that it adopts, if any. */
  host?: string;
  reason: string;
  /** Why it cannot be done now. */
  held?: Hold;
}

export interface ReportedStep extends Step {
  state: 'planned' | 'done' | 'failed';
  failure?: Problem;
}

export interface PoolCounts {
  desired: number;
  observed: number;
  ready: number;
}

/** Net, a month, for servers, their IPv4 addresses and pool volumes. */
export interface Cost {
  currency: string;
  before: number;
  after: number;
}

/** Servers of one kind that a plan orders. One that is sold out falls back to the pool's next type or location. */
export interface Purchase {
  pool: string;
  type: string;
  location: string;
  count: number;
  /** Hetzner's hint, which is no promise. */
  inStock: boolean;
  /** For each, as in `Cost`. */
  monthly?: number | undefined;
}

/** A field in which a given spec differs from the stored one. The values are JSON, cut short, and absent if unset. */
export interface SpecChange {
  field: string;
  from?: string | undefined;
  to?: string | undefined;
}

/** A row of `fleetwright status`. */
export interface HostReport {
  name: string;
  pool: string;
  state: 'ready' | 'not-ready' | 'joining' | 'gone' | 'unknown';
  serverId?: number;
  type?: string;
  location?: string;
  image?: number | undefined;
  created?: number;
  /** When it was last rebuilt. Its age counts from then. */
  rebuilt?: number | undefined;
  cordoned: boolean;
  drift: string[];
  monthly?: number | undefined;
  /** Of its kubelet. */
  version?: string | undefined;
  addresses?: string[];
  /** Why it may not be disrupted. */
  holds?: string[] | undefined;
  /** The host that it stands ready to replace. */
  replaces?: string | undefined;
}

/** A Node in no pool. */
export interface OtherNode {
  name: string;
  role: 'control-plane' | 'worker';
  state: 'ready' | 'not-ready';
  version: string;
  addresses: string[];
  created: number;
}

/** How far a pool's replacements, rebuilds and reboots have come. */
export interface RolloutReport {
  done: number;
  inFlight: string[];
  left: number;
  /** The servers that have been bought before their turn. */
  ahead: string[];
  /** With `rollout.ahead`: how many servers the pool has beyond its count, at most, during what is left. */
  mostExtra?: number | undefined;
  /** For what is in flight and left, at the pace so far. Unset until a host is done. */
  estimateMs?: number | undefined;
  /** Why no further host can begin. */
  held?: Hold | undefined;
  /** The canary that is soaking, and until when. */
  soak?: { host: string; until: number } | undefined;
  restart?: { by: RestartMethod; requestedBy: string; at: number } | undefined;
}

/** A row of `fleetwright rollout history`. */
export interface RevisionReport {
  revision: number;
  /** Both are unset for a spec that a worker stored without a revision. */
  at?: number | undefined;
  by?: string | undefined;
  message?: string | undefined;
  /** From the revision before, if that is kept. An image pin is the field `pins.POOL.ARCHITECTURE`. */
  changes: SpecChange[];
  /** How many changes `changes` leaves out. */
  omitted: number;
}

/** The result of `converge-cluster`, and the first detail of its failures that come of a plan. */
export interface ConvergeReport {
  status: 'Ready' | 'Deferred' | 'Drifted' | 'NotConverged';
  /** What the run did, then what is left. */
  plan: ReportedStep[];
  /** How many steps `plan` leaves out. */
  omitted: number;
  /** The ID of every step left that destroys a host or its disk, to give as `approve`. */
  destructive: string[];
  images: Record<string, ImageIds>;
  pools: Record<string, PoolCounts>;
  problems: Problem[];
  warnings: string[];
  /** Manual count changes that the given spec undoes. */
  overwrites: Overwrite[];
  controlPlane: string[];
  cost?: Cost | undefined;
  /** What the steps that are left would buy. */
  buys?: Purchase[];
  /** In the plan for a given spec, if one is stored. */
  specChanges?: SpecChange[];
  /** In a dry run only. */
  hosts?: HostReport[];
  /** In a dry run only. By pool: what its steps would wait for and run. */
  gatesAndHooks?: Record<string, string[]>;
  freezes?: Freeze[];
  /** By pool, for those that have one under way. */
  rollouts?: Record<string, RolloutReport>;
  /** In a dry run only. */
  otherNodes?: OtherNode[];
  /** With `include`: oldest first. */
  revisions?: RevisionReport[];
  /** With `undo`: the revision that it goes back to. */
  toRevision?: number;
  /** With `includeSpec`: the spec in force, with its defaults and the current counts. */
  spec?: WrittenSpec;
}

export interface Results {
  'add-node': AddNodeResult;
  'roll-worker': RollWorkerResult;
  'delete-host': DeleteHostResult;
  'converge-cluster': ConvergeReport;
  'trial-host': TrialResult;
  'reboot-host': RebootHostResult;
  'rebuild-host': RebuildHostResult;
  'pause-rollout': FreezeResult;
  'resume-rollout': FreezeResult;
  'hold-host': HoldResult;
  'release-host': HoldResult;
  'roll-control-plane': RollWorkerResult;
  'upgrade-cluster': UpgradeResult;
  'create-cluster': CreateClusterResult;
  'destroy-cluster': DestroyClusterResult;
  /** It runs until it is cancelled. */
  'autoscale-cluster': never;
}

export interface Overwrite {
  pool: string;
  current: number;
  file: number;
}
