// How a converge gets its plans: the first for what it was given, and then one for each batch.
import { ApplicationFailure } from '@temporalio/workflow';
import type { Batch, PlanSummary, SoakRequest, StepInFlight } from '../../contract/activities/converge.ts';
import type { ParsedInput } from '../../contract/inputs.ts';
import type { ConvergeReport } from '../../contract/results.ts';
import { capped } from '../../contract/text/words.ts';
import type { Rollout } from '../decisions/rollout.ts';
import { asValue, failure, failureOf, problemOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { notConverged, reportOf } from './converge-report.ts';

/** While a converge waits for one pool, it still plans for the others this often. */
const REPLAN_MS = 5 * 60_000;

/** Whether the input has something to store. */
export function hasProposal(input: ParsedInput<'converge-cluster'>): boolean {
  const { spec, undo, scale, restart, cancelRestart, upgrade, refreshImages, approve, releaseBrakes } = input;
  return [spec, undo, scale, restart, cancelRestart, upgrade, refreshImages, approve, releaseBrakes].some(Boolean);
}

export function isEmpty({ chores: inlineSteps, jobs }: Pick<Batch, 'chores' | 'jobs'>): boolean {
  return inlineSteps.length + jobs.length === 0;
}

export async function propose(
  run: Run,
  input: ParsedInput<'converge-cluster'>,
  { facts }: Rollout,
): Promise<ConvergeReport> {
  const { spec, undo, scale, restart, cancelRestart, upgrade } = input;
  const { refreshImages, dryRun, overwrite, completePlan, includeSpec, include } = input;
  const requests = { spec, undo, scale, restart, cancelRestart, upgrade, message: input.message };
  const summary = await run.step(
    'propose',
    { ...requests, refreshImages, dryRun, overwrite, completePlan, includeSpec, include, run: facts },
    dryRun ? 'Look, and plan' : 'Check the plan, and store what was given',
  );
  if (!spec && !undo && !scale) recordSummary(run, summary);
  if (summary.refusal) throw failureOf(summary.refusal, summary.report);
  if (dryRun) return summary.report;
  if (summary.unapproved.length === 0) {
    if (summary.needsAutoscaler) await run.step('startAutoscaler', {}, 'Start the autoscaler, unless it runs');
    return summary.report;
  }
  const message = `The plan would also take ${capped(summary.unapproved)}, which was not approved. Nothing was stored or done.`;
  throw failure('ApprovalRequired', message, summary.report);
}

/** Gives an empty batch when there is nothing left to do, or to wait for. */
export async function nextBatch(run: Run, rollout: Rollout, last: ConvergeReport | undefined): Promise<Batch> {
  const since = Date.now();
  for (;;) {
    run.progress.enter('planning');
    const batch = await planBatch(run, rollout, last);
    const { awaited } = batch;
    const limitMs = Math.min(since + run.timeouts.gate - Date.now(), REPLAN_MS);
    if (!isEmpty(batch) || awaited.length === 0 || limitMs <= 0) return batch;
    run.progress.enter('queued');
    try {
      await run.wait('awaitPools', { pools: awaited }, limitMs, 'Wait for another run to give up a pool');
    } catch (error) {
      if (problemOf(error).type !== 'Locked') throw error;
    }
  }
}

/** While children are at work, a plan that fails only starts no more of them. The next one reports the failure. */
export async function overlappingBatch(
  run: Run,
  rollout: Rollout,
  inFlight: StepInFlight[],
): Promise<Batch | undefined> {
  const planned = await planBatch(run, { ...rollout, facts: { ...rollout.facts, inFlight } }, undefined).catch(asValue);
  return planned instanceof ApplicationFailure ? undefined : planned;
}

/** The converge holds no lock meanwhile, and plans again now and then, so that it still makes up lost capacity. */
export async function awaitSoak(run: Run, soak: SoakRequest): Promise<void> {
  run.progress.enter('soaking');
  await run.wait('awaitSoak', soak, Math.min(soak.until - Date.now(), REPLAN_MS), 'Wait for the canary to soak');
}

async function planBatch(run: Run, rollout: Rollout, last: ConvergeReport | undefined): Promise<Batch> {
  const { facts, round, taken } = rollout;
  try {
    const batch = await run.step('planBatch', { run: facts, round }, `Look, and plan batch ${round}`);
    recordSummary(run, batch);
    return batch;
  } catch (error) {
    if (!last || !(error instanceof ApplicationFailure)) throw error;
    // What has been done so far still has to be reported.
    const plan = last.plan.filter(({ id }) => !taken.steps.some((step) => step.id === id));
    throw notConverged(reportOf(run, rollout, { ...last, status: 'NotConverged', plan, problems: [problemOf(error)] }));
  }
}

function recordSummary(run: Run, { timeouts, gauges }: PlanSummary): void {
  run.timeouts = timeouts;
  run.progress.report({ is: 'observed', cluster: run.ref.cluster, pools: gauges });
}
