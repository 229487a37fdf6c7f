// An upgrade in mid-run. RELEASED_CLI names the released dist/cli/main.js, which .ci/build-release makes.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { startProgram } from '../../../sandbox/programs/program.ts';
import {
  CREATE,
  deployment,
  emptyPool,
  expect,
  expectOnly,
  isInService,
  isReady,
  names,
  type Rig,
  test,
} from '../../harness/index.ts';
import { readText } from './fixtures.ts';
import { expectReleasedShapes, ofSandboxes } from './json-outputs.ts';

async function switchToRelease(rig: Rig) {
  await rig.stopWorkers();
  const worker = startProgram({
    path: process.execPath,
    args: [process.env.RELEASED_CLI!, 'worker'],
    env: { ...process.env, ...rig.env },
    logFile: join(rig.dir, 'released-worker.log'),
  });
  onTestFinished(() => worker.kill());
  return worker;
}

/** An operator may upgrade the worker, and leave its rights as they were. */
function keepReleasedRights(rig: Rig) {
  return rig.kube.apply(parseAllDocuments(readText('0.1.0/rbac.yaml')).map((document) => document.toJS()));
}

test.skipIf(!process.env.RELEASED_CLI)(
  "a released worker starts a roll and a converge, and today's worker finishes them",
  async ({ rig }) => {
    await keepReleasedRights(rig);
    const released = await switchToRelease(rig);
    const volumes = { size: 10, mount: '/cache', reclaimPolicy: 'Delete' as const };
    const spec = (serverTypes) =>
      rig.spec({
        pools: { rolled: { count: 2, labels: { tier: 'web' } }, converged: { count: 2, serverTypes, volumes } },
        timeouts: { ready: '3m', drain: '3m', gate: '3m', api: '1m' },
      });
    await rig.converge(spec('cx33'));
    const before = names(rig);
    const [old, untouched] = names(rig, 'rolled');
    const podSpec = { nodeSelector: { tier: 'web' } };
    await rig.deploy(deployment({ name: 'primary', on: old, podSpec, budget: { minAvailable: 1 } }));

    // The roll stops in its drain, and the converge while its first new host is not ready.
    const roll = await rig.start('roll-worker', { node: old });
    await rig.phase(roll, ({ blocker }) => blocker?.includes('budget'));
    rig.machines.next('not-ready');
    const converge = await rig.start('converge-cluster', { spec: spec('cpx32') });
    const [child] = (await rig.phase(converge, 'converging')).children;
    await rig.until(() => rig.phase(rig.client.workflow.getHandle(child), 'awaiting-ready'));
    await released.stop(30_000);
    const begun = names(rig).filter((name) => !before.includes(name));
    expect(begun).toHaveLength(2);
    expect(await isInService(rig, old)).toBe(false);

    await rig.addWorker();
    rig.machines.repair();
    await rig.kube.delete('PodDisruptionBudget', 'default/primary');
    expect(await roll.result()).toMatchObject({ removed: old, added: begun[0] });
    expect(await converge.result()).toMatchObject({ status: 'Ready' });

    expect(names(rig, 'rolled')).toEqual([untouched, begun[0]]);
    expect(rig.servers('converged')).toMatchObject([
      { name: begun[1], serverType: { name: 'cpx32' } },
      { serverType: { name: 'cpx32' } },
    ]);
    const disks = names(rig, 'converged').map((name) => `${name}-data`);
    await expectOnly(rig, names(rig), disks);
    const nodes = await rig.kube.list('Node', { labelSelector: 'fleetwright/pool' });
    expect(nodes.map(({ metadata }) => metadata.name).sort()).toEqual(names(rig).sort());
    for (const node of nodes) expect([isReady(node), await isInService(rig, node.metadata.name)]).toEqual([true, true]);
    expect((await rig.pods('primary')).map(isReady)).toEqual([true]);

    // The upgrade itself buys and rolls nothing, and nor does a rollback once no run is open.
    expect(await rig.converge()).toMatchObject({ status: 'Ready', destructive: [] });
    const rolledBack = await switchToRelease(rig);
    expect(await rig.converge()).toMatchObject({ status: 'Ready', destructive: [] });
    await rolledBack.stop(30_000);
    expect(rig.proxy.requests(CREATE)).toHaveLength(before.length + 3);
  },
);

// No history has a query, a memo as the client reads it, or the answer to an update that was refused.
test.skipIf(!process.env.RELEASED_CLI)("the released client steers and reads today's worker", async ({ rig }) => {
  const { connect, RunFailed } = createRequire(process.env.RELEASED_CLI!)('../client/index.js');
  await keepReleasedRights(rig);
  await emptyPool(rig, { timeouts: { ready: '5s', resume: '5m' } });
  await rig.addWorker();
  const client = await connect({ startedBy: 'ada' });
  onTestFinished(() => client.close());
  const cluster = 'sandbox';

  async function parked() {
    rig.machines.next('not-ready');
    const run = await client.start('add-node', { cluster, pool: 'workers' });
    await rig.until(async () => (await run.status()).phase === 'awaiting-resume');
    expect(await run.status()).toMatchObject({ cluster, pool: 'workers', parked: { type: 'NodeNotReady' } });
    return run;
  }

  const aborted = await parked();
  await expect(aborted.pause()).rejects.toMatchObject({ type: 'Refused' });
  await aborted.abort();
  const failure = await aborted.result().catch((error) => error);
  expect(failure).toBeInstanceOf(RunFailed);
  expect(failure).toMatchObject({ type: 'Aborted', status: { cluster } });
  await expectOnly(rig, []);

  const resumed = await parked();
  rig.machines.repair();
  await resumed.resume();
  expect([(await resumed.result()).node]).toEqual(names(rig));

  await rig.until(async () => (await client.history({ open: true })).length === 0);
  expect(await client.history({ cluster })).toMatchObject([
    { id: resumed.id, startedBy: 'ada', outcome: { is: 'completed' } },
    { id: aborted.id, startedBy: 'ada', outcome: { is: 'failed', type: 'Aborted' } },
  ]);

  const { id } = await client.schedules.set({ cluster, when: { every: '1000h' } });
  await client.schedules.trigger(id);
  const lastRun = await rig.until(async () => (await client.schedules.get(id)).lastRun);
  expect(await client.run(lastRun).result()).toMatchObject({ status: 'Ready', destructive: [] });
});

// These take minutes, so they run only where the upgrade test does.
test.skipIf(!process.env.RELEASED_CLI)('--json of sandbox and demo', async () =>
  expectReleasedShapes('sandboxes', await ofSandboxes()),
);
