import { expect } from 'vitest';
import type { ConvergeReport } from '../../contract/results.ts';
import { isReady } from '../../sandbox/kube/objects.ts';
import { type ControlPlaneRig, test, testOn } from '../harness/control-plane.ts';
import { actionCounts, bootIdOf, CREATE } from '../harness/scenes.ts';
import { clusterUid, expectWhole, manage, managedSpec, members, refusal } from './scenes.ts';
import { ask } from './servers.ts';

const done = ({ plan }: ConvergeReport) => plan.filter(({ state }) => state === 'done').map(({ action }) => action);
const locations = (rig: ControlPlaneRig) =>
  rig
    .servers('control-plane')
    .map(({ location }) => location)
    .toSorted();

testOn({ count: 1, targets: 'label_selector' })(
  'a lone member is rebooted and replaced, never rebuilt, and the count goes to 3, to 5 and back',
  async ({ rig }) => {
    // Without k3s.server, hosts join through the load balancer.
    const spec = (count: number) => ({
      k3s: { server: undefined },
      controlPlane: { count, serverLabels: { role: 'control-plane' } },
    });
    const [first] = await manage(rig, spec(1));
    const uid = await clusterUid(rig);
    const writer = rig.startWriter();

    expect(await refusal(rig, 'rebuild-host', { node: first })).toMatch(/^QuorumAtRisk: .* the only member/);
    expect((await rig.run('reboot-host', { node: first })).warnings).toEqual([
      expect.stringContaining('the API is away'),
    ]);

    // The label that the load balancer selects by comes only with the vote.

    expect((await rig.run('roll-control-plane', { node: first })).warnings).toEqual([
      expect.stringContaining('two members'),
    ]);
    expect(rig.proxy.requests(CREATE)[0].body.labels).not.toHaveProperty('role');
    await expectWhole(rig, 1);

    const grown = await rig.converge(managedSpec(rig, spec(3)));
    expect([done(grown), locations(rig)]).toEqual([
      ['add', 'add'],
      ['fsn1', 'hel1', 'nbg1'],
    ]);
    await rig.converge(undefined, { scale: { pool: 'control-plane', count: 5 } });
    await expectWhole(rig, 5);
    await rig.converge(managedSpec(rig, spec(3)));
    expect(locations(rig)).toEqual(['fsn1', 'hel1', 'nbg1']);
    await rig.converge(managedSpec(rig, spec(1)));
    await expectWhole(rig, 1);
    expect([(await writer.stop()).missing, await clusterUid(rig)]).toEqual([[], uid]);
  },
);

test('a converge mends members that have vanished or died', async ({ rig }) => {
  const [first, second, third] = await manage(rig, { controlPlane: { repair: { after: '1s' } } });
  const { cloud, kube, machines } = rig;
  machines.deleteOrphanedNodes(false);

  cloud.removeServer(cloud.servers.require(first).id);
  expect(done(await rig.converge())).toEqual(['forget', 'add']);
  await expectWhole(rig, 3);

  // Its Node goes without k3s seeing it as a member's, so only etcd still knows of the host.
  cloud.removeServer(cloud.servers.require(second).id);
  await kube.patch('Node', second, {
    metadata: { labels: { 'node-role.kubernetes.io/etcd': null }, finalizers: null },
  });
  await kube.delete('Node', second);
  expect(await rig.etcd.voters()).toContain(second);
  expect(done(await rig.converge())).toEqual(['forget', 'add']);
  await expectWhole(rig, 3);

  machines.set(third, 'hung');
  await rig.until(async () => !isReady(await kube.get('Node', third)));
  expect(done(await rig.until(() => rig.converge()))).toEqual(['replace']);
  expect(members(rig)).not.toContain(third);
  await expectWhole(rig, 3);
});

test('members are rebooted and rebuilt one at a time, and no snapshot goes with the last disk that has one', async ({
  rig,
}) => {
  const hosts = await manage(rig);
  const uid = await clusterUid(rig);
  const writer = rig.startWriter();
  const bootIds = () => Promise.all(hosts.map((name) => bootIdOf(rig, name)));
  const before = await bootIds();

  await rig.converge(undefined, { restart: { pool: 'control-plane', by: 'reboot' } });
  expect((await bootIds()).filter((id) => before.includes(id))).toEqual([]);
  expect(actionCounts(rig, 'reboot_server')).toEqual([1, 1, 1]);

  // The first one's stored user data has cluster-init.
  await ask(rig, '/db/snapshot', { to: rig.controlPlane.hosts[0], body: { operation: 'save', name: ['scheduled'] } });
  await rig.run('rebuild-host', { node: hosts[0] });
  expect(rig.etcd.snapshots()).toMatchObject([
    { name: expect.stringMatching(/^fleetwright-sandbox-control-plane-[23]/) },
  ]);
  expect(members(rig)).toEqual(hosts);
  await expectWhole(rig, 3);
  expect([(await writer.stop()).missing, await clusterUid(rig)]).toEqual([[], uid]);
});
