import { expect } from 'vitest';
import { openPage } from '../docs/page.ts';
import { test, testOn } from '../harness/control-plane.ts';
import type { Exchange } from '../harness/fault-rules.ts';
import { CREATE, names, notConverged } from '../harness/scenes.ts';
import { expectWhole, manage, managedSpec, members, NEXT_VERSION, refusal, versions } from './scenes.ts';

const METRICS = `# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="example.com",removed_release="1.35",resource="widgets",subresource="",version="v1beta1"} 1
`;

const POOLS = { pools: { workers: { count: 2 }, staging: {} }, rollout: { order: ['staging', 'workers'] } };

test('an upgrade by replacement goes in order, and keeps the disk that has its snapshot', async ({ rig }) => {
  const old = await manage(rig, { pool: {}, pools: undefined });
  const upgrade = (version: string) => refusal(rig, 'upgrade-cluster', { version });
  expect(await upgrade('v1.37.1+k3s1')).toContain(`${rig.k3sVersion}, then v1.35, then v1.36, then v1.37.1+k3s1`);
  expect(await upgrade('v1.33.7+k3s3')).toMatch(/^InvalidSpec: .*minor downgrade/);
  expect(
    await refusal(rig, 'converge-cluster', { spec: managedSpec(rig, { k3s: { version: 'v1.36.0+k3s1' } }) }),
  ).toMatch(/skips a minor version/);

  const real = await rig.run('upgrade-cluster', { version: NEXT_VERSION, dryRun: true });
  expect(real.warnings).toContainEqual(expect.stringContaining('is kept as an image'));
  rig.proxy.inject({ api: 'kube', path: '/metrics', effect: { status: 200, body: METRICS } });
  const dry = await rig.cli(['upgrade', '--to', '1.35.0+k3s1', '--cluster', 'sandbox', '--dry-run']);
  expect(dry.stdout.match(/(?<=replace )[\w-]+/g)).toEqual([...old, rig.servers('workers')[0].name]);
  expect(dry.stderr).toContain('widgets of example.com/v1beta1');
  expect(rig.etcd.snapshots()).toEqual([]);

  const order: string[] = [];
  const before = async ({ body }: Exchange) =>
    void order.push(`${body.labels['fleetwright/pool']}${rig.etcd.snapshots().length > 0 ? '' : ' with no snapshot'}`);
  rig.proxy.inject({ ...CREATE, effect: { before } });
  const writer = rig.startWriter();
  const [[, id]] = (await openPage(rig, 'docs/tasks/upgrade-k3s.md').runToEnd()).matchAll(/^Started (\S+)/gm);
  expect((await rig.cli(['follow', id, '--json'])).json()).toMatchObject({
    from: rig.k3sVersion,
    to: NEXT_VERSION,
    hosts: names(rig).toSorted(),
    retained: [{ kind: 'image' }],
  });
  expect(order).toEqual(['control-plane', 'control-plane', 'control-plane', 'workers']);
  expect(new Set(await versions(rig))).toEqual(new Set([NEXT_VERSION]));
  expect(rig.etcd.snapshots()).toMatchObject([
    { name: expect.stringMatching(/^pre-upgrade-v1.35.0-k3s1-sandbox-control-plane-\d-/), place: { type: 'image' } },
  ]);
  expect((await writer.stop()).missing).toEqual([]);
  await expectWhole(rig, 3);
  expect(await rig.run('upgrade-cluster', { version: NEXT_VERSION })).toMatchObject({ hosts: [] });
});

test('an upgrade in place believes only the kubelet, stops at a failed host, and carries on', async ({ rig }) => {
  const spec = { ...POOLS, k3s: { upgrade: 'in-place' as const }, timeouts: { ready: '14s' } };
  const [first, second, third] = await manage(rig, spec);
  const servers = rig.servers().map(({ id }) => id);
  const [staging, workers] = [names(rig, 'staging'), names(rig, 'workers')];
  const upgraded = async () =>
    (await rig.kube.list('Node'))
      .filter(({ status }) => status!.nodeInfo!.kubeletVersion === NEXT_VERSION)
      .map(({ metadata }) => metadata.name);
  const upgrade = () => rig.failure('upgrade-cluster', { version: NEXT_VERSION });

  rig.machines.set(first, 'upgrade-fails-late');
  rig.machines.set(second, 'upgrade-no-change');
  expect(await upgrade()).toMatchObject({
    type: 'UpgradeFailed',
    message: expect.stringContaining(`${second} still runs k3s ${rig.k3sVersion}`),
  });
  expect(await upgraded()).toEqual([first]);
  await expectWhole(rig, 3);

  // A schedule does not try again, and a host that is added meanwhile is no newer than the oldest server.
  const { added } = await rig.run('roll-worker', { node: staging[0] });
  expect((await notConverged(rig)).message).toContain('is halted until');
  expect(await upgraded()).toEqual([first]);

  rig.machines.repair();
  rig.machines.set(added, 'upgrade-fails');
  expect((await upgrade()).message).toMatch(new RegExp(`${added} still runs .* Job .* failed`));
  expect(await upgraded()).toEqual([first, second, third]);

  // An edit of the spec is the same upgrade.
  rig.machines.repair();
  const report = await rig.converge(managedSpec(rig, { ...spec, k3s: { ...spec.k3s, version: NEXT_VERSION } }), {
    approve: true,
  });
  expect(report.plan.map(({ action, pool }) => `${action} ${pool}`)).toEqual([
    'upgrade staging',
    'upgrade workers',
    'upgrade workers',
  ]);
  expect(await upgraded()).toEqual([first, second, third, added, ...workers.toSorted()]);
  expect(
    rig
      .servers()
      .filter(({ id }) => !servers.includes(id))
      .map(({ name }) => name),
  ).toEqual([added]);
  expect(rig.etcd.snapshots()).toHaveLength(1);
  expect(await rig.converge()).toMatchObject({ plan: [] });
});

testOn({ count: 1, k3sVersion: 'v1.33.5+k3s1', serverConfig: { 'etcd-s3': true, 'etcd-s3-bucket': 'backups' } })(
  'a lone member takes the etcd step before 1.34, and with snapshots in S3 no image is made',
  async ({ rig }) => {
    await manage(rig, { k3s: { upgrade: 'in-place' } });
    expect(await refusal(rig, 'upgrade-cluster', { version: 'v1.34.3+k3s1' })).toContain(
      'v1.33.5+k3s1, then v1.33.7+k3s3 or later, then v1.34.3+k3s1',
    );
    expect(await rig.run('upgrade-cluster', { version: 'v1.33.7+k3s3' })).toMatchObject({ hosts: members(rig) });

    await rig.converge(managedSpec(rig, { k3s: { version: 'v1.34.3+k3s1' } }));
    expect(await versions(rig)).toEqual(['v1.34.3+k3s1']);
    expect(rig.etcd.snapshots().map(({ place }) => place.type)).toEqual(['s3', 's3']);
    await expectWhole(rig, 1);
  },
);
