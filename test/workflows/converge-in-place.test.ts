import { expect } from 'vitest';
import { test } from '../harness/index.ts';
import {
  actionCounts,
  addSnapshot,
  CREATE,
  expectOnly,
  fleet,
  isInService,
  names,
  notConverged,
  obstacles,
  outdatedNodes,
  REBOOT,
  snapshot,
} from '../harness/scenes.ts';

const actions = ({ plan }) => plan.map(({ action, state }) => `${action} ${state}`);

test('strategy rebuild stops at a bad canary, undo rebuilds only that, and a new location replaces', async ({
  rig,
}) => {
  addSnapshot(rig, 101, '1');
  const spec = (version: string, more = {}, ready = '30s') =>
    rig.spec({
      pool: { count: 2, image: snapshot(version), rollout: { strategy: 'rebuild' }, ...more },
      timeouts: { ready },
    });
  await rig.converge(spec('1'));
  const ids = rig.servers().map(({ id }) => id);
  addSnapshot(rig, 102, '1');
  addSnapshot(rig, 201, '2');

  rig.machines.next('never-join');
  await notConverged(rig, { spec: spec('2', {}, '3s') });
  expect(obstacles((await notConverged(rig)).report)).toEqual(['NodeNotReady', 'ApprovalRequired']);
  expect(actionCounts(rig, 'rebuild_server').toSorted()).toEqual([0, 1]);

  expect(actions(await rig.converge(undefined, { undo: {} }))).toEqual(['rebuild done']);
  expect(rig.servers().map(({ id, image }) => [id, image.id])).toEqual(ids.map((id) => [id, 101]));
  expect(rig.proxy.requests(CREATE)).toHaveLength(2);

  const { plan } = await rig.converge(spec('1', { locations: 'nbg1' }), { dryRun: true });
  expect(plan).toMatchObject(
    Array(2).fill({ action: 'replace', reason: expect.stringMatching(/location.*a rebuild cannot mend/) }),
  );
  await expectOnly(rig, names(rig));
});

test('a restart survives a termination in the middle of a reboot, and reboots each host once', async ({ rig }) => {
  const windows = {
    days: new Intl.DateTimeFormat('en', { weekday: 'short', timeZone: 'UTC' }).format(Date.now() + 2 * 86_400_000),
    from: '01:00',
    to: '02:00',
  };
  await fleet(rig, { pool: { count: 3, rollout: { windows } } });
  const restart = { pool: 'workers', by: 'reboot' } as const;
  expect(await rig.converge(undefined, { restart: { ...restart, olderThan: '1h' } })).toMatchObject({
    status: 'Ready',
    plan: [],
  });
  expect(await rig.converge(undefined, { restart })).toMatchObject({
    status: 'Deferred',
    rollouts: { workers: { left: 3 } },
  });

  const run = await rig.start('converge-cluster', { restart: { ...restart, ignoreWindows: true } });
  await rig.until(() => rig.proxy.requests(REBOOT).length === 2);
  await run.terminate();

  await rig.until(async () => (await rig.converge()).status === 'Ready');
  expect(actionCounts(rig, 'reboot_server')).toEqual([1, 1, 1]);
  for (const name of names(rig)) expect(await isInService(rig, name)).toBe(true);
  expect(await outdatedNodes(rig)).toEqual([]);
  expect((await rig.record())!.pools!.workers).not.toHaveProperty('restart');
  await expectOnly(rig, names(rig));
});

test('whenRequired reboots the hosts that ask, and one that does not come back halts the rest until it has', async ({
  rig,
}) => {
  const [first, second, third] = await fleet(rig, {
    pool: { count: 3, reboot: { whenRequired: true } },
    timeouts: { ready: '3s' },
  });
  for (const { name } of [first, second]) {
    await rig.kube.patch('Node', name, { metadata: { annotations: { 'fleetwright/reboot-required': 'true' } } });
    rig.machines.set(name, 'never-join');
  }

  await notConverged(rig);
  await notConverged(rig);
  expect(rig.proxy.requests(REBOOT)).toHaveLength(1);
  expect(await outdatedNodes(rig)).toEqual([]);

  rig.machines.repair();
  await rig.until(async () => (await rig.converge()).status === 'Ready');
  expect(actionCounts(rig, 'reboot_server')).toEqual([1, 1, 0]);
  expect(await isInService(rig, third.name)).toBe(true);
  expect(await rig.converge()).toMatchObject({ plan: [] });
});
