// The task pages that need neither real etcd members nor an empty project, and the README.
import { openPage } from '../docs/page.ts';
import { allRunning, asking, autoscalerWhen, scaledTo } from '../harness/autoscaling.ts';
import { actionCounts, deployment, expect, fleet, isReady, names, test } from '../harness/index.ts';
import { hetznerK3s, shortenTimeouts } from './adopt-layouts.ts';

test('a cluster from hetzner-k3s is adopted, rolled and scheduled', async ({ rig }) => {
  // Adoption labels servers that are not yet ours, and a trial stores no pin.
  rig.observer.allow('foreign', 'image');
  const [old] = await hetznerK3s(rig, [{ pool: 'workers', number: 1 }]);
  const page = openPage(rig, 'docs/tasks/adopt.md');
  await page.runUntil('doctor');
  await shortenTimeouts(rig);
  await page.runToEnd();

  expect(rig.cloud.servers.get(old.id)).toBeUndefined();
  expect(rig.servers('workers')).toHaveLength(1);
  const schedule = rig.client.schedule.getHandle('converge-prod');
  expect((await schedule.describe()).spec.intervals).toMatchObject([{ every: 600_000 }]);
  await schedule.delete();
});

test('a pool is rolled, rebooted, given an image and taken back', async ({ rig }) => {
  const settings = { pool: { count: 2 } };
  const [old] = await fleet(rig, settings);
  await rig.file(rig.spec(settings));

  await openPage(rig, 'README.md', { names: { 'sandbox-workers-3f9a1c2': old.name } }).runToEnd();
  expect(names(rig)).not.toContain(old.name);

  await openPage(rig, 'docs/tasks/patch-kernel.md').runToEnd();
  expect(actionCounts(rig, 'reboot_server')).toEqual([1, 1]);
  expect((await rig.cli(['validate', '-f', 'cluster.yaml'])).code).toBe(0);
  await rig.file(rig.spec(settings));

  const images = () => rig.servers().map(({ image }) => image.name);
  const page = openPage(rig, 'docs/tasks/roll-out-image.md');
  await page.runUntil('rollout status');
  const soaking = 'FleetwrightPhase = "soaking" AND ExecutionStatus = "Running"';
  await rig.until(async () => (await rig.client.workflow.count(soaking)).count);
  expect(images()).toEqual(['ubuntu-24.04', 'debian-12']);
  const [untouched] = names(rig);
  await page.runToEnd();
  expect(images()).toEqual(['ubuntu-24.04', 'ubuntu-24.04']);
  expect(names(rig)).toContain(untouched);
});

test('a roll that a budget has parked is found, and resumed', async ({ rig }) => {
  const [old] = await fleet(rig, { timeouts: { drain: '8s', resume: '1h' } });
  await rig.deploy(deployment({ name: 'web', budget: { minAvailable: 1 } }));
  const page = openPage(rig, 'docs/tasks/parked-run.md', { names: { 'sandbox-workers-3f9a1c2': old.name } });
  await page.runUntil('resume');
  await rig.until(async () => (await rig.pods('web')).filter(isReady).length === 2);
  await page.runToEnd();
  expect(names(rig)).toEqual([expect.not.stringMatching(old.name)]);
});

test('a pool is autoscaled', async ({ rig }) => {
  await fleet(rig);
  await rig.file(rig.spec());
  await rig.deploy(deployment({ name: 'web', podSpec: asking('3') }));
  const page = openPage(rig, 'docs/tasks/autoscale.md');
  await page.runUntil('autoscale status');
  await allRunning(rig, 'web', 2);
  await scaledTo(rig, { workers: 2 });
  await autoscalerWhen(rig, ({ decisions }) => decisions.length === 1 && decisions[0].count === 2);
  await page.runToEnd();
  expect(rig.servers()).toHaveLength(2);
});
