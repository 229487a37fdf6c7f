// Payloads of the activities of converge-cluster.
import type { Problem } from '../failures.ts';
import type { ParsedInput } from '../inputs.ts';
import type { ConvergeReport, Overwrite, Step } from '../results.ts';
import type { Timeouts } from '../spec/spec.ts';
import type { PoolGauges } from '../status.ts';
import type { InPlaceOperation } from '../values.ts';
import type { Registration, RunRef } from './protocol.ts';

/** What the converge under way was given, and what it remembers of its batches. */
export interface RunFacts {
  startedAt: number;
  /** The destructive steps that it may take; any, if undefined. */
  approved?: string[] | undefined;
  brakes: 'on' | 'released';
  /** The steps that have failed. A run does not try one again. */
  failed: { id: string; failure: Problem }[];
  /** The templates whose canary it has seen succeed, as `pool:digest`. */
  proven: string[];
  /** The steps whose replacement it has bought ahead. It does that once for a step. */
  provisioned?: string[];
  /** Its children that are still at work. */
  inFlight?: StepInFlight[];
}

export interface StepInFlight extends Pick<PlannedStep, 'id' | 'action' | 'pool' | 'urgency'> {
  part: HostJob['part'];
}

/** `lost` work restores capacity, and goes first. `voluntary` work disrupts, and obeys the pool's `rollout`. */
export type Urgency = 'lost' | 'voluntary' | 'upkeep';

export type PlannedStep = Step & { urgency: Urgency } &
  /** With `serverType`, the autoscaler buys the host, and raises the count once it is ready. */
  (
    | { action: 'add'; locations: string[]; canary?: string; serverType?: string }
    | {
        action: 'replace';
        host: string;
        locations: string[];
        replacement: string | undefined;
        canary: string;
        repairs?: number;
      }
    | { action: InPlaceOperation; host: string; canary: string }
    /** `boughtFor`: the host is a replacement that was bought ahead for that one, and is taken back. With `scaleDownAt`, the
     * autoscaler removes it, and lowers the count as it goes. `forCount`: it goes because the pool's count is this. */
    | { action: 'remove'; host: string; boughtFor?: string; scaleDownAt?: number; forCount?: number }
    | { action: 'forget' | 'update' | 'tidy'; host: string }
    | { action: 'configure'; subject: string }
    | { action: 'sweep'; target: { kind: 'join-token'; host: string } | { kind: 'placement-group'; id: number } }
  );

export type StepOf<Action extends Step['action']> = PlannedStep & { action: Action };

export type InlineStep = PlannedStep & { action: 'update' | 'tidy' | 'sweep' | 'configure' };

export type HostStep = PlannedStep & { action: 'add' | 'replace' | 'remove' | 'forget' | InPlaceOperation };

export interface PlanSummary {
  report: ConvergeReport;
  gauges: Record<string, PoolGauges>;
  timeouts: Timeouts;
}

/** `newcomer` is the name of the host that an `add` or a `replace` brings. */
export interface HostJob {
  step: HostStep;
  newcomer: string;
  /** A `replace` whose replacement is bought ahead. A later job does the rest of the step. */
  part?: 'provision' | undefined;
}

export interface Batch extends PlanSummary {
  /** The steps that run inline, as activities of the converge itself. */
  chores: InlineStep[];
  /** The steps that run as child workflows. */
  jobs: HostJob[];
  /** Pools that have work left, and that another run will give up. */
  awaited: string[];
  /** Whether the next plan is due when any job has ended, as under `rollout.ahead`. By default, when all have. */
  replanAfter?: 'any' | 'all';
  /** The canaries that steps wait for, and when the first has soaked. */
  soak?: SoakRequest | undefined;
}

export interface SoakRequest {
  canaries: { node: string; transition: number | undefined }[];
  until: number;
}

export interface BatchEnd {
  setbacks: StepFailure[];
  /** These keep their locks. */
  inFlight?: StepInFlight[];
  /** By pool: how many hosts of its rollout were done, and in what time. */
  progress?: { round: number; pools: { pool: string; done: number; workedMs: number }[] };
}

export interface StepFailure {
  step: PlannedStep;
  failure: Problem;
  /** Whether it was the new host that failed, and not the old one that would not go. */
  side: 'new' | 'old';
}

export interface Proposal extends Pick<
  ParsedInput<'converge-cluster'>,
  'include' | 'message' | 'undo' | 'scale' | 'restart' | 'cancelRestart' | 'upgrade'
> {
  spec?: unknown;
  refreshImages: boolean;
  dryRun: boolean;
  overwrite?: boolean | Overwrite[] | undefined;
  completePlan?: boolean | undefined;
  includeSpec?: boolean | undefined;
  run: RunFacts;
}

export interface Proposed extends PlanSummary {
  unapproved: string[];
  /** Why nothing was stored, or in a dry run would be. */
  refusal?: Problem | undefined;
  /** A spec was given, and one of its pools has `autoscale`. */
  needsAutoscaler?: boolean;
}

/** The input of the child `converge-host`. */
export interface HostWork extends HostJob, Registration {
  /** The parent's, under whose locks it works. */
  run: RunRef;
}
