// After a lost reply or a worker's death, a retry no longer finds what the activity has deleted. The journal tells it.
import { activityInfo } from '@temporalio/activity';
import type { Deletion } from '../../contract/stored/lock.ts';
import type { JournalEvent } from '../../domain/host/journal.ts';
import type { OwnedLock } from './owned.ts';

function thisActivity(): string {
  const { workflowExecution, activityId } = activityInfo();
  return `${workflowExecution?.runId}/${activityId}`;
}

/** The intent to pass to the write that deletes. */
export function deleting(deletion: Deletion): JournalEvent {
  return { is: 'deleting-object', activity: thisActivity(), deletion };
}

/** In a retry, what the activity has set out to delete. The caller still has to see that it is gone. */
export function earlierDeletions(
  lock: OwnedLock,
  kind: 'claim' | 'join-token' | 'node' | 'statefulset' | 'volume',
): Deletion[] {
  const { deletions } = lock.journal;
  if (activityInfo().attempt === 1 || deletions?.activity !== thisActivity()) return [];
  return deletions.objects.filter((each) => each.kind === kind);
}
