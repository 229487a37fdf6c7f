// Finding and starting a cluster's one run of autoscale-cluster.
import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { originOf } from './history.ts';
import { memoOf, summaryOf } from './memo.ts';
import { runsQuery } from './visibility.ts';

const TYPE = 'autoscale-cluster';

function autoscalerId(cluster: string): string {
  return `${TYPE}-${cluster}`;
}

/** Zero for a run that continues another. Undefined unless it is open, and on this task queue. */
async function openSince(client: Client, taskQueue: string, id: string): Promise<number | undefined> {
  try {
    const run = await client.workflow.getHandle(id).describe();
    if (run.status.name !== 'RUNNING' || run.taskQueue !== taskQueue) return undefined;
    return run.raw.workflowExecutionInfo?.firstRunId === run.runId ? run.startTime.getTime() : 0;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** Their workflow IDs, oldest first. Temporal's list lags, so it only finds those that were started under another ID. */
export async function openAutoscalers(client: Client, taskQueue: string, cluster: string): Promise<string[]> {
  const ids = new Set([autoscalerId(cluster)]);
  const query = runsQuery(taskQueue, [TYPE], "ExecutionStatus = 'Running'");
  for await (const run of client.workflow.list({ query })) {
    const origin = await originOf(client, run);
    if (origin.cluster === cluster && !origin.dryRun) ids.add(run.workflowId);
  }
  const runs = await Promise.all([...ids].map(async (id) => ({ id, since: await openSince(client, taskQueue, id) })));
  return runs
    .flatMap(({ id, since }) => (since === undefined ? [] : [{ id, since }]))
    .sort((a, b) => a.since - b.since)
    .map(({ id }) => id);
}

export async function ensureAutoscaler(
  client: Client,
  taskQueue: string,
  cluster: string,
  startedBy: string,
): Promise<{ id: string; outcome: 'started' | 'already-running' }> {
  const [open] = await openAutoscalers(client, taskQueue, cluster);
  if (open !== undefined) return { id: open, outcome: 'already-running' };
  const [id, input] = [autoscalerId(cluster), { cluster }];
  const memo = memoOf(input, startedBy);
  try {
    await client.workflow.start(TYPE, {
      taskQueue,
      workflowId: id,
      args: [input],
      memo,
      staticSummary: summaryOf(TYPE, memo),
    });
    return { id, outcome: 'started' };
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return { id, outcome: 'already-running' };
    throw error;
  }
}
