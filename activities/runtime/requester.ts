import type { Context } from './context.ts';

/** Who started the run, as its client said: user@host from the command line and from `temporal`. It proves nothing. */
export async function requesterOf({ temporal, run: { holder } }: Context): Promise<string> {
  const { history } = await temporal.workflowService.getWorkflowExecutionHistory({
    namespace: temporal.options.namespace,
    execution: { workflowId: holder.workflowId, runId: holder.firstRunId },
    maximumPageSize: 1,
  });
  return history?.events?.[0]?.workflowExecutionStartedEventAttributes?.identity?.slice(0, 100) || 'unknown';
}
