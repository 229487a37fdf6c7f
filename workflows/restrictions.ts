// pause-rollout, resume-rollout, hold-host and release-host: each makes one write, and changes no host.
import type { RestrictionRequest } from '../contract/activities/restrictions.ts';
import type { Input, ParsedInput } from '../contract/inputs.ts';
import type { DryRunResult, FreezeResult, HoldResult } from '../contract/results.ts';
import { describeEnd, freezeScope } from '../contract/text/restrictions.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import type { Run } from './runtime/run.ts';
import { requireHost } from './steps/manual.ts';

type Wanted = RestrictionRequest['restriction'];

function restrictionOf(input: { for?: number | undefined; message?: string | undefined }): Wanted {
  const at = Date.now();
  return { at, until: input.for === undefined ? undefined : at + input.for, message: input.message };
}

function dryRunResult({ progress }: Run, wouldDo: string): DryRunResult {
  return { dryRun: true, wouldDo: [wouldDo], warnings: progress.status.warnings };
}

async function freeze(
  run: Run,
  { pool, dryRun }: ParsedInput<'resume-rollout'>,
  restriction: Wanted,
): Promise<FreezeResult | DryRunResult> {
  run.progress.update({ pool: pool ?? null });
  const what = restriction
    ? `pause rollouts in ${freezeScope(pool)} ${describeEnd(restriction.until)}`
    : `lift the freeze of ${freezeScope(pool)}`;
  const freezes = await run.step(
    'storeFreeze',
    { pool, restriction, dryRun },
    restriction ? 'Store the freeze' : 'Lift the freeze',
  );
  return dryRun ? dryRunResult(run, what) : { freezes, warnings: run.progress.status.warnings };
}

async function hold(
  run: Run,
  input: ParsedInput<'release-host'>,
  restriction: Wanted,
): Promise<HoldResult | DryRunResult> {
  const { dryRun } = input;
  const { node } = await requireHost(run, input.node, 'any');
  // The run does nothing to the host itself, so its outcome need not say how that is.
  run.progress.old = undefined;
  const what = restriction ? `hold ${node} ${describeEnd(restriction.until)}` : `release ${node}`;
  const stored = await run.step(
    'storeHold',
    { node, restriction, dryRun },
    `${restriction ? 'Hold' : 'Release'} ${node}`,
  );
  return dryRun ? dryRunResult(run, what) : { node, hold: stored, warnings: run.progress.status.warnings };
}

export function pauseRollout(...args: [input: Input<'pause-rollout'>]): Promise<FreezeResult | DryRunResult> {
  return runWorkflow('pause-rollout', args, new Progress(), (run, input) => freeze(run, input, restrictionOf(input)));
}

export function resumeRollout(...args: [input: Input<'resume-rollout'>]): Promise<FreezeResult | DryRunResult> {
  return runWorkflow('resume-rollout', args, new Progress(), (run, input) => freeze(run, input, null));
}

export function holdHost(...args: [input: Input<'hold-host'>]): Promise<HoldResult | DryRunResult> {
  return runWorkflow('hold-host', args, new Progress(), (run, input) => hold(run, input, restrictionOf(input)));
}

export function releaseHost(...args: [input: Input<'release-host'>]): Promise<HoldResult | DryRunResult> {
  return runWorkflow('release-host', args, new Progress(), (run, input) => hold(run, input, null));
}
