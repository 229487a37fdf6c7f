// The beginning and the end that every run shares.
import {
  ApplicationFailure,
  ContinueAsNew,
  isCancellation,
  proxyActivities,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { Accept } from '../../activities/accept.ts';
import type { ParsedInput } from '../../model/inputs.ts';
import type { WorkflowType } from '../../model/names.ts';
import type { ConvergeReport } from '../../model/results.ts';
import { detailsOf, explained, failure, problemOf } from './failure.ts';
import type { Progress } from './progress.ts';
import { Run } from './run.ts';
import { releaseLocks, tidyHosts } from './tidy.ts';

const { accept } = proxyActivities<{ accept: Accept }>({
  startToCloseTimeout: '10 seconds',
  summary: 'Check the input',
});

/**
 * Runs `work`, and reports how it ended. If it does not succeed, `tidy` runs first and its sentences join the
 * failure's message. The failure's last detail is the status at the moment that things went wrong.
 */
export async function conclude<T>(
  progress: Progress,
  work: () => Promise<T>,
  tidy: () => Promise<string[]>,
): Promise<T> {
  try {
    const result = await work();
    progress.enter('completed');
    progress.report({ is: 'ended', status: progress.status, failure: null });
    return result;
  } catch (error) {
    // Any other error is a bug. It fails only the workflow task, so the run carries on once the worker is mended.
    if (error instanceof ContinueAsNew || !(error instanceof TemporalFailure)) throw error;
    const { phase, blocker } = progress.status;
    const leftovers = await tidy();
    const cause = isCancellation(error) ? null : problemOf(error);
    const problem = cause && { type: cause.type, message: explained(cause, progress.status, leftovers) };
    progress.enter(problem ? 'failed' : 'cancelled', { blocker, parked: null });
    const details = error instanceof ApplicationFailure ? detailsOf(error) : [];
    const report = problem?.type === 'NotConverged' ? (details[0] as ConvergeReport) : undefined;
    progress.report({ is: 'ended', status: progress.status, failure: problem, report });
    if (!problem) throw error;
    throw failure(problem.type, problem.message, ...details, { ...progress.status, phase });
  }
}

/** Checks the input, runs the runbook, and gives up the locks however it ends. */
export function conduct<T extends WorkflowType, Result>(
  type: T,
  args: unknown[],
  progress: Progress,
  runbook: (run: Run, input: ParsedInput<T>) => Promise<Result>,
): Promise<Result> {
  let writer: Run | undefined;
  const work = async (): Promise<Result> => {
    const { input, namespaceId, timeouts, searchable } = await accept(type, args);
    const { workflowId, firstExecutionRunId: firstRunId } = workflowInfo();
    const run = new Run(progress, {
      cluster: input.cluster,
      holder: { namespaceId, workflowId, firstRunId },
      timeouts,
    });
    progress.searchable = searchable;
    progress.update({ cluster: input.cluster, dryRun: input.dryRun });
    writer = input.dryRun ? undefined : run;
    const result = await runbook(run, input);
    if (writer) await releaseLocks(writer, 'all');
    return result;
  };
  const tidy = async (): Promise<string[]> => {
    // A run that has not left its first phase has taken no lock.
    if (!writer || progress.status.phase === 'starting') return [];
    progress.enter('tidying');
    const leftovers = await tidyHosts(writer);
    await releaseLocks(writer, 'all');
    return leftovers;
  };
  return conclude(progress, work, tidy);
}
