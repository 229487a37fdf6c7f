// One autoscaler runs for each cluster.
import { activityInfo } from '@temporalio/activity';
import { ensureAutoscaler, openAutoscalers } from '../../client/autoscaler.ts';
import { Failure } from '../../contract/failures.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { capped } from '../../contract/text/words.ts';
import { autoscaledPools } from '../../domain/pool/autoscaled.ts';
import { requireOwnRecord } from '../observe/identity.ts';
import type { Context } from '../runtime/context.ts';

function autoscalersOf({ temporal, run }: Context): Promise<string[]> {
  return openAutoscalers(temporal, activityInfo().taskQueue, run.cluster);
}

export async function startAutoscaler(context: Context): Promise<null> {
  const startedBy = `run ${context.run.holder.workflowId}`;
  await ensureAutoscaler(context.temporal, activityInfo().taskQueue, context.run.cluster, startedBy);
  return null;
}

/** Two that start in the same moment may miss each other. The pools' locks still keep them from buying twice. */
export async function checkAutoscaler(context: Context): Promise<null> {
  const [oldest] = await autoscalersOf(context);
  if (oldest !== undefined && oldest !== context.run.holder.workflowId)
    throw new Failure(
      'AlreadyExists',
      `Run ${oldest} autoscales cluster ${context.run.cluster} already.`,
      '`fleetwright autoscale status` shows what it decides.',
    );
  await requireOwnRecord(context);
  return null;
}

export async function missingAutoscaler(context: Context, spec: Spec): Promise<string[]> {
  const pools = autoscaledPools(spec);
  if (pools.length === 0 || (await autoscalersOf(context)).length > 0) return [];
  return [
    `No autoscaler runs, so pool ${capped(pools)} neither grows nor shrinks. \`fleetwright autoscale start\` starts it.`,
  ];
}
