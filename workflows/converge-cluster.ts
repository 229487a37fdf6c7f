// converge-cluster: observe, plan, act, and observe again, until the plan has nothing left that can be done.
import { continueAsNew } from '@temporalio/workflow';
import type { Input, ParsedInput } from '../contract/inputs.ts';
import type { ConvergeReport } from '../contract/results.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import type { Run } from './runtime/run.ts';
import { reportOrFail } from './steps/converge-report.ts';
import { type Carried, Converge, popCarried } from './steps/converge.ts';

export function convergeCluster(
  ...args: [input: Input<'converge-cluster'>, carried?: Carried]
): Promise<ConvergeReport> {
  const progress = new Progress();
  const converge = new Converge(progress, popCarried(args));
  const runbook = async (run: Run, input: ParsedInput<'converge-cluster'>): Promise<ConvergeReport> =>
    reportOrFail(await converge.run(run, input, (next) => continueAsNew({ cluster: input.cluster }, next)));
  return runWorkflow('converge-cluster', args, progress, runbook, converge.cleanUp).finally(converge.end);
}
