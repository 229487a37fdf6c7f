// Who did what, and how it ended. It asks Temporal alone, so it works with no worker.
import { type Client, type WorkflowExecutionInfo, WorkflowNotFoundError } from '@temporalio/client';
import { arrayFromPayloads } from '@temporalio/common';
import { HOST_WORKFLOW, SEARCH_ATTRIBUTES, WORKFLOW_TYPES } from '../contract/names.ts';
import { RunFailed } from './errors.ts';
import { type Memo, memoOf, memoSchema } from './memo.ts';
import { Run } from './run.ts';
import { attributeOf, clusterOf, nodeOf, runsQuery } from './visibility.ts';

export interface HistoryFilter {
  cluster?: string | undefined;
  /** Only runs that have not ended. */
  open?: boolean | undefined;
  /** Also dry runs, and the children of a converge. */
  all?: boolean | undefined;
  /** Default: 20. */
  limit?: number | undefined;
}

export type Outcome =
  | { is: 'running'; phase: string | null }
  | { is: 'completed'; result: unknown }
  | { is: 'failed'; type: RunFailed['type']; message: string };

export interface HistoryEntry extends Memo {
  id: string;
  type: string;
  /** ISO times. */
  started: string;
  ended: string | null;
  outcome: Outcome;
}

/** Open runs first, then the others, latest first. */
export async function history(client: Client, taskQueue: string, filter: HistoryFilter): Promise<HistoryEntry[]> {
  const { cluster, open, all, limit = 20 } = filter;
  const types = all ? [...WORKFLOW_TYPES, HOST_WORKFLOW] : WORKFLOW_TYPES;
  const query = runsQuery(
    taskQueue,
    types,
    open ? "ExecutionStatus = 'Running'" : "ExecutionStatus != 'ContinuedAsNew'",
  );
  const isWanted = (name: string | null | undefined): boolean => cluster === undefined || name === cluster;
  const found: [WorkflowExecutionInfo, Memo][] = [];
  for await (const run of client.workflow.list({ query, pageSize: 200 })) {
    if (!isWanted(clusterOf(run) ?? cluster)) continue;
    const origin = await originOf(client, run);
    if (isWanted(origin.cluster) && (all || !origin.dryRun)) found.push([run, origin]);
    if (found.length >= limit) break;
  }
  const entries = found.map(async ([run, origin]) => ({
    id: run.workflowId,
    type: run.type,
    ...origin,
    started: run.startTime.toISOString(),
    ended: run.closeTime?.toISOString() ?? null,
    outcome: await outcomeOf(client, run),
  }));
  return Promise.all(entries);
}

/** How a run stands. Null if Temporal no longer has it. */
export async function outcomeById(client: Client, id: string): Promise<Outcome | null> {
  try {
    return await outcomeOf(client, await client.workflow.getHandle(id).describe());
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  }
}

export async function originOf(client: Client, run: WorkflowExecutionInfo): Promise<Memo> {
  const noted = memoSchema.safeParse(run.memo);
  if (noted.success) return noted.data;
  if (run.parentExecution) {
    const [cluster, target] = [clusterOf(run) ?? null, nodeOf(run) ?? null];
    return { cluster, target, dryRun: false, startedBy: run.parentExecution.workflowId ?? 'a converge' };
  }
  // It was started without this client, so the facts are in its first event.
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace: client.options.namespace,
    execution: { workflowId: run.workflowId, runId: run.runId },
    maximumPageSize: 1,
  });
  const start = history?.events?.[0]?.workflowExecutionStartedEventAttributes;
  const schedule = attributeOf(run, 'TemporalScheduledById');
  const startedBy = schedule ? `schedule ${schedule}` : start?.identity || 'unknown';
  return memoOf(firstArgument(client, start?.input?.payloads), startedBy);
}

function firstArgument(client: Client, payloads: Parameters<typeof arrayFromPayloads>[1]): unknown {
  try {
    return arrayFromPayloads(client.options.loadedDataConverter.payloadConverter, payloads)[0];
  } catch {
    // Anybody can start a run with anything, and it belongs in the list all the same.
    return undefined;
  }
}

async function outcomeOf(client: Client, run: Omit<WorkflowExecutionInfo, 'raw'>): Promise<Outcome> {
  if (run.status.name === 'RUNNING') return { is: 'running', phase: attributeOf(run, SEARCH_ATTRIBUTES.phase) ?? null };
  try {
    return { is: 'completed', result: await new Run(client, run.workflowId, run.runId).result() };
  } catch (error) {
    if (error instanceof RunFailed) return { is: 'failed', type: error.type, message: error.message };
    throw error;
  }
}
