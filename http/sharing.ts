// Lets concurrent steps share one read. A shared read belongs to nobody, so cancelling only stops the waiting.
import type { Scope } from './request.ts';

export function untilCancelled<T>(shared: Promise<T>, { signal }: Scope): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    void shared.then(resolve, reject).finally(() => signal?.removeEventListener('abort', cancel));
  });
}

export class SharedReads {
  readonly #entries = new Map<string, { until: number; value: Promise<unknown> }>();
  readonly #batches = new Map<string, { hasBegun: boolean; value: Promise<unknown>; ended: Promise<void> }>();

  /** A failed read is not kept. */
  read<T>(key: string, maxAgeMs: number, scope: Scope, load: () => Promise<T>): Promise<T> {
    let entry = this.#entries.get(key);
    if (!entry || entry.until <= Date.now()) {
      const fresh = { until: Date.now() + maxAgeMs, value: load() };
      fresh.value.catch(() => (fresh.until = 0));
      this.#entries.set(key, fresh);
      entry = fresh;
    }
    return untilCancelled(entry.value as Promise<T>, scope);
  }

  /** Gives a read that begins after this call. One runs at a time, and those who ask meanwhile share the next. */
  batch<T>(key: string, scope: Scope, load: () => Promise<T>): Promise<T> {
    let batch = this.#batches.get(key);
    if (!batch || batch.hasBegun) {
      const value = (batch?.ended ?? Promise.resolve()).then(() => {
        next.hasBegun = true;
        return load();
      });
      const forget = (): void => void (this.#batches.get(key) === next && this.#batches.delete(key));
      const next = { hasBegun: false, value, ended: value.then(forget, forget) };
      this.#batches.set(key, next);
      batch = next;
    }
    return untilCancelled(batch.value as Promise<T>, scope);
  }
}
