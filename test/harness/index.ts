import { test as base } from 'vitest';
import { KubeApi, Resources } from '../../sandbox/index.ts';
import type { Violation } from './observer.ts';
import { resetCluster } from './reset.ts';
import { createRig, type Rig } from './rig.ts';
import { takeSpareWorker } from './spare-worker.ts';
import { Cleanup, setStage } from './stage.ts';
import { leasePlane } from './suite-client.ts';
import type { Plane } from './suite.ts';

export { describe, expect } from 'vitest';
export { CLUSTER, CONTROL_PLANE_HOST, isReady, JOIN_ADDRESS } from '../../sandbox/index.ts';
export type { Effect, Exchange, Rule } from './fault-rules.ts';
export type { Rig } from './rig.ts';
export type { Run } from './runs.ts';
export * from './workloads.ts';

/** `test('…', async ({ rig }) => …)`. The tests of one process share a control plane, so they cannot be concurrent. */
export const test = base.extend<{ leased: Plane; plane: Plane; rig: Rig }>({
  leased: [
    // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const { plane, release } = await leasePlane();
      await use(plane);
      await takeSpareWorker()?.stop();
      release();
    },
    { scope: 'worker' },
  ],

  plane: [
    async ({ leased }, use) => {
      // The last file may have crashed, or made objects of a kind that the reset after each test does not list.
      const api = new KubeApi(leased.admin);
      await resetCluster(new Resources(api), leased.baseline, 'all').finally(() => api.close());
      await use(leased);
    },
    { scope: 'file' },
  ],

  rig: async ({ plane, task, onTestFailed }, use) => {
    let report = '';
    onTestFailed(() => console.error(report));
    // The command line and the client find their cluster by the runs of a task queue, so their tests share none.
    const worker = /test\/(workflows|rules)\//.test(task.file.name) ? 'shared' : 'own';
    await withRig(plane, use, (state) => (report = state), worker);
  },
});

/** A fresh world for `use`, and the observer's verdict on it. `onEnd` gets the state, for when something failed. */
export async function withRig(
  plane: Plane,
  use: (rig: Rig) => Promise<void>,
  onEnd: (state: string) => void,
  worker: 'shared' | 'own' = 'own',
) {
  const cleanup = new Cleanup();
  const stage = await setStage(plane, cleanup).catch(async (error) => {
    await cleanup.run();
    throw error;
  });
  const rig = createRig(stage, worker);
  const errors: unknown[] = [];

  await use(rig).catch((error) => errors.push(error));

  onEnd(describeState(rig));
  cleanup.add(() => stage.observer.checkOrphans());
  cleanup.add(() => rig.quiesce());
  errors.push(...(await cleanup.run()), ...rig.proxy.errors);
  throwVerdict(stage.observer.take(), errors);
}

export function throwVerdict(violations: Violation[], errors: unknown[]) {
  const broken = violations.map(({ of, message }) => `  ${of}: ${message}`);
  if (broken.length > 0) errors.unshift(new Error(`The observer saw a promise broken:\n${broken.join('\n')}`));
  if (errors.length > 0) throw errors.length === 1 ? errors[0] : new AggregateError(errors, errors.join('\n'));
}

export function describeState({ machines, proxy, workerLog }: Pick<Rig, 'machines' | 'proxy' | 'workerLog'>) {
  const warnings = workerLog.filter((line) => !line.startsWith('INFO'));
  return [
    'Machines:',
    ...machines.list().map(({ name, behaviour, phase, problem = '' }) => `  ${name} ${behaviour} ${phase} ${problem}`),
    'Last requests:',
    ...proxy.log.slice(-20).map(({ api, method, path, status = 'no reply' }) => `  ${api} ${method} ${path} ${status}`),
    'Last warnings of the worker:',
    ...warnings.slice(-5).map((line) => `  ${line.slice(0, 1500)}`),
  ].join('\n');
}
export * from './scenes.ts';
