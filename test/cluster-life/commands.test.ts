import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { freePort, isFree } from '../../sandbox/programs/ports.ts';
import { openPage } from '../docs/page.ts';
import { test } from '../harness/empty-project.ts';
import { expectWhole } from './scenes.ts';

test('with a token alone, the starter file becomes a cluster, also after a kill, and the project is empty again', async ({
  rig,
}) => {
  const ports = { FLEETWRIGHT_LOCAL_PORT: `${await freePort()}`, FLEETWRIGHT_LOCAL_UI_PORT: `${await freePort()}` };
  const alone = { worker: false, env: { ...ports, TEMPORAL_ADDRESS: undefined, TEMPORAL_NAMESPACE: undefined } };
  const page = openPage(rig, 'docs/tasks/create.md', alone);

  await page.runUntil('create');
  const starter = readFileSync(join(rig.dir, 'cluster.yaml'), 'utf8');
  expect(starter.trimEnd().split('\n').length).toBeLessThanOrEqual(18);
  await rig.file(`${starter.replace('count: 3', 'count: 1')}timeouts: { stable: 0s }\n`);
  await page.runUntil('--yes');
  const unconfirmed = await rig.cli(['create', '-f', 'cluster.yaml']);
  expect(unconfirmed).toMatchObject({ code: 1, stderr: expect.stringMatching(/EUR a month[^]*Add --yes/) });
  expect(rig.project()).toEqual({});

  const killed = await rig.startCli(['create', '-f', 'cluster.yaml', '--yes'], alone);
  await rig.until(() => rig.project().servers, { timeoutMs: 60_000 });
  killed.kill();
  await rig.until(() => isFree(Number(ports.FLEETWRIGHT_LOCAL_PORT)));
  const output = await page.runUntil('destroy');
  await expectWhole(rig, { workers: 2 });
  expect(output.match(/^\S+(?= +Ready )/gm)).toEqual(rig.project().servers);

  await page.runToEnd();
  expect(rig.project()).toEqual({});
  expect(readFileSync(join(rig.env.FLEETWRIGHT_DATA_DIR, 'worker.log'), 'utf8')).not.toContain('PRIVATE KEY');
});
