// One turn of the autoscaler's loop. Its steps overlap, so pods that turn up while a host boots do not wait for that.
import { CancellationScope, condition, isCancellation, sleep } from '@temporalio/workflow';
import type { ScalingRequest, ScalingSummary, ScalingWatchResult } from '../../contract/activities/autoscale.ts';
import type { ScalingAction } from '../../contract/autoscaling.ts';
import {
  afterDecision,
  afterOutcomes,
  afterProblem,
  afterStart,
  type AutoscalerState,
  endedActions,
} from '../decisions/autoscaler.ts';
import { asValue, problemOf } from '../runtime/failure.ts';
import { releaseLocks } from '../runtime/release-locks.ts';
import type { Run } from '../runtime/run.ts';
import { Batches } from './converge-batch.ts';
import { isEmpty } from './converge-plan.ts';

/** Less than an activity may take. */
const WATCH_MS = 12 * 3_600_000;
/** After a turn that has changed nothing but the report, or has failed. Each in a row doubles it. */
const PAUSE_MS = { first: 250, most: 60_000 };

export class Autoscaler {
  state: AutoscalerState;
  readonly #run: Run;
  readonly #batches: Batches;
  #reported: string | undefined;
  #reportsInARow = 0;
  #setbacksInARow = 0;

  constructor(run: Run, state: AutoscalerState) {
    [this.#run, this.#batches, this.state] = [run, new Batches(run), state];
    run.locks = 'requested';
    this.#show(state);
  }

  get isIdle(): boolean {
    return this.#batches.isIdle && !this.#batches.hasOutcome;
  }

  settle(): Promise<void> {
    return this.#batches.settle();
  }

  /** Only a cancellation ends the run. After any failure it scales nothing, says why, and looks again. */
  async next(manner: 'go-on' | 'finish-only'): Promise<void> {
    try {
      if (manner === 'finish-only') await condition(() => this.#batches.hasOutcome);
      if (this.#batches.hasOutcome) await this.#collect();
      else if ((await this.#watch()) === 'due') await this.#begin();
    } catch (error) {
      this.#show(afterProblem(this.state, problemOf(asValue(error))));
      this.#reported = undefined;
      // The cause may last, and other runs must not wait for a pool meanwhile. A step that ends does the same.
      if (this.isIdle) await releaseLocks(this.#run, 'all');
      await this.#pause();
    }
  }

  /** Ends early when a step does, since the wait is told which are in flight. */
  async #watch(): Promise<ScalingWatchResult['is'] | 'step-ended'> {
    const { progress } = this.#run;
    const began = Date.now();
    const request = { ...this.#request(), reported: this.#reported, quietMs: pauseAfter(this.#reportsInARow) };
    const scope = new CancellationScope();
    const warnings = progress.collectWarnings();
    if (this.#batches.isIdle) progress.enter('watching');
    let hasReturned = false;
    const watching = scope
      .run(() => this.#run.wait('awaitScaling', request, WATCH_MS, 'Watch for pending pods and unneeded hosts'))
      .catch((error: unknown) => {
        if (!isCancellation(error)) throw error;
      })
      .finally(() => (hasReturned = true));
    // An error is thrown below, where the wait is awaited.
    watching.catch(() => undefined);
    await condition(() => hasReturned || this.#batches.hasOutcome).finally(() => {
      scope.cancel();
      return watching.catch(() => undefined);
    });
    const result = await watching;
    if (!result) return 'step-ended';

    this.#reportsInARow = Date.now() - began > 2 * PAUSE_MS.most ? 0 : this.#reportsInARow + 1;
    // The run never ends, so its notes are those of the latest look.
    if (this.#batches.isIdle) progress.update({ warnings: [...warnings], lookups: {} });
    this.#heard(result);
    if (result.is === 'report') this.#setbacksInARow = 0;
    return this.#batches.hasOutcome ? 'step-ended' : result.is;
  }

  async #begin(): Promise<void> {
    const { round } = this.state;
    const batch = await this.#run.step('planScaling', { ...this.#request(), round }, 'Look, and decide');
    this.#heard(batch);
    // The fresh look has not borne the wait out.
    if (isEmpty(batch)) return this.#pause();
    [this.#reportsInARow, this.#setbacksInARow] = [0, 0];
    if (this.#batches.isIdle) this.#run.progress.update({ created: [], deleted: [], retained: [] });
    this.#show(afterStart(this.state, batch, Date.now()));
    await this.#batches.start(batch, round);
  }

  async #collect(): Promise<void> {
    this.#reportsInARow = 0;
    await this.#batches.collect(this.state.round, (outcomes) => {
      const now = Date.now();
      this.#show(afterOutcomes(this.state, outcomes, now), endedActions(this.state, outcomes, now));
    });
  }

  #request(): ScalingRequest {
    const { clocks, backOffs } = this.state;
    return { clocks, backOffs, inFlight: this.#batches.inFlight };
  }

  #heard(summary: ScalingSummary): void {
    this.#run.timeouts = summary.timeouts;
    const state = afterDecision(this.state, summary);
    // The report names back-offs that have just been dropped.
    this.#reported = state.backOffs.length < this.state.backOffs.length ? undefined : summary.digest;
    this.#show(state);
  }

  #pause(): Promise<void> {
    return sleep(pauseAfter(++this.#setbacksInARow), { summary: 'Wait, and look again' });
  }

  #show(state: AutoscalerState, ended: ScalingAction[] = []): void {
    const { progress } = this.#run;
    this.state = state;
    progress.update({ autoscaler: state.status });
    progress.report({ is: 'scaling', status: progress.status, ended });
  }
}

function pauseAfter(times: number): number {
  return times === 0 ? 0 : Math.min(PAUSE_MS.most, PAUSE_MS.first * 2 ** times);
}
