import { randomBytes } from 'node:crypto';
import { type KubeAccess, KubeApi, type Resources } from '../../sandbox/index.ts';
import { until } from './until.ts';

const TIMEOUT_MS = 3000;

export interface WriterReport {
  acknowledged: number;
  /** Refused, cut off or timed out. These may or may not have been stored. */
  failed: number;
  /** The names of acknowledged writes that the cluster does not have. */
  missing: string[];
  /** The longest time without an acknowledgement, from the start to the stop. */
  longestGapMs: number;
}

/** Creates a ConfigMap through `access` at each interval, whether or not the last was answered. */
export function startWriter(access: KubeAccess, kube: Resources, intervalMs = 100) {
  const api = new KubeApi(access);
  api.timeoutMs = TIMEOUT_MS;
  const writer = randomBytes(4).toString('hex');
  const writes: Promise<unknown>[] = [];
  const acknowledged: string[] = [];
  const times = [performance.now()];

  async function write(name: string) {
    await api.create('/api/v1/namespaces/default/configmaps', { metadata: { name, labels: { writer } } });
    acknowledged.push(name);
    times.push(performance.now());
  }
  const timer = setInterval(() => writes.push(write(`${writer}-${writes.length}`).catch(() => {})), intervalMs);

  function close() {
    clearInterval(timer);
    api.close();
  }

  return {
    close,
    /** So far. */
    acknowledged: () => acknowledged.length,
    async stop(): Promise<WriterReport> {
      clearInterval(timer);
      const stoppedAt = performance.now();
      await Promise.all(writes);
      close();
      const stored = await until(() => kube.list('ConfigMap', { labelSelector: `writer=${writer}` }));
      const names = new Set(stored.map(({ metadata }) => metadata.name));
      const gaps = times.map((time, index) => (times[index + 1] ?? stoppedAt) - time);
      return {
        acknowledged: acknowledged.length,
        failed: writes.length - acknowledged.length,
        missing: acknowledged.filter((name) => !names.has(name)),
        longestGapMs: Math.round(gaps.reduce((longest, gap) => Math.max(longest, gap), 0)),
      };
    },
  };
}
