// roll-worker and roll-control-plane: each replaces one host. The new one is ready before the old one is touched, except
// that one which is down is fenced first: a worker with `force`, and a dead etcd member always.
import type { HostRole } from '../contract/activities/manual.ts';
import type { Input } from '../contract/inputs.ts';
import type { DryRunResult, RollWorkerResult } from '../contract/results.ts';
import { Parking } from './runtime/parking.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import { abortRun } from './steps/abort.ts';
import type { Provisioned } from './steps/join-host.ts';
import { acquireLocks, consentOf, dryRun, requireHost } from './steps/manual.ts';
import { replaceHost } from './steps/replace-host.ts';

function rollHost(
  type: 'roll-worker' | 'roll-control-plane',
  args: unknown[],
  role?: HostRole,
): Promise<RollWorkerResult | DryRunResult> {
  const progress = new Progress();
  const parking = new Parking(progress);
  return runWorkflow(type, args, progress, async (run, input) => {
    const old = await requireHost(run, input.node, role);
    const purpose = { to: 'replace', ...old } as const;
    if (input.dryRun) return dryRun(run, purpose, consentOf(input));

    const roll = async (): Promise<Provisioned> => {
      const { newHost } = await acquireLocks(run, purpose);
      return replaceHost(run, old.host, newHost, consentOf(input));
    };
    const { host: replacement, adopted } = await parking.around(run, roll, () => abortRun(run, old.pool, old));
    const { deleted, retained, warnings } = progress.status;
    return {
      removed: old.node,
      added: replacement.name,
      serverId: replacement.serverId,
      adopted,
      deleted,
      retained,
      warnings,
    };
  });
}

export function rollWorker(...args: [input: Input<'roll-worker'>]): Promise<RollWorkerResult | DryRunResult> {
  return rollHost('roll-worker', args);
}

export function rollControlPlane(
  ...args: [input: Input<'roll-control-plane'>]
): Promise<RollWorkerResult | DryRunResult> {
  return rollHost('roll-control-plane', args, 'control-plane');
}
