// What the command line does before it needs a cluster.
import { expect, test } from '../harness/index.ts';

const offline = { worker: false };

test('help and validate need no cluster, and mistakes are said plainly', async ({ rig }) => {
  const files = [{ path: '/etc/big', content: 'x'.repeat(40_000) }];
  const [file, oversized] = [
    await rig.file(rig.spec()),
    await rig.file(rig.spec({ pool: { cloudInit: { files } } }), 'oversized.yaml'),
  ];

  expect(await rig.cli(['--help'], offline)).toMatchObject({ code: 0, stdout: expect.stringContaining('Examples:') });
  const valid = await rig.cli(['validate', '-f', file, '--json'], offline);
  expect(valid.code).toBe(0);
  expect(valid.json()).toMatchObject({ name: 'sandbox', timeouts: { ready: 30_000 } });

  const tooBig = await rig.cli(['validate', '-f', oversized, '--json'], offline);
  expect(tooBig.code).toBe(1);
  expect(tooBig.json().error).toMatchObject({ type: 'InvalidSpec', message: expect.stringContaining('user data') });

  const mistyped = await rig.cli(['aply', '--json'], offline);
  expect(mistyped.code).toBe(1);
  expect(mistyped.json().error).toMatchObject({ type: 'InvalidInput', message: expect.stringContaining('apply?') });
});

test('without Temporal or a worker, a command says so and leaves nothing to run later', async ({ rig }) => {
  const add = ['add-node', 'workers', '--cluster', 'sandbox', '--json'];
  const [noTemporal, noWorker] = await Promise.all([
    rig.cli(add, { ...offline, env: { TEMPORAL_ADDRESS: '127.0.0.1:0' } }),
    rig.cli(add, offline),
  ]);
  expect([noTemporal.code, noTemporal.json().error.type]).toEqual([1, 'TemporalUnavailable']);
  expect([noWorker.code, noWorker.json().error.type]).toEqual([1, 'NoWorker']);
  expect((await rig.cli(['history', '--all', '--json'], offline)).json()).toEqual([]);

  // Temporal still lists a worker that was killed.
  await (await rig.spawnWorker()).kill();
  const justDied = await rig.cli(add, offline);
  expect([justDied.code, justDied.json().error.type]).toEqual([1, 'NoWorker']);
  const query = `TaskQueue = '${rig.taskQueue}' AND ExecutionStatus = 'Running'`;
  await rig.until(async () => (await rig.client.workflow.count(query)).count === 0);
  expect(rig.proxy.writes()).toEqual([]);
});

test('a command can be interrupted cleanly while Temporal is away', async ({ rig }) => {
  const temporal = await rig.ownTemporal();
  await rig.client.workflow.start('add-node', { workflowId: 'waiting', taskQueue: rig.taskQueue });
  const following = await rig.startCli(['follow', 'waiting'], offline);
  await rig.until(() => following.stderr.includes('does not answer'));
  await temporal.kill();
  following.kill('SIGINT');
  const { code, stderr } = await following.ended;
  expect([code, stderr]).toEqual([130, expect.stringMatching(/fleetwright cancel waiting\n$/)]);
});
