// roll-worker: replaces one worker. The new host is ready before the old one is touched, except that `force` fences
// an old one that is down at once.
import type { Input } from '../contract/inputs.ts';
import type { DryRunResult, RollWorkerResult } from '../contract/results.ts';
import { Parking } from './runtime/parking.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import { abortRun } from './steps/abort.ts';
import type { Provisioned } from './steps/join-host.ts';
import { acquireLocks, consentOf, dryRun, requireHost } from './steps/manual.ts';
import { replaceHost } from './steps/replace-host.ts';

export function rollWorker(...args: [input: Input<'roll-worker'>]): Promise<RollWorkerResult | DryRunResult> {
  const progress = new Progress();
  const parking = new Parking(progress);
  return runWorkflow('roll-worker', args, progress, async (run, input) => {
    const old = await requireHost(run, input.node);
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
