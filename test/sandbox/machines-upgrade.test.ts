import { expect, test } from '../harness/index.ts';
import { kubeletVersion, runUpgrade, upgradeJob } from '../harness/upgrade-job.ts';

test("an upgrade Job plays k3s-upgrade's script, and each way in which it goes wrong", async ({ rig }) => {
  const { kube, machines, until } = rig;
  await rig.addHost('agent', {}, { version: 'v1.33.9+k3s1' });
  const runs = (version: string) => until(async () => (await kubeletVersion(rig, 'agent')) === version);
  const phase = () => machines.get('agent')!.phase;
  machines.timing.restartMs = 0;

  expect(await runUpgrade(rig, 'agent', 'v1.33.9+k3s1')).toBe('Succeeded');
  expect(await runUpgrade(rig, 'agent', 'v1.33.8+k3s1')).toBe('Failed');
  expect(await runUpgrade(rig, 'agent', 'v1.33.10+k3s1', { hostPID: false })).toBe('Failed');
  machines.set('agent', 'upgrade-no-change');
  expect(await runUpgrade(rig, 'agent', 'v1.33.10+k3s1')).toBe('Succeeded');
  machines.set('agent', 'upgrade-fails');
  expect(await runUpgrade(rig, 'agent', 'v1.33.10+k3s1')).toBe('Failed');
  expect([phase(), await kubeletVersion(rig, 'agent')]).toEqual(['running', 'v1.33.9+k3s1']);

  machines.set('agent', 'upgrade-fails-late');
  expect(await runUpgrade(rig, 'agent', 'v1.33.10+k3s1')).toBe('Failed');
  await runs('v1.33.10+k3s1');

  machines.set('agent', 'upgrade-no-image');
  await kube.apply(upgradeJob('agent', 'v1.34.3+k3s1'));
  await until(async () => JSON.stringify(await kube.list('Pod')).includes('ImagePullBackOff'));
  machines.set('agent', 'upgrade-stays-down');
  await until(() => phase() === 'restarting');
  expect(await kubeletVersion(rig, 'agent')).toBe('v1.33.10+k3s1');
  machines.repair();
  await runs('v1.34.3+k3s1');
});
