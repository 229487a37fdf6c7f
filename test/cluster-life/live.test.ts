import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type EmptyProjectRig, test } from '../harness/empty-project.ts';
import { assertLoopback } from '../harness/loopback.ts';

function runSuite({ env, dir, observer }: EmptyProjectRig, ...args: string[]) {
  assertLoopback(env.HCLOUD_ENDPOINT);
  assertLoopback(env.FLEETWRIGHT_ADDRESS_URL);
  observer.allow('foreign', 'quorum');
  const all = [join(import.meta.dirname, '../../live/main.mjs'), '--control-plane', '1', '--stable', '0s', ...args];
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, all, { env: { ...process.env, ...env, TMPDIR: dir } }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

// The suite destroys its cluster without the rig's knowledge, which the observer would take for violations.
test('the live suite passes on an empty project, and leaves it empty', async ({ rig }) => {
  const { code, stdout, stderr } = await runSuite(rig, '--yes');
  expect(code, stdout + stderr).toBe(0);
  expect(stdout.match(/\| passed \|/g)).toHaveLength(8);
  expect(stdout).toContain('another endpoint than Hetzner Cloud');
  expect([rig.project(), rig.clusterInits.length]).toEqual([{}, 1]);
});

test('it refuses a project that holds anything, and after a failure it still destroys', async ({ rig }) => {
  const volume = rig.cloud.addVolume({ name: 'precious', location: 'fsn1' });
  expect(await runSuite(rig, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('It has: volumes precious'),
  });
  expect(rig.proxy.writes()).toEqual([]);
  rig.cloud.volumes.delete(volume.id);

  rig.cloud.limits.servers = 0;
  const { code, stdout } = await runSuite(rig, '--yes');
  expect(stdout).toMatch(
    /Create the cluster \| failed[^]*Upgrade k3s \| not run[^]*Destroy the cluster \| passed[^]*QuotaExceeded/,
  );
  expect([code, rig.project()]).toEqual([1, {}]);
});
