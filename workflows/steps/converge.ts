// The loop of a converge, which upgrade-cluster runs too.

import { allHandlersFinished, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Batch } from '../../contract/activities/converge.ts';
import type { ParsedInput } from '../../contract/inputs.ts';
import { stepCounts } from '../../contract/report.ts';
import type { ConvergeReport } from '../../contract/results.ts';
import type { Notes } from '../../contract/status.ts';
import { CONTINUED_AS_NEW } from '../../contract/text/outcome.ts';
import { afterBatch, newRollout, type Rollout } from '../decisions/rollout.ts';
import { problemOf } from '../runtime/failure.ts';
import { Pausing } from '../runtime/pausing.ts';
import type { Progress } from '../runtime/progress.ts';
import { releaseLocks } from '../runtime/release-locks.ts';
import type { Run } from '../runtime/run.ts';
import { Batches } from './converge-batch.ts';
import { awaitSoak, hasProposal, isEmpty, nextBatch, overlappingBatch, propose } from './converge-plan.ts';
import { reportOf } from './converge-report.ts';

/** A cancelled run has to end within seconds. */
const LIFT_MS = 4000;

/** The second argument of a run that continues another. */
export interface Carried {
  rollout: Rollout;
  last: ConvergeReport;
  notes: Notes;
}

/** Only Temporal may pass it. From anybody else, a second argument is refused with the rest of the input. */
export function popCarried<T = Carried>(args: unknown[]): T | undefined {
  return workflowInfo().continuedFromExecutionRunId && args.length === 2 ? (args.pop() as T) : undefined;
}

type ContinueAsNew = (next: Carried) => Promise<never>;

export class Converge {
  readonly #pausing: Pausing;
  readonly #carried: Carried | undefined;
  /** From the first plan to the last, hosts may have the taint that steers pods away from them. */
  #unfinished: Batches | undefined;

  constructor(progress: Progress, carried: Carried | undefined) {
    this.#pausing = new Pausing(progress);
    this.#carried = carried;
  }

  /** Stores what the input gives, and works until the plan has nothing left that can be done. */
  async run(run: Run, input: ParsedInput<'converge-cluster'>, continueWith: ContinueAsNew): Promise<ConvergeReport> {
    const [pausing, carried] = [this.#pausing, this.#carried];
    const rollout = carried?.rollout ?? newRollout(input, Date.now());
    if (carried) run.progress.mergeNotes(carried.notes);
    if (input.dryRun) return propose(run, input, rollout);

    return pausing.around(run, async () => {
      if (hasProposal(input)) rollout.overwrites = (await propose(run, input, rollout)).overwrites;
      const batches = (this.#unfinished = new Batches(run));
      const report = await rollOut(run, pausing, batches, rollout, carried?.last, continueWith).finally(() =>
        batches.settle(),
      );
      this.#unfinished = undefined;
      return report;
    });
  }

  readonly cleanUp = (run: Run): Promise<string[]> =>
    this.#unfinished ? liftOutdatedTaints(run, this.#unfinished) : Promise.resolve([]);

  readonly end = (): void => this.#pausing.end();
}

async function rollOut(
  run: Run,
  pausing: Pausing,
  batches: Batches,
  from: Rollout,
  carried: ConvergeReport | undefined,
  continueWith: ContinueAsNew,
): Promise<ConvergeReport> {
  let [rollout, last] = [from, carried];
  run.locks = 'requested';
  for (;;) {
    if (pausing.isRequested && last) await liftOutdatedTaints(run, batches);
    await pausing.whilePaused();
    if (last && last !== carried && workflowInfo().continueAsNewSuggested) {
      await condition(allHandlersFinished);
      if (pausing.isRequested) continue;
      const next: Carried = { rollout, last, notes: run.progress.status };
      run.progress.update({ outcome: CONTINUED_AS_NEW });
      return continueWith(next);
    }

    const batch = await nextBatch(run, rollout, last);
    last = batch.report;
    run.progress.update({ steps: stepCounts(last, rollout.taken) });
    if (isEmpty(batch) && !batch.soak) return reportOf(run, rollout, last);

    if (isEmpty(batch) && batch.soak) await awaitSoak(run, batch.soak);
    // The pause came while the batch was being planned, or was waiting for a pool.
    else if (pausing.isRequested) await releaseLocks(run, 'all');
    else rollout = await runBatches(run, pausing, batches, rollout, batch);
  }
}

/** Runs one batch. Under `rollout.ahead`, each child that ends makes room for more, until none is left at work. */
async function runBatches(run: Run, pausing: Pausing, batches: Batches, from: Rollout, first: Batch): Promise<Rollout> {
  let [rollout, batch]: [Rollout, Batch | undefined] = [from, first];
  for (;;) {
    if (batch) await batches.start(batch, rollout.round);
    rollout = afterBatch(rollout, await batches.finish(batch?.replanAfter ?? 'all', rollout.round));
    if (batches.isIdle) return rollout;
    const isWindingDown = pausing.isRequested || workflowInfo().continueAsNewSuggested;
    batch = isWindingDown ? undefined : await overlappingBatch(run, rollout, batches.inFlight);
  }
}

/** The plan sets these taints, and its last lifts them. This is for a run that stops between two. It only warns. */
async function liftOutdatedTaints(run: Run, { hasBegun }: Batches): Promise<string[]> {
  const lift = (): Promise<null> => run.withDeadline(LIFT_MS).step('liftOutdatedTaints', {}, 'Stop steering pods');
  try {
    await CancellationScope.nonCancellable(lift);
    return [];
  } catch (error) {
    if (!hasBegun) return [];
    const warning = `Hosts may still have the taint fleetwright/outdated, which the next converge lifts (${problemOf(error).message}).`;
    run.progress.warn(warning);
    return [warning];
  }
}
