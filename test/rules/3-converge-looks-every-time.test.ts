// The outage: a controller skipped a re-apply whose input was unchanged, and a VM deleted by hand went unnoticed.
import { expect, expectOnly, names, test } from '../harness/index.ts';

test('the same spec again notices a server deleted by hand, and after that there is nothing to write', async ({
  rig,
}) => {
  const spec = rig.spec({ pool: { count: 2 } });
  await rig.converge(spec);
  const [lost, other] = rig.servers();
  rig.cloud.removeServer(lost.id);

  const healed = await rig.converge(spec);

  expect(healed).toMatchObject({ status: 'Ready', pools: { workers: { desired: 2, observed: 2, ready: 2 } } });
  expect(healed.plan.map(({ action, state }) => `${action} ${state}`)).toEqual(['add done', 'forget done']);
  expect(await rig.kube.get('Node', lost.name)).toBeUndefined();
  await expectOnly(rig, [other.name, names(rig)[1]]);

  // A new worker has none of the catalogue yet, so it makes every request that an idle converge can.
  await rig.stopWorkers();
  await rig.addWorker();
  const before = rig.hetzner.requests.length;
  expect(await rig.converge()).toMatchObject({ status: 'Ready', plan: [] });
  const requests = rig.hetzner.requests.slice(before).map(({ method, path }) => `${method} ${path.split('/')[1]}`);
  expect(requests.toSorted()).toEqual(
    ['firewalls', 'images', 'networks', 'placement_groups', 'pricing', 'server_types', 'servers', 'volumes'].map(
      (kind) => `GET ${kind}`,
    ),
  );
});

test('a server that a list leaves out is confirmed by its ID, and not replaced', async ({ rig }) => {
  await rig.converge(rig.spec());
  const before = names(rig);
  const body = { servers: [], meta: { pagination: { page: 1, per_page: 50, next_page: null, total_entries: 0 } } };
  rig.proxy.inject({ api: 'hetzner', method: 'GET', path: '/servers', effect: { status: 200, body } });

  expect(await rig.converge()).toMatchObject({ status: 'Ready', plan: [] });
  await expectOnly(rig, before);
});
