// What runs share, and what must outlive them: the record, the locks and the pauses.
import { Failure } from '../contract/failures.ts';
import type { Holder, LockKind, LockState, SpecSnapshot } from '../contract/stored/lock.ts';
import { HOME_NAMESPACE } from '../contract/stored/names.ts';
import type { ClusterRecord } from '../contract/stored/record.ts';
import type { Revision } from '../contract/stored/revisions.ts';
import { isUnfinished } from '../domain/host/journal.ts';
import type { UnreadableLease } from '../domain/plan/types.ts';
import { untilNoConflict } from '../http/conflict.ts';

export interface StoredRecord {
  record: ClusterRecord;
  version: string;
  /** Oldest first. Throws if they cannot be read, which need not stop a run that has no use for them. */
  readRevisions(): Revision[];
}

interface StoredLock {
  /** As an operator finds it in the store. */
  name: string;
  /** The same for a run that takes over from a terminated one, and new once the lock has been deleted. */
  id: string;
  version: string;
  /** No write of its holder's is in flight after this time. */
  expiresAt: number;
}

export interface Lock extends StoredLock {
  kind: LockKind;
  state: LockState;
  /** Only a host's lock has one. Throws `UnreadableLeaseError` if it cannot be read. */
  readSnapshot(): SpecSnapshot | undefined;
}

export type UnreadableLock = StoredLock & UnreadableLease;

export interface LockChange {
  state: LockState;
  snapshot?: SpecSnapshot | undefined;
  /** Moves `expiresAt` to this long from now. */
  renewForMs?: number;
}

export interface Pause {
  name: string;
  id: string;
  /** Undefined if it cannot be read. */
  holder: Holder | undefined;
}

/** A write that is given what was read before is a compare and swap: `untilNoConflict` repeats it. */
export interface StateStore {
  /** Refuses a newer format, so that an old worker never writes over what it cannot read. */
  readRecord(): Promise<StoredRecord | undefined>;
  /** Without `revisions`, those that are stored stay. */
  swapRecord(before: StoredRecord | undefined, after: ClusterRecord, revisions?: Revision[]): Promise<void>;

  /** Throws `UnreadableLeaseError` for a lock that cannot be read. */
  readLock(kind: LockKind, subject: string): Promise<Lock | undefined>;
  /** A lock of which only the snapshot cannot be read is in both lists, so that its holder can still release it. */
  listLocks(): Promise<{ locks: Lock[]; unreadable: UnreadableLock[] }>;
  swapLock(kind: LockKind, before: Lock | undefined, change: LockChange): Promise<Lock>;
  deleteLock(lock: Lock | UnreadableLock): Promise<void>;
  /** Calls back on every change of a lock, until `signal` aborts. */
  watchLocks(onChange: () => void, signal: AbortSignal): Promise<void>;

  listPauses(): Promise<Pause[]>;
  addPause(holder: Holder): Promise<void>;
  deletePause(pause: Pause): Promise<void>;
}

export function changeRecord(
  store: StateStore,
  change: (record: ClusterRecord) => ClusterRecord | Promise<ClusterRecord>,
): Promise<void> {
  return untilNoConflict(async () => {
    const stored = await store.readRecord();
    if (!stored)
      throw new Failure('ObservationFailed', 'The record has disappeared. `fleetwright apply -f FILE` makes it again.');
    await store.swapRecord(stored, await change(stored.record));
  });
}

/** Gives a lock up. It stays stored for as long as it has a queue, or a journal that a later run needs. */
export async function vacateLock(store: StateStore, lock: Lock, waiting: Holder[]): Promise<void> {
  if (waiting.length > 0 || isUnfinished(lock.state.journal))
    await store.swapLock(lock.kind, lock, { state: { ...lock.state, waiting, holder: undefined } });
  else await store.deleteLock(lock);
}

/** Names the Lease, the cause and the cure. */
export class UnreadableLeaseError extends Failure {
  constructor(name: string, cause: string) {
    const edit = `kubectl -n ${HOME_NAMESPACE} edit lease ${name}`;
    const cure = `If no worker can read it, mend it with \`${edit}\`, or run \`fleetwright unlock --delete ${name}\`.`;
    super('ObservationFailed', `${cause} ${cure}`);
  }
}
