import { expect } from 'vitest';
import { test } from '../harness/index.ts';
import type { Rig } from '../harness/rig.ts';
import { CREATE, DELETE, EVICT, expectOnly, fleet, names, notConverged, outdatedNodes } from '../harness/scenes.ts';
import { deployment } from '../harness/workloads.ts';

const types = (rig: Rig, pool?: string) => rig.servers(pool).map(({ serverType }) => serverType.name);

test('boots overlap drains after the canary, one host is disrupted at a time, and each pod moves once', async ({
  rig,
}) => {
  await fleet(rig, { pool: { count: 5 } });
  // Unless they are steered, these go from one old host to the next.
  const preference = {
    matchExpressions: [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['cx33'] }],
  };
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } };
  await rig.deploy(deployment({ name: 'web', replicas: 10, podSpec: { affinity } }));
  const spec = rig.spec({ pool: { count: 5, serverTypes: 'cpx32', rollout: { ahead: 2 } } });
  expect((await rig.converge(spec, { dryRun: true })).rollouts).toMatchObject({ workers: { left: 5, mostExtra: 3 } });
  const most = { servers: 0, cordoned: 0, beforeFirstDelete: 0 };
  rig.runController(async () => {
    most.cordoned = Math.max(
      most.cordoned,
      (await rig.kube.list('Node')).filter(({ spec }) => spec?.unschedulable).length,
    );
  });
  rig.cloud.events.on('started', () => (most.servers = Math.max(most.servers, rig.servers().length)));
  rig.cloud.events.once('deleted', () => (most.beforeFirstDelete = rig.proxy.requests(CREATE).length));

  const { status, plan } = await rig.converge(spec);

  expect([status, plan.map(({ state }) => state)]).toEqual(['Ready', Array(5).fill('done')]);
  expect(most).toEqual({ servers: 8, cordoned: 1, beforeFirstDelete: 1 });
  expect(types(rig)).toEqual(Array(5).fill('cpx32'));
  expect(rig.proxy.requests(CREATE)).toHaveLength(5);
  expect(rig.proxy.requests(EVICT).filter(({ status }) => status === 201)).toHaveLength(10);
  await expectOnly(rig, names(rig));
});

test('a halt takes back what was bought ahead, keeps the server that failed, and lifts the taints', async ({ rig }) => {
  await fleet(rig, { pool: { count: 4 } });
  rig.machines.next('healthy');
  rig.machines.next('never-join');
  // The drain that follows the canary's outlasts the failed boot, so one replacement is ready and never gets its turn.
  rig.machines.timing.podStopMs = 3500;
  await rig.deploy(deployment({ name: 'web', replicas: 4 }));
  const spec = rig.spec({ pool: { count: 4, serverTypes: 'cpx32', rollout: { ahead: 2 } }, timeouts: { ready: '4s' } });
  const { destructive } = await rig.converge(spec, { dryRun: true });

  const { report } = await notConverged(rig, { spec, approve: destructive });

  expect(report.plan).toContainEqual(
    expect.objectContaining({ action: 'remove', state: 'done', reason: expect.stringMatching(/bought ahead.*halted/) }),
  );
  expect(
    rig
      .servers()
      .map(({ labels }) => labels['fleetwright/state'])
      .toSorted(),
  ).toEqual(['joining', ...Array(4).fill('member')]);
  expect(await outdatedNodes(rig)).toEqual([]);
  await notConverged(rig);
  expect(rig.proxy.requests(CREATE)).toHaveLength(4);
});

test('a freeze binds the rollout from its next host, keeps what was bought, and an undo then takes that back', async ({
  rig,
}) => {
  await fleet(rig, { pool: { count: 3 } });
  const run = await rig.start('converge-cluster', {
    spec: rig.spec({ pool: { count: 3, serverTypes: 'cpx32', rollout: { ahead: 1 } } }),
  });
  await rig.until(() => rig.proxy.requests(DELETE).length === 1);
  rig.machines.next('not-ready', 2);
  await rig.until(() => rig.proxy.requests(CREATE).length === 3);
  expect(await outdatedNodes(rig)).toHaveLength(2);
  await rig.run('pause-rollout', { pool: 'workers' });
  rig.machines.repair();

  const { status, rollouts } = await run.result();
  expect([status, rollouts!.workers]).toMatchObject([
    'Deferred',
    { done: 1, left: 2, ahead: [expect.any(String), expect.any(String)], estimateMs: expect.any(Number) },
  ]);
  expect(await outdatedNodes(rig)).toEqual([]);

  await rig.run('resume-rollout', { pool: 'workers' });
  const { plan } = await rig.converge(undefined, { undo: {} });
  expect(plan.map(({ action }) => action)).toEqual(['remove', 'remove', 'replace']);
  expect(types(rig)).toEqual(Array(3).fill('cx33'));
  await expectOnly(rig, names(rig));
});

/** A rollout whose canary is done, and whose two other replacements are booting ahead until they are repaired. */
async function bootingAhead(rig: Rig) {
  await fleet(rig, { pool: { count: 3 } });
  rig.machines.next('healthy');
  rig.machines.next('not-ready', 2);
  const run = await rig.start('converge-cluster', {
    spec: rig.spec({ pool: { count: 3, serverTypes: 'cpx32', rollout: { ahead: 1 } } }),
  });
  await rig.until(() => rig.machines.list().filter(({ behaviour }) => behaviour === 'not-ready').length === 2);
  return run;
}

test.for([
  ['cancel', 0],
  ['terminate', 2],
] as const)(
  'after a %s, %i hosts keep their taint, and the next converge adopts what was bought',
  async ([how, tainted], { rig }) => {
    const run = await bootingAhead(rig);
    await run[how]();
    await rig.failure(run);
    expect(await outdatedNodes(rig)).toHaveLength(tainted);

    rig.machines.repair();
    await rig.converge();
    expect(rig.proxy.requests(CREATE)).toHaveLength(3);
    await expectOnly(rig, names(rig));
  },
);

test('children that overlap make way for a manual run', async ({ rig }) => {
  const run = await bootingAhead(rig);
  const add = await rig.start('add-node', { pool: 'workers' });
  await rig.phase(add, ({ phase, blocker }) => phase === 'queued' && blocker);
  rig.machines.repair();

  await Promise.all([add.result(), run.result()]);
  expect(rig.proxy.requests(CREATE)[3].time).toBeLessThan(rig.proxy.requests(DELETE)[1].time);
  expect(types(rig)).toEqual(Array(4).fill('cpx32'));
  await expectOnly(rig, names(rig));
});
