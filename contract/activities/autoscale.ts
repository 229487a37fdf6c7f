// Payloads of the activities of autoscale-cluster.
import type { ScalingReport } from '../autoscaling.ts';
import type { Problem } from '../failures.ts';
import type { Timeouts } from '../spec/spec.ts';
import type { Batch, StepInFlight } from './converge.ts';

/** A step that is not tried again before `until`. `id` is the step's, `add:POOL:`, or an `offerId`. */
export interface ScalingBackOff {
  id: string;
  failure: Problem;
  until: number;
  times: number;
}

export function offerId(pool: string, type: string, location: string): string {
  return `offer:${pool}:${type}:${location}`;
}

/** Since when things have been so without a break. They are lost with the run, which only delays a removal. */
export interface ScalingClocks {
  /** By host. */
  unneededSince: Record<string, number>;
  /** Since when a converge has had something to do in an autoscaled pool. */
  upkeepSince?: number | undefined;
}

export interface ScalingRequest {
  clocks: ScalingClocks;
  backOffs: ScalingBackOff[];
  inFlight: StepInFlight[];
}

export interface ScalingWatch extends ScalingRequest {
  /** The digest of the report that the run has, and how long another has to wait. */
  reported: string | undefined;
  quietMs: number;
}

export interface ScalingSummary {
  report: ScalingReport;
  digest: string;
  clocks: ScalingClocks;
  specDigest: string;
  timeouts: Timeouts;
  /** For whoever reads the history: how long the decision took, without the reading. */
  decidedInMs: number;
}

export interface ScalingWatchResult extends ScalingSummary {
  /** `due`: there are steps to take, and the run has the locks of their pools. */
  is: 'due' | 'report';
}

export interface ScalingBatch extends ScalingSummary, Pick<Batch, 'chores' | 'jobs'> {}
