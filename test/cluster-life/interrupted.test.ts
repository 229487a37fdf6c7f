import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { test } from '../harness/empty-project.ts';
import { expectWhole, keyFiles, specFor, terminatedAtEachWrite } from './scenes.ts';

test('a creation that is terminated at each write, and then loses Temporal, begins one cluster', async ({ rig }) => {
  const temporal = await rig.ownTemporal({ dbFile: undefined });
  const spec = specFor(rig);
  const hasBegun = async () =>
    rig.clusters().length > 0 &&
    (await rig
      .cluster()
      .record()
      .catch(() => undefined));
  const seen = await terminatedAtEachWrite(rig, () => rig.start('create-cluster', { spec }), hasBegun);
  expect(seen).toEqual(
    expect.arrayContaining(['POST /firewalls', 'POST /networks', 'POST /load_balancers', 'POST /servers']),
  );

  // The worker's server is bought, and the run that holds its lock is lost with the database.
  const bought = rig.proxy.inject({
    method: 'POST',
    path: '/servers',
    nth: 1,
    effect: { after: () => temporal.kill() },
  });
  await rig.start('create-cluster', { spec });
  await bought.hit;
  await rig.stopWorkers();
  await rig.ownTemporal({ dbFile: undefined });
  await rig.addWorker();

  const file = keyFiles(rig).find((each) => each.endsWith('credentials.json'))!;
  renameSync(file, `${file}.away`);
  expect(await rig.failure('create-cluster', { spec })).toMatchObject({
    type: 'AlreadyExists',
    message: expect.stringContaining('does not have its keys'),
  });
  renameSync(`${file}.away`, file);

  // Once it is removed from etcd, the first server has the time to restart without its data.
  const powerOff = rig.proxy.inject({ path: /poweroff$/, effect: 503 });
  const last = await rig.start('create-cluster', { spec });
  await powerOff.hit;
  await sleep(7000);
  powerOff.lift();
  await last.result();
  await expectWhole(rig);

  rig.observer.expectDestruction('sandbox');
  rig.cloud.removeServer(rig.cluster().servers('control-plane')[0].id);
  const before = rig.proxy.writes({ api: 'hetzner' }).length;
  expect((await rig.failure('create-cluster', { spec })).message).toContain('never begun a second time');
  expect(rig.proxy.writes({ api: 'hetzner' })).toHaveLength(before);
});
