// The observer fails any of these tests in which a server is rebuilt while its old Node exists.
import { expect } from 'vitest';
import { test } from '../harness/index.ts';
import {
  actionCounts,
  expectOnly,
  fleet,
  hook,
  isInService,
  names,
  notConverged,
  obstacles,
  places,
  REBUILD,
} from '../harness/scenes.ts';
import { daemonSet, deployment, localClaim } from '../harness/workloads.ts';

test('a rebuild keeps the server, its addresses and its volumes, wipes only with consent, and needs no stock', async ({
  rig,
}) => {
  const [host] = await fleet(rig, {
    pool: { count: 2, volumes: { size: 10, mount: '/var/lib/rancher/k3s/storage/on-volume' } },
  });
  await rig.deploy(
    daemonSet({ name: 'agent' }),
    localClaim({ name: 'on-disk', node: host.name }),
    localClaim({ name: 'on-volume', node: host.name, reclaimPolicy: 'Retain' }),
    deployment({ name: 'db', claims: ['on-volume'] }),
  );
  const uids = async () =>
    [
      (await rig.kube.get('Node', host.name))!,
      ...(await rig.pods('agent')).filter(({ spec }) => spec.nodeName === host.name),
    ].map(({ metadata }) => metadata.uid);
  const [before, { userData, ...kept }] = [
    await uids(),
    structuredClone({
      userData: host.userData,
      id: host.id,
      privateNet: host.privateNet,
      publicIpv4: host.publicIpv4,
      volumes: host.volumes,
    }),
  ];
  rig.cloud.setStock('cx33', 'fsn1', false);

  const refused = await rig.failure('rebuild-host', { node: host.name });
  expect(refused).toMatchObject({ type: 'DataAtRisk', message: expect.stringContaining('default/on-disk') });
  expect(refused.message).not.toContain('on-volume');
  expect(await isInService(rig, host.name)).toBe(true);

  rig.proxy.inject({ ...REBUILD, effect: 'lose-reply', times: 1 });
  rig.hetzner.faults.ignoreShutdown();
  const result = await rig.run('rebuild-host', { node: host.name, data: 'discard' });

  expect(result).toMatchObject({ node: host.name, serverId: host.id });
  expect(actionCounts(rig, 'rebuild_server')).toEqual([1, 0]);
  expect(host).toMatchObject(kept);
  expect(host.userData).not.toBe(userData);
  expect((await uids()).filter((uid) => !before.includes(uid))).toHaveLength(2);
  expect((await rig.kube.list('PersistentVolumeClaim')).map(({ metadata }) => metadata.name)).toEqual(['on-volume']);
  expect(await places(rig, 'db')).toEqual([[host.name, true]]);
  await expectOnly(
    rig,
    names(rig),
    names(rig).map((name) => `${name}-data`),
  );
  expect(await rig.converge()).toMatchObject({ status: 'Ready', plan: [] });
});

test('a rebuild that fails at Hetzner parks, cannot be undone, and is sent again by the next converge', async ({
  rig,
}) => {
  const [host] = await fleet(rig);
  host.protection = { delete: true, rebuild: true };
  expect(await rig.failure('rebuild-host', { node: host.name })).toMatchObject({ type: 'Protected' });
  host.protection = { delete: false, rebuild: false };

  rig.hetzner.faults.failNextRebuild(host.id);
  const run = await rig.start('rebuild-host', { node: host.name });
  expect((await rig.phase(run, 'awaiting-resume')).parked!.message).toMatch(/failed at Hetzner/);
  await run.executeUpdate('abort');
  expect((await rig.failure(run)).message).toMatch(/Undoing its work failed.*has begun/);

  expect((await rig.converge()).plan).toMatchObject([
    { action: 'rebuild', reason: 'its rebuild is unfinished', state: 'done' },
  ]);
  expect(await isInService(rig, host.name)).toBe(true);
  await expectOnly(rig, [host.name]);
});

test('a rebuilt host is put back into the load balancer that its old Node had noted', async ({ rig }) => {
  const [host] = await fleet(rig, { pool: { serverLabels: { role: 'web' } } });
  const services = [{ listenPort: 443, destinationPort: 30443 }];
  const targets = [
    { type: 'server', server: host.id },
    { type: 'label_selector', selector: 'role=web' },
  ] as const;
  const balancer = rig.cloud.loadBalancers.create({ name: 'web', network: 'sandbox', services, targets });
  await rig.run('rebuild-host', { node: host.name });
  expect(rig.proxy.requests({ path: /remove_target$/ })).toHaveLength(1);
  expect(balancer.targets).toContainEqual(expect.objectContaining({ type: 'server', server: host.id }));
  expect(host.labels).toMatchObject({ role: 'web' });
});

test('a postJoin hook that has failed runs again when the next run finishes the rebuild', async ({ rig }) => {
  const [host] = await fleet(rig);
  await rig.converge(rig.spec({ pool: { hooks: { postJoin: hook('false') } } }));
  expect(await rig.failure('rebuild-host', { node: host.name })).toMatchObject({ type: 'HookFailed' });
  expect(obstacles((await notConverged(rig)).report)).toEqual(['HookFailed']);
  expect(await rig.kube.list('Job', { namespace: 'fleetwright' })).toHaveLength(2);

  await rig.converge(rig.spec());
  expect(actionCounts(rig, 'rebuild_server')).toEqual([1]);
  await expectOnly(rig, [host.name]);
});

test('a rebuild is finished although a removal that was terminated has cordoned the new Node', async ({ rig }) => {
  const [host] = await fleet(rig, { pool: { count: 2 } });
  rig.machines.next('not-ready');
  const rebuild = await rig.start('rebuild-host', { node: host.name });
  await rig.phase(rebuild, ({ blocker }) => blocker?.includes('NotReady'));
  await rebuild.terminate();

  const isCordon = ({ body }) => body.spec?.unschedulable;
  const after = async () => (await removal).terminate();
  const cordon = rig.proxy.inject({ method: 'PATCH', when: isCordon, nth: 1, effect: { after } });
  const removal = rig.start('delete-host', { node: host.name });
  expect((await rig.failure(await removal)).type).toBe('TerminatedFailure');
  expect(cordon.hits).toMatchObject([{ path: `/api/v1/nodes/${host.name}` }]);
  rig.machines.repair();

  expect((await rig.converge()).plan).toContainEqual(expect.objectContaining({ action: 'rebuild', state: 'done' }));
  expect(await isInService(rig, host.name)).toBe(true);
  expect(actionCounts(rig, 'rebuild_server')).toEqual([1, 0]);
});
