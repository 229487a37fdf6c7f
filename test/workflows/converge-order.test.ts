import { expect } from 'vitest';
import { isReady } from '../../sandbox/kube/objects.ts';
import { test } from '../harness/index.ts';
import { CREATE, DELETE, fleet, names, notConverged, obstacles } from '../harness/scenes.ts';

const pools = (serverTypes: string, soak: string) => ({
  apps: { count: 1, serverTypes },
  staging: { count: 1, serverTypes, rollout: { soak } },
});
const rollout = { order: ['staging', 'apps'] };

test('a soak outlasts a termination, and a canary that fails during it stops the later pools', async ({ rig }) => {
  await fleet(rig, { pools: pools('cx33', '1h'), rollout });
  const first = await rig.start('converge-cluster', { spec: rig.spec({ pools: pools('cpx32', '1h'), rollout }) });
  await rig.phase(first, 'soaking');
  await first.terminate();
  const second = await rig.start('converge-cluster', {});
  await rig.phase(second, 'soaking');

  rig.machines.set(names(rig, 'staging')[0], 'not-ready');
  expect((await rig.failure(second)).message).toMatch(/did not stay ready/);
  rig.machines.repair();
  await rig.until(async () => isReady(await rig.kube.get('Node', names(rig, 'staging')[0])));
  expect(obstacles((await notConverged(rig)).report)).toEqual(['ApprovalRequired']);
  expect(rig.proxy.requests(CREATE)).toHaveLength(1);

  expect(await rig.converge(undefined, { approve: true })).toMatchObject({ status: 'Ready' });
});

test('pools roll in their order, and the run waits out the soak', async ({ rig }) => {
  await fleet(rig, { pools: pools('cx33', '2s'), rollout });
  const { status, plan } = await rig.converge(rig.spec({ pools: pools('cpx32', '2s'), rollout }));
  expect([status, plan.map(({ pool }) => pool)]).toEqual(['Ready', ['staging', 'apps']]);
  expect(rig.proxy.requests(CREATE)[1].time - rig.proxy.requests(DELETE)[0].time).toBeGreaterThanOrEqual(2000);
});
