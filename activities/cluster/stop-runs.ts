// Before a cluster is destroyed, nothing may be left that would build it up again.

import { activityInfo } from '@temporalio/activity';
import { Schedules } from '../../client/schedules.ts';
import { clusterOf, runsQuery } from '../../client/visibility.ts';
import { WorkflowNotFoundError } from '@temporalio/client';
import { HOST_WORKFLOW, WORKFLOW_TYPES } from '../../contract/names.ts';
import type { Resource } from '../../contract/results.ts';
import type { Context } from '../runtime/context.ts';

function schedulesIn({ temporal }: Context): Schedules {
  return new Schedules(temporal, activityInfo().taskQueue);
}

export async function listSchedules(context: Context): Promise<Resource[]> {
  const ours = (await schedulesIn(context).list()).filter(({ cluster }) => cluster === context.run.cluster);
  return ours.map(({ id }) => ({ kind: 'schedule', name: id }));
}

/** Runs are terminated, and not cancelled: a compensation would only mend what is about to go. */
export async function stopRuns(context: Context): Promise<{ settleMs: number }> {
  const { temporal, run, connection } = context;
  for (const schedule of await listSchedules(context)) {
    await schedulesIn(context).delete(schedule.name);
    context.notes.deleted.push(schedule);
  }
  const types = [...WORKFLOW_TYPES.filter((type) => type !== 'destroy-cluster'), HOST_WORKFLOW];
  const query = runsQuery(activityInfo().taskQueue, types, "ExecutionStatus = 'Running'");
  // An earlier attempt may have ended some.
  let hasEnded = activityInfo().attempt > 1;
  for await (const open of temporal.workflow.list({ query })) {
    if (clusterOf(open) !== run.cluster) continue;
    try {
      await temporal.workflow
        .getHandle(open.workflowId, open.runId)
        .terminate(`Run ${run.holder.workflowId} destroys the cluster.`);
      if (open.type !== HOST_WORKFLOW) context.warn(`Run ${open.workflowId} was terminated.`);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
    hasEnded = true;
  }
  return { settleMs: hasEnded ? connection.requestTimeoutMs : 0 };
}
