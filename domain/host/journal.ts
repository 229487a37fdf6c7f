// The one place where a host's journal changes.
import type { AfterRemoval } from '../../contract/activities/control-plane.ts';
import type { Deletion, Journal, Moved, Operation, Stage } from '../../contract/stored/lock.ts';
import type { Candidate } from '../pool/placement.ts';

export type JournalEvent =
  /** A run has taken the host's lock. `node` is the name under which an adopted host had registered. */
  | { is: 'claimed'; previousHolder: 'this-run' | 'another'; replaces?: number | undefined; node?: string | undefined }
  /** The run that took the lock has seen the host's server or its Node. */
  | { is: 'listed'; serverId: number | undefined; node: string | undefined }
  /** Before a token or a volume is made, and again after a create that was refused. */
  | { is: 'preparing' }
  | { is: 'preparations-deleted' }
  | { is: 'creating'; candidate: Candidate }
  | { is: 'created'; serverId: number; actions: number[] }
  /** A look-up by name or ID has found the server. */
  | { is: 'found'; serverId: number }
  | { is: 'started' }
  | { is: 'moving-pods'; moved: Moved[] }
  | { is: 'evicting'; pods: string[] }
  | { is: 'evicted' }
  | { is: 'starting-hook'; job: { namespace: string; name: string } }
  | { is: 'hook-failed' }
  | { is: 'shutting-down'; at: number }
  | { is: 'operating'; operation: Operation }
  /** Before the host's etcd member is removed. A host that is to be deleted cannot come back after that. */
  | { is: 'leaving-etcd'; afterwards: AfterRemoval }
  | { is: 'left-etcd' }
  | { is: 'back-in-service' }
  | { is: 'deleting'; serverId: number }
  | { is: 'delete-refused'; stageBefore: Stage }
  | { is: 'deleting-object'; activity: string; deletion: Deletion }
  | { is: 'server-absent' }
  | { is: 'leftovers-deleted' };

/** The stages in which an event can happen, for those that cannot happen in all. Each includes its own repeat. */
const ONLY_IN: Partial<Record<JournalEvent['is'], Stage[]>> = {
  preparing: ['named', 'preparing', 'creating'],
  'preparations-deleted': ['preparing', 'named'],
  creating: ['preparing', 'creating'],
  created: ['creating', 'running'],
  found: ['preparing', 'creating', 'running'],
  'shutting-down': ['named', 'preparing', 'creating', 'running', 'stopping'],
  operating: ['running', 'stopping'],
  'back-in-service': ['running', 'stopping'],
  'leftovers-deleted': ['deleting', 'gone'],
};

export function newJournal(fields: Pick<Journal, 'replaces' | 'attempt'> = {}): Journal {
  return { stage: 'named', ...fields };
}

/** Throws for an event that cannot happen in the journal's stage, such as a create for a host that is being deleted. */
export function advance(journal: Journal, event: JournalEvent): Journal {
  if (ONLY_IN[event.is]?.includes(journal.stage) === false) throw new JournalConflict(journal.stage, event);
  return { ...journal, ...changeFor(journal, event) };
}

/** Another attempt of the same activity has got further. A retry reads the journal again, and goes on from there. */
export class JournalConflict extends Error {
  constructor(stage: Stage, event: JournalEvent) {
    super(`The journal is in stage ${stage}, so it cannot record "${event.is}".`);
  }
}

function changeFor({ stage, ...journal }: Journal, event: JournalEvent): Partial<Journal> {
  switch (event.is) {
    case 'claimed':
      return {
        replaces: event.replaces ?? journal.replaces,
        node: journal.node ?? event.node,
        hasEvicted: undefined,
        // Between two holders nobody watched the server, so it may have started and written to its volumes.
        ...(event.previousHolder === 'another' && { blank: false }),
        ...(event.previousHolder === 'another' &&
          journal.hasHookFailed && { hasHookFailed: undefined, failedHooks: (journal.failedHooks ?? 0) + 1 }),
      };
    case 'listed':
      return {
        stage: stage === 'stopping' || stage === 'deleting' ? stage : 'running',
        serverId: event.serverId ?? journal.serverId,
        node: event.node ?? journal.node,
      };
    case 'preparing':
      return { stage: 'preparing', blank: true };
    case 'preparations-deleted':
      return { stage: 'named' };
    case 'creating':
      return { stage: 'creating', candidate: event.candidate };
    case 'created':
      return { stage: 'running', serverId: event.serverId, actions: event.actions };
    case 'found':
      return { stage: 'running', serverId: event.serverId, etcd: undefined };
    case 'started':
      return { blank: false, actions: undefined };
    case 'moving-pods':
      return { moved: event.moved };
    case 'evicting':
      return { evicting: event.pods.length > 0 ? event.pods : undefined };
    case 'evicted':
      return { hasEvicted: true };
    case 'starting-hook':
      return { hookJob: event.job };
    case 'hook-failed':
      return { hasHookFailed: true };
    case 'operating':
      return { stage: 'running', operation: event.operation };
    case 'shutting-down':
      return { stage: 'stopping', shutDownAt: event.at, blank: false };
    case 'leaving-etcd':
      return { etcd: 'leaving', ...(event.afterwards === 'delete' && { stage: 'deleting' }) };
    case 'left-etcd':
      return { etcd: 'left' };
    case 'back-in-service':
      return { stage: 'running', blank: false, operation: undefined, etcd: undefined };
    case 'deleting':
      return { stage: 'deleting', serverId: event.serverId };
    case 'delete-refused':
      // If it was `deleting` before, the server has been shut down, and `stopping` lets a later run start it again.
      return stage === 'deleting' && !journal.etcd
        ? { stage: event.stageBefore === 'deleting' ? 'stopping' : event.stageBefore }
        : {};
    case 'deleting-object': {
      const { activity, deletion } = event;
      const earlier = journal.deletions?.activity === activity ? journal.deletions.objects : [];
      return { deletions: { activity, objects: [...earlier.filter(({ uid }) => uid !== deletion.uid), deletion] } };
    }
    case 'server-absent':
      return { stage: 'deleting', blank: journal.blank === true || stage === 'preparing', operation: undefined };
    case 'leftovers-deleted':
      return { stage: 'gone', etcd: undefined };
  }
}

/** Whether a later run needs the journal, because something may exist, or be half done, that no server label points to. */
export function isUnfinished(journal: Journal | undefined): boolean {
  if (!journal) return false;
  const isHalfDone = journal.operation !== undefined || journal.etcd === 'leaving';
  return isHalfDone || ['preparing', 'creating', 'stopping', 'deleting'].includes(journal.stage);
}
