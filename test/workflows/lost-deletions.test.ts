// A deletion whose reply is lost is still in the result.
import { expect, fleet, localClaim, statefulSet, test } from '../harness/index.ts';

test('of a claim, a Node and a volume', async ({ rig }) => {
  const volumes = [{ name: 'cache', size: 10, mount: '/cache', reclaimPolicy: 'Delete' as const }];
  const [{ name }] = await fleet(rig, { pool: { volumes } });
  await rig.deploy(localClaim({ name: 'data', node: name }));
  const lost = [/persistentvolumeclaims/, /nodes/, /^\/volumes/].map((path) =>
    rig.proxy.inject({ method: 'DELETE', path, nth: 1, effect: 'lose-reply' }),
  );

  const { deleted } = await rig.run('delete-host', { node: name, data: 'discard' });

  expect(lost.map(({ hits }) => hits.length)).toEqual([1, 1, 1]);
  expect(deleted.map((each) => each.name)).toEqual(['default/data', name, name, `${name}-cache`]);
});

test('of a StatefulSet and its claim', async ({ rig }) => {
  const [{ name }] = await fleet(rig);
  await rig.deploy(
    localClaim({ name: 'data-db-0', node: name, labels: { app: 'db' } }),
    statefulSet({ name: 'db', claimTemplate: 'data' }),
  );
  for (const path of [/statefulsets/, /persistentvolumeclaims/])
    rig.proxy.inject({ method: 'DELETE', path, nth: 1, effect: 'lose-reply' });

  const input = { statefulSet: { namespace: 'default', name: 'db' }, data: 'discard' } as const;

  expect((await rig.run('delete-host', input)).deleted.map(({ kind }) => kind)).toEqual(['statefulset', 'claim']);
});
