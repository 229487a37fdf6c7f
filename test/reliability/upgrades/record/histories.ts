import { historyToJSON } from '@temporalio/common/proto-utils';
import { passwordOf } from '../../../../domain/bootstrap/join-token.ts';
import type { Rig } from '../../../harness/index.ts';
import { save } from './files.ts';

/** These name the machine or only take room, and replay needs none of them. */
const DROPPED = ['stackTrace', 'identity', 'binaryChecksum', 'workerVersion', 'meteringMetadata', 'taskId'];

function stripped(key: string, value) {
  if (DROPPED.includes(key)) return undefined;
  return value?.kind === 'TASK_QUEUE_KIND_STICKY' ? { ...value, name: 'sticky' } : value;
}

/** Saves the history of a run, of each of its children, and of the runs that continue it. */
export async function saveHistories(rig: Rig, name: string, workflowId: string, firstRunId: string) {
  let runId: string | null | undefined = firstRunId;
  for (let run = 1; runId; run++) {
    const history = await rig.client.workflow.getHandle(workflowId, runId).fetchHistory();
    const file = run === 1 ? name : `${name}.run-${run}`;
    const content = { workflowId, history: JSON.parse(historyToJSON(history), stripped) };
    save(`histories/${file}.json.gz`, content, [
      rig.env.HCLOUD_TOKEN,
      ...(rig.agentToken ? [rig.agentToken] : []),
      ...(rig.serverToken ? [passwordOf(rig.serverToken)] : []),
    ]);

    const children = history.events!.flatMap((event) => event.childWorkflowExecutionStartedEventAttributes ?? []);
    for (const [index, { workflowExecution: child }] of children.entries())
      await saveHistories(rig, `${file}.child-${index + 1}`, child!.workflowId!, child!.runId!);
    runId = history.events!.at(-1)!.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  }
}
