import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { freePort, isFree } from '../../sandbox/programs/ports.ts';
import { test } from '../harness/empty-project.ts';
import { expectWhole } from './scenes.ts';

test('with a token alone, the starter file becomes a cluster, also after a kill, and the project is empty again', async ({
  rig,
}) => {
  const ports = { FLEETWRIGHT_LOCAL_PORT: `${await freePort()}`, FLEETWRIGHT_LOCAL_UI_PORT: `${await freePort()}` };
  const alone = { worker: false, env: { ...ports, TEMPORAL_ADDRESS: undefined, TEMPORAL_NAMESPACE: undefined } };
  const run = async (line: string) => (await rig.startCli(line.split(' '), alone)).ended;

  const starter = (await rig.cli(['init', '--new', '--cluster', 'sandbox'], alone)).stdout;
  expect(starter.trimEnd().split('\n').length).toBeLessThanOrEqual(18);
  await rig.file(`${starter.replace('count: 3', 'count: 1')}timeouts: { stable: 0s }\n`);
  const unconfirmed = await run('create -f cluster.yaml');
  expect(unconfirmed).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/costs \d+\.\d\d EUR a month[^]*Add --yes/),
  });
  expect(rig.project()).toEqual({});

  const killed = await rig.startCli(['create', '-f', 'cluster.yaml', '--yes'], alone);
  await rig.until(() => rig.project().servers, { timeoutMs: 60_000 });
  killed.kill();
  await rig.until(() => isFree(Number(ports.FLEETWRIGHT_LOCAL_PORT)));
  expect(await run('create -f cluster.yaml --yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('The cluster is up'),
  });
  await expectWhole(rig, { workers: 2 });

  const kubeconfig = await rig.file((await rig.cli(['kubeconfig'], alone)).stdout, 'kubeconfig');
  const kubectl = join(rig.env.FLEETWRIGHT_TOOLS, 'kubectl');
  const nodes = await promisify(execFile)(kubectl, [
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    rig.dir,
    'get',
    'nodes',
    '-o',
    'name',
  ]);
  expect(nodes.stdout.trim().split('\n')).toEqual(rig.project().servers.map((name) => `node/${name}`));

  expect(await run('destroy --confirm sandbox')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('delete network sandbox'),
  });
  expect(rig.project()).toEqual({});
  expect(readFileSync(join(rig.env.FLEETWRIGHT_DATA_DIR, 'worker.log'), 'utf8')).not.toContain('PRIVATE KEY');
});
