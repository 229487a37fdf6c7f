// Queries of Temporal's list of runs. That list lags by a moment, so it informs and never decides.
import { type Client, isGrpcServiceError, type WorkflowExecutionInfo } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { SEARCH_ATTRIBUTES, WORKFLOW_TYPES } from '../contract/names.ts';

const INVALID_ARGUMENT = 3;

/** A string literal, whatever the text holds. */
function quoted(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

export function runsQuery(taskQueue: string, types: readonly string[], ...conditions: string[]): string {
  const ours = [`TaskQueue = ${quoted(taskQueue)}`, `WorkflowType IN (${types.map(quoted).join(', ')})`];
  return [...ours, ...conditions].join(' AND ');
}

export function attributeOf(
  run: Pick<WorkflowExecutionInfo, 'typedSearchAttributes'>,
  name: string,
): string | undefined {
  return run.typedSearchAttributes.get(defineSearchAttributeKey(name, 'KEYWORD'));
}

/** The host that the run is about, which comes first in a list. */
export function nodeOf(run: WorkflowExecutionInfo): string | undefined {
  const { node } = SEARCH_ATTRIBUTES;
  return attributeOf(run, node) ?? run.typedSearchAttributes.get(defineSearchAttributeKey(node, 'KEYWORD_LIST'))?.[0];
}

export function clusterOf(run: WorkflowExecutionInfo): string | undefined {
  const noted = run.memo?.cluster;
  return attributeOf(run, SEARCH_ATTRIBUTES.cluster) ?? (typeof noted === 'string' ? noted : undefined);
}

export function isInvalidArgument(error: unknown): boolean {
  return error instanceof Error && isGrpcServiceError(error.cause) && Number(error.cause.code) === INVALID_ARGUMENT;
}

/** Failed runs do not count, or one mistyped name would make the choice ambiguous for days. */
export async function knownClusters(client: Client, taskQueue: string): Promise<string[]> {
  const query = runsQuery(taskQueue, WORKFLOW_TYPES, "ExecutionStatus IN ('Running', 'Completed')");
  const named = await byAttribute(client, query).catch((error: unknown) => {
    // The attribute is not registered.
    if (isInvalidArgument(error)) return [];
    throw error;
  });
  return (named.length > 0 ? named : await byMemo(client, query)).sort();
}

/** One request for each cluster, however many runs there are. */
async function byAttribute(client: Client, query: string): Promise<string[]> {
  const names: string[] = [];
  const { cluster } = SEARCH_ATTRIBUTES;
  for (;;) {
    const another = [query, `${cluster} IS NOT NULL`, ...names.map((name) => `${cluster} != ${quoted(name)}`)];
    const runs = client.workflow.list({ query: another.join(' AND '), pageSize: 1 });
    const first = await runs[Symbol.asyncIterator]().next();
    const name = first.done ? undefined : clusterOf(first.value);
    if (name === undefined || names.includes(name)) return names;
    names.push(name);
  }
}

async function byMemo(client: Client, query: string): Promise<string[]> {
  const names = new Set<string | undefined>();
  for await (const run of client.workflow.list({ query })) names.add(clusterOf(run));
  return [...names].filter((name) => name !== undefined);
}
