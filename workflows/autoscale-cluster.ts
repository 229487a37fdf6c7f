// autoscale-cluster: waits until pods need a host or a host is unneeded, takes a converge's steps for that, and waits again.
import { CancellationScope, CancelledFailure, continueAsNew, workflowInfo } from '@temporalio/workflow';
import type { Input } from '../contract/inputs.ts';
import type { DryRunResult } from '../contract/results.ts';
import { CONTINUED_AS_NEW } from '../contract/text/outcome.ts';
import { type AutoscalerState, newAutoscalerState } from './decisions/autoscaler.ts';
import { asValue } from './runtime/failure.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import { Autoscaler } from './steps/autoscaler.ts';
import { popCarried } from './steps/converge.ts';

/** Continuing costs little, and keeps a replay quick. */
const MOST_EVENTS = 1000;

export function autoscaleCluster(
  ...args: [input: Input<'autoscale-cluster'>, carried?: AutoscalerState]
): Promise<DryRunResult> {
  const progress = new Progress();
  const carried = popCarried<AutoscalerState>(args);
  return runWorkflow('autoscale-cluster', args, progress, async (run, { cluster, dryRun }) => {
    if (dryRun) {
      const wouldDo = await run.step('rehearseScaling', {}, 'Look, and decide');
      return { dryRun, wouldDo, warnings: progress.status.warnings };
    }
    if (!carried) await run.step('checkAutoscaler', {}, 'Check that no other autoscaler runs').catch(unlessUnobserved);

    const autoscaler = new Autoscaler(run, carried ?? newAutoscalerState());
    try {
      while (!(autoscaler.isIdle && hasLongHistory()))
        await autoscaler.next(workflowInfo().continueAsNewSuggested ? 'finish-only' : 'go-on');
    } finally {
      await autoscaler.settle();
    }
    // The next run would not know of a cancellation that has only just come.
    if (CancellationScope.current().consideredCancelled) throw new CancelledFailure('The run was cancelled.');
    progress.update({ outcome: CONTINUED_AS_NEW });
    return continueAsNew({ cluster }, autoscaler.state);
  });
}

function hasLongHistory(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > MOST_EVENTS;
}

/** An API that is down is no reason not to start: the run waits for it. */
function unlessUnobserved(error: unknown): void {
  if (asValue(error).type !== 'ObservationFailed') throw error;
}
