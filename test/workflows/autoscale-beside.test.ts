// The autoscaler beside other runs, and across its own ends.
import { allRunning, asking, autoscalerRun, autoscalerWhen, decided, scaledTo } from '../harness/autoscaling.ts';
import { CREATE, deployment, expect, expectOnly, fleet, names, pod, test } from '../harness/index.ts';

test('a rollout loses no replacement to it, and a pod that turns up meanwhile does not wait for its batch', async ({
  rig,
}) => {
  await fleet(rig, { pool: { count: 2 } });
  await rig.deploy(deployment({ name: 'web', replicas: 2, podSpec: asking('3') }));
  const pool = { count: 2, autoscale: { max: 3, idle: '1s' }, image: { name: 'debian-12' } };
  rig.machines.next('not-ready');
  const rollout = await rig.start('converge-cluster', { spec: rig.spec({ pool, timeouts: { ready: '90s' } }) });
  await decided(rig, 'no-scale-down', /half/);
  await rig.until(() => rig.machines.list().some(({ behaviour }) => behaviour === 'not-ready'));

  await rig.deploy(deployment({ name: 'late', podSpec: asking('3') }));
  rig.machines.repair();

  expect(await rollout.result()).toMatchObject({ status: 'Ready' });
  await allRunning(rig, 'late', 1);
  await allRunning(rig, 'web', 2);
  const { actions } = await scaledTo(rig, { workers: 3 });
  expect(actions).toMatchObject([{ action: 'add', state: 'done' }]);
  expect(rig.servers().map(({ image }) => image.name)).toEqual(Array(3).fill('debian-12'));
});

test('a converge leaves the server of a terminated autoscaler, and the next one adopts it and continues as new', async ({
  rig,
}) => {
  await rig.ownTemporal({ dynamicConfig: { 'limit.historyCount.suggestContinueAsNew': 40 } });
  const spec = rig.spec({ pool: { count: 0, autoscale: { max: 3 } }, timeouts: { stable: '2s' } });
  await rig.converge(spec);
  await rig.deploy(pod({ name: 'web', podSpec: asking('1') }));
  await autoscalerRun(rig).terminate();
  const [kept] = names(rig);

  expect(await rig.converge()).toMatchObject({ status: 'Ready', pools: { workers: { desired: 0 } } });
  await rig.converge(spec);

  const { actions } = await scaledTo(rig, { workers: 1 });
  expect(actions).toMatchObject([{ host: kept, reason: 'its server was kept', state: 'done' }]);
  await rig.until(async () => {
    const { runId, raw } = await autoscalerRun(rig).describe();
    return runId !== raw.workflowExecutionInfo!.firstRunId;
  });
  await autoscalerWhen(rig, (status) => status.actions.length === 1);
  await expectOnly(rig, [kept]);
});

test('a template that cannot join is bought once, and another pool takes the pod', async ({ rig }) => {
  const pool = { count: 0, autoscale: { max: 3 } };
  rig.machines.next('never-join');
  await rig.converge(
    rig.spec({ pools: { cheap: { ...pool, serverTypes: ['cx23'] }, dear: pool }, timeouts: { ready: '6s' } }),
  );

  await rig.deploy(pod({ name: 'web', podSpec: asking('1') }));

  await scaledTo(rig, { cheap: 0, dear: 1 });
  expect(rig.proxy.writes(CREATE)).toHaveLength(2);
  expect((await rig.record())!.pools!.cheap).toHaveProperty('joinFailure');
});
