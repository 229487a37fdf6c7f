// A lock that this run owns. Every destructive write goes through one.
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { parseSpec, type Spec } from '../../contract/spec/spec.ts';
import { type Journal, type LockKind, sameHolder, type SpecSnapshot } from '../../contract/stored/lock.ts';
import { poolDuring } from '../../domain/disruption/gates.ts';
import type { Identity } from '../../domain/host/hosts.ts';
import type { Settings } from '../../domain/host/in-place.ts';
import { advance, type JournalEvent, newJournal } from '../../domain/host/journal.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import type { Scope } from '../../http/request.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Lock } from '../../state/store.ts';
import { type Apis, type Context, openApis } from '../runtime/context.ts';

async function readOwnLock(context: Context, kind: LockKind, subject: string): Promise<Lock> {
  const lock = await context.store.readLock(kind, subject);
  if (lock && sameHolder(lock.state.holder, context.run.holder)) return lock;
  throw new Failure('Locked', `This run no longer holds the lock on ${subject}, and changes nothing more.`);
}

export class OwnedLock {
  protected readonly context: Context;
  protected lock: Lock;

  protected constructor(context: Context, lock: Lock) {
    this.context = context;
    this.lock = lock;
  }

  static async of(context: Context, kind: LockKind, subject: string): Promise<OwnedLock> {
    return new OwnedLock(context, await readOwnLock(context, kind, subject));
  }

  /** The same for a run that takes over from a terminated one, and new once the work has ended. */
  get id(): string {
    return this.lock.id;
  }

  get journal(): Journal {
    return this.lock.state.journal ?? newJournal();
  }

  /**
   * Renews the lock, then runs `effect` under a deadline that ends no later than the renewal does. Nobody takes the
   * lock over before then, so an activity of a terminated run cannot write after the next run has begun.
   */
  write<T>(effect: (apis: Apis) => Promise<T>, intent?: JournalEvent): Promise<T> {
    return this.#guard((scope) => effect(openApis(this.context.connection, scope)), intent);
  }

  /** As `write`, for one request to the provider. */
  writeProvider<T>(effect: (provider: Provider) => Promise<T>, intent?: JournalEvent): Promise<T> {
    return this.guardedWrite((scope) => effect(this.context.connection.provider.open(scope)), intent);
  }

  /** A `GuardedWrite`. It waits for the provider's rate limit before the deadline starts to run. */
  readonly guardedWrite = async <T>(effect: (scope: Scope) => Promise<T>, intent?: JournalEvent): Promise<T> => {
    await this.context.provider.awaitRateLimit();
    return this.#guard(effect, intent);
  };

  record(event: JournalEvent): Promise<void> {
    return this.#swap(event);
  }

  async #guard<T>(effect: (scope: Scope) => Promise<T>, intent: JournalEvent | undefined): Promise<T> {
    const { connection, signal } = this.context;
    const deadline = Date.now() + connection.requestTimeoutMs;
    await this.#swap(intent, connection.requestTimeoutMs);
    return effect({ signal, deadline });
  }

  async #swap(event: JournalEvent | undefined, renewForMs?: number): Promise<void> {
    const { kind, state } = this.lock;
    let known: Lock | undefined = this.lock;
    await untilNoConflict(async () => {
      const before = known ?? (await readOwnLock(this.context, kind, state.subject));
      known = undefined;
      const journal = before.state.journal && event ? advance(before.state.journal, event) : before.state.journal;
      this.lock = await this.context.store.swapLock(kind, before, {
        state: { ...before.state, journal },
        ...(renewForMs && { renewForMs }),
      });
    });
  }
}

/** What a host's lock says of it, before either API is asked. */
export interface HostView {
  name: string;
  identity: Identity;
  spec: Spec;
  /** With only the gates and hooks that apply to what the host is locked for. */
  pool: Pool;
  snapshot: SpecSnapshot;
  journal: Journal;
}

export function viewOf(cluster: string, name: string, snapshot: SpecSnapshot, journal: Journal): HostView {
  const spec = effectiveSpec(parseSpec(snapshot.spec));
  const pool = own(spec.pools, snapshot.pool);
  if (!pool) throw new Failure('InvalidSpec', `The spec has no pool ${snapshot.pool}.`);
  return {
    name,
    identity: { cluster, clusterUid: snapshot.clusterUid },
    spec,
    pool: poolDuring(snapshot.operation, pool),
    snapshot,
    journal,
  };
}

export class LockedHost extends OwnedLock implements HostView {
  readonly name: string;
  readonly identity: Identity;
  readonly spec: Spec;
  readonly pool: Pool;
  readonly snapshot: SpecSnapshot;

  private constructor(context: Context, lock: Lock, view: HostView) {
    super(context, lock);
    this.name = view.name;
    this.identity = view.identity;
    this.spec = view.spec;
    this.pool = view.pool;
    this.snapshot = view.snapshot;
  }

  static async open(context: Context, name: string): Promise<LockedHost> {
    const lock = await readOwnLock(context, 'host', name);
    const [snapshot, journal] = [lock.readSnapshot(), lock.state.journal];
    if (!snapshot || !journal) throw new Failure('ObservationFailed', `The Lease ${lock.name} has lost its journal.`);
    return new LockedHost(context, lock, viewOf(context.run.cluster, name, snapshot, journal));
  }

  get nodeName(): string {
    return this.journal.node ?? this.name;
  }

  get settings(): Settings {
    return {
      cluster: this.identity.cluster,
      poolName: this.snapshot.pool,
      pool: this.pool,
      firewalls: this.snapshot.firewalls,
    };
  }
}
