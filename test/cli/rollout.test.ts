// A month of ordinary work, from the command line.
import { expect } from 'vitest';
import { CLUSTER } from '../../sandbox/cluster.ts';
import { test } from '../harness/index.ts';
import { actionCounts, fleet, names } from '../harness/scenes.ts';

test('an image goes out, is frozen, watched and taken back', async ({ rig }) => {
  const ok = async (...args: string[]) => {
    const { code, stdout, stderr } = await rig.cli(args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const [first] = await fleet(rig, { pool: { count: 2 } });
  await rig.addHost('stranger');
  const file = await rig.file(
    rig.spec({ pool: { count: 2, image: { name: 'debian-12' }, rollout: { strategy: 'rebuild' } } }),
  );

  await ok('hold', first.name, '--cluster', CLUSTER, '--for', '1h', '-m', 'long import');
  expect(await ok('apply', '-f', file, '--yes', '-m', 'Try Debian')).toMatch(/✓ rebuild/);
  expect(await ok('rollout', 'pause', '--for', '2h', '-m', 'sale')).toMatch(/paused by .+ until .+"sale"/);
  await ok('schedule', 'set', '--every', '1h');
  await ok('schedule', 'trigger');

  const status = await rig.until(async () => {
    const text = await ok('status');
    return /every 1h.*Deferred/.test(text) && text;
  });
  expect(status.split('\n')[0]).toMatch(/^Rollouts in the cluster are paused/);
  expect(status).toMatch(
    new RegExp(`^${first.name} .*ready,held .*v1\\.\\S+ +${first.privateNet[0].ip},${first.publicIpv4}`, 'm'),
  );
  expect(status).toMatch(/"long import"[^]*^stranger +worker +ready/m);
  expect(await ok('rollout', 'status')).toMatch(/^workers +1 +0 +1 +0 +\d+s$/m);
  expect(await ok('rollout', 'history')).toMatch(
    /Revision 2 \(current\), .+: Try Debian\n.*pools\.workers\.image.*debian-12/,
  );

  expect(await ok('rollout', 'resume')).toBe('No rollout is paused.\n');
  await ok('release', first.name);
  expect((await rig.cli(['rollout', 'undo'])).stderr).toMatch(/Revision 1 differs[^]*Add --yes/);
  await ok('rollout', 'undo', '--yes');
  expect(rig.servers().map(({ image }) => image.name)).toEqual(['ubuntu-24.04', 'ubuntu-24.04']);
  expect(names(rig)).toContain(first.name);

  await ok('scale', 'workers', '1', '--yes');
  expect(await ok('reboot-host', names(rig)[0])).toMatch(/^Rebooted/);
  expect(await ok('rebuild-host', names(rig)[0])).toMatch(/^Rebuilt/);
  expect([actionCounts(rig, 'reboot_server'), actionCounts(rig, 'rebuild_server')]).toEqual([[1], [1]]);
});

test('a mistyped count, duration or method is refused before anything starts', async ({ rig }) => {
  const cases = [
    [['scale', 'workers', 'many'], /many is no count/],
    [['rollout', 'pause', '--for', 'soon'], /expected a duration/],
    [['rollout', 'restart', 'workers', '--older-than', '30'], /expected a duration/],
    [['rollout', 'restart', 'workers', '--by', 'magic'], /replace, rebuild, reboot/],
    [['rollout', 'undo', '--to-revision', '0'], /1 or more/],
  ] as const;
  for (const [args, message] of cases) {
    const { code, stderr } = await rig.cli([...args, '--cluster', CLUSTER], { worker: false });
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  }
});
