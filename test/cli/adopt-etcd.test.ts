// A cluster with real etcd members costs seconds to start, so one test goes through it all.
import type { Finding } from '../../cli/doctor/finding.ts';
import { test } from '../harness/control-plane.ts';
import { expect, JOIN_ADDRESS } from '../harness/index.ts';
import { FILE, readSpec, shortenTimeouts } from './adopt-layouts.ts';

test('a control plane is written down and adopted, plans nothing, and shows in doctor and status', async ({ rig }) => {
  // Three etcd members on a busy machine may take longer than the rig allows.
  rig.env.FLEETWRIGHT_REQUEST_TIMEOUT = '20s';
  const succeed = async (...args: string[]) => {
    const result = await rig.cli(args);
    expect(result.code, result.stdout + result.stderr).toBe(0);
    return result;
  };
  await rig.addHost('web-1', { firewalls: ['sandbox'] });
  await succeed('init', '--control-plane', '-o', FILE);
  await shortenTimeouts(rig);
  const spec = await readSpec(rig);
  expect(spec).toMatchObject({ k3s: { server: JOIN_ADDRESS }, controlPlane: rig.controlPlane.spec });

  rig.observer.allow('foreign');
  await succeed('adopt', '-f', FILE, '--control-plane', '--yes');
  expect(await rig.converge(spec)).toMatchObject({ status: 'Ready', plan: [], problems: [] });
  expect((await succeed('status')).stdout).toMatch(/Its hosts cost.*\nControl plane: /);

  const etcdFinding = async (env: Record<string, string>) =>
    (await rig.cli(['doctor', '--json'], { env })).json().findings.find(({ check }: Finding) => check === 'etcd');
  expect(
    await Promise.all(
      [rig.serverToken, 'wrong', ''].map((FLEETWRIGHT_SERVER_TOKEN) => etcdFinding({ FLEETWRIGHT_SERVER_TOKEN })),
    ),
  ).toMatchObject([
    { status: 'ok', message: expect.stringContaining('3 etcd members') },
    { status: 'failed', message: expect.stringContaining('refused') },
    { status: 'failed', message: expect.stringContaining('no server token') },
  ]);
  const trial = await rig.cli(['doctor', '--trial', '--pool', 'control-plane']);
  expect(trial).toMatchObject({ code: 1, stderr: expect.stringContaining('always a worker') });
});
