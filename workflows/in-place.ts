// reboot-host and rebuild-host: drain one host, reboot or rebuild its server, prove it ready, and put it back.
import type { ReturnedHost } from '../contract/activities/in-place.ts';
import type { ManualOperation, Target } from '../contract/activities/manual.ts';
import type { DataConsent } from '../contract/activities/retire.ts';
import type { Input } from '../contract/inputs.ts';
import type { DryRunResult, RebootHostResult, RebuildHostResult } from '../contract/results.ts';
import { Parking } from './runtime/parking.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import type { Run } from './runtime/run.ts';
import { abortRun } from './steps/abort.ts';
import { acquireLocks, dryRun, requireHost } from './steps/manual.ts';
import { operateInPlace } from './steps/operate-in-place.ts';

async function operate(
  run: Run,
  parking: Parking,
  target: Target,
  operation: ManualOperation,
  data: DataConsent,
): Promise<ReturnedHost> {
  const work = async (): Promise<ReturnedHost> => {
    await acquireLocks(run, { to: operation, ...target });
    return operateInPlace(run, target.host, operation, data);
  };
  return parking.around(run, work, () => abortRun(run, target.pool, target));
}

export function rebootHost(...args: [input: Input<'reboot-host'>]): Promise<RebootHostResult | DryRunResult> {
  const progress = new Progress();
  const parking = new Parking(progress);
  return runWorkflow('reboot-host', args, progress, async (run, input) => {
    const target = await requireHost(run, input.node, 'any');
    if (input.dryRun) return dryRun(run, { to: 'reboot', ...target }, { data: 'keep', force: 'no' });
    const { node, bootId } = await operate(run, parking, target, 'reboot', 'keep');
    return { node, bootId, warnings: progress.status.warnings };
  });
}

export function rebuildHost(...args: [input: Input<'rebuild-host'>]): Promise<RebuildHostResult | DryRunResult> {
  const progress = new Progress();
  const parking = new Parking(progress);
  return runWorkflow('rebuild-host', args, progress, async (run, input) => {
    const { data } = input;
    const target = await requireHost(run, input.node, 'any');
    if (input.dryRun) return dryRun(run, { to: 'rebuild', ...target }, { data, force: 'no' });
    const { node, serverId, image } = await operate(run, parking, target, 'rebuild', data);
    const { deleted, warnings } = progress.status;
    return { node, serverId, image, deleted, warnings };
  });
}
