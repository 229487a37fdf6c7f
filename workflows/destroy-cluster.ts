// destroy-cluster: stops what works on a created cluster, and deletes all of it but its data.

import { sleep } from '@temporalio/workflow';
import type { Input, ParsedInput } from '../contract/inputs.ts';
import type { DestroyClusterResult, DryRunResult, Resource } from '../contract/results.ts';
import { noNotes } from '../contract/status.ts';
import { describeResource, describeRetained } from '../contract/text/status-text.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import type { Run } from './runtime/run.ts';

export function destroyCluster(
  ...args: [input: Input<'destroy-cluster'>]
): Promise<DestroyClusterResult | DryRunResult> {
  return runWorkflow('destroy-cluster', args, new Progress(), runbook);
}

async function runbook(
  run: Run,
  { data, dryRun }: ParsedInput<'destroy-cluster'>,
): Promise<DestroyClusterResult | DryRunResult> {
  const { progress } = run;
  const planned = await run.step('planDestruction', { data }, "List what is the cluster's");
  if (dryRun) {
    const wouldDo = [
      ...planned.going.map((each) => `delete ${describeResource(each)}`),
      ...planned.retained.map((each) => `keep ${describeRetained(each, planned.currency)}`),
    ];
    return { dryRun, wouldDo, warnings: progress.status.warnings };
  }

  progress.enter('deleting');
  const { settleMs } = await run.step('stopRuns', {}, 'Delete its schedules, and end its runs');
  if (settleMs > 0) await sleep(settleMs, { summary: 'Wait until no write of those runs is in flight' });
  const { clusterUid, going } = await run.step(
    'markForDestruction',
    { data },
    'Label what only its API knows to be its own',
  );
  const { retained, currency } = await run.wait(
    'destroy',
    { data, clusterUid },
    run.timeouts.gate,
    'Delete, until nothing is left',
  );

  // A delete whose reply was lost is in no note. What was marked is gone unless the last listing had it.
  const key = ({ kind, name, id }: Resource): string => `${kind} ${id ?? name}`;
  const gone = new Map([...progress.status.deleted, ...going].map((each) => [key(each), each]));
  for (const each of retained) gone.delete(key(each));
  const deleted = [...gone.values()];
  progress.mergeNotes({ ...noNotes(), deleted, retained });
  return { deleted, retained, currency, warnings: progress.status.warnings };
}
