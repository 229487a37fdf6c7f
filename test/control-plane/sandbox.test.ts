// Each test costs a cluster, so each goes through several things in turn.
import type { KubeObject } from '../../sandbox/kube/objects.ts';
import { asWorker } from '../harness/as-worker.ts';
import { test, testOn } from '../harness/control-plane.ts';
import { expect, isReady, JOIN_ADDRESS } from '../harness/index.ts';
import { kubeletVersion, runUpgrade, upgradeJob } from '../harness/upgrade-job.ts';
import * as k3s from './servers.ts';

const { addServer, ask, untilProblem, untilReason, MEMBER_NAME, REMOVE, REMOVED_NAME } = k3s;
const KUBE_SYSTEM = '/api/v1/namespaces/kube-system';
const uidOf = ({ metadata }: KubeObject) => metadata.uid;

test('servers are refused, join, leave and rejoin as with k3s, and no acknowledged write is lost', async ({ rig }) => {
  const { cloud, etcd, kube, machines, until } = rig;
  const [first, second, third] = rig.controlPlane.hosts;
  const annotationsOf = async (name: string) => (await kube.get('Node', name))!.metadata.annotations!;
  const uid = uidOf(await ask(rig, KUBE_SYSTEM));
  const writer = rig.startWriter();

  await expect(ask(rig, '/db/info', { password: 'wrong' })).rejects.toMatchObject({ status: 401 });
  expect((await ask<{ members: object[] }>(rig, '/db/info')).members).toContainEqual({
    ID: expect.any(Number),
    name: (await annotationsOf(first.name))[MEMBER_NAME],
    peerURLs: ['https://10.0.0.3:2380'],
    clientURLs: ['https://10.0.0.3:2379'],
  });

  for (const [problem, config] of Object.entries({
    'not authorized': { token: 'wrong' },
    'critical configuration value mismatch: cluster-cidr': { 'cluster-cidr': undefined },
    'duplicate node name': { 'node-name': second.name },
    'no k3s server answers': { server: 'https://10.0.0.200:6443' },
  })) {
    const { id } = addServer(rig, 'refused', config);
    await untilProblem(rig, 'refused', problem);
    cloud.removeServer(id);
  }

  // A stalled learner blocks the next, until it is dropped.
  machines.next('stalled-learner');
  const stalled = addServer(rig, 'stalled');
  await untilProblem(rig, 'stalled', 'never to catch up');
  expect(await etcd.members()).toContainEqual(expect.objectContaining({ name: undefined, isLearner: true }));
  const fetchStep = `fetch_server_token '${JOIN_ADDRESS}${k3s.SECRET_PATH}' 'abcdef.0123456789abcdef'`;
  const added = addServer(rig, 'added', { token: undefined, 'flannel-backend': 'vxlan' }, [fetchStep]);
  await untilProblem(rig, 'added', 'cannot fetch the server token');
  await k3s.offerServerToken(rig);
  await untilProblem(rig, 'added', 'too many learner');
  cloud.setPower(stalled.id, 'off');
  machines.timing.learnerStallMs = 0;
  await until(async () => !(await etcd.members()).some(({ node }) => node === 'stalled'));
  machines.timing.learnerStallMs = 60_000;
  await untilReason(rig, 'added', 'MemberNotLearner');
  expect(await kube.get('Node', 'stalled')).toBeUndefined();
  const args = JSON.parse((await annotationsOf('added'))['k3s.io/node-args']);
  expect([args[0], args[args.indexOf('--token') + 1]]).toEqual(['server', '********']);
  cloud.loadBalancers.addTarget(rig.controlPlane.loadBalancer, {
    type: 'server',
    server: added.id,
    usePrivateIp: true,
  });

  // Removed by annotation and left running, a server comes back under another name.
  const name = (await annotationsOf(second.name))[MEMBER_NAME];
  await kube.patch('Node', second.name, { metadata: { annotations: { [REMOVE]: 'true' } } });
  await until(async () => (await annotationsOf(second.name))[REMOVED_NAME] === name);
  expect(await etcd.voters()).toEqual(['added', first.name, third.name]);
  await untilReason(rig, second.name, 'NotAMember');
  await untilReason(rig, second.name, 'MemberNotLearner');
  const rejoined = await annotationsOf(second.name);
  expect(rejoined[MEMBER_NAME]).not.toBe(name);
  expect([rejoined[REMOVE], rejoined[REMOVED_NAME]]).toEqual(['false', undefined]);

  // The API server outlives all the first members, down to a lone one.
  machines.timing.rejoinMs = 600_000;
  for (const host of [first, second, third]) {
    await until(() => kube.delete('Node', host.name).then(() => true));
    await until(async () => !(await kube.get('Node', host.name)));
    cloud.removeServer(host.id);
  }
  expect([await etcd.voters(), await etcd.leader()]).toEqual([['added'], 'added']);
  expect(uidOf(await ask(rig, KUBE_SYSTEM))).toBe(uid);
  const before = writer.acknowledged();
  await until(() => writer.acknowledged() > before);
  expect((await writer.stop()).missing).toEqual([]);
});

test('a lost quorum takes the API down, and the observer objects to each write that risks it', async ({ rig }) => {
  const { cloud, etcd, machines, observer, until } = rig;
  const [first, second, third] = rig.controlPlane.hosts;
  const worker = asWorker(rig);
  const objections = () => observer.take().flatMap(({ of, message }) => (of === 'quorum' ? [message] : []));
  /** The observer judges a write before the proxy refuses it. */
  async function verdictOn(write: () => Promise<unknown>) {
    const fault = rig.proxy.inject({ when: ({ method }) => method !== 'GET', effect: 500 });
    await write().catch(() => {});
    fault.lift();
    return objections().join('; ');
  }
  const act = (id: number, action: string) =>
    verdictOn(() => worker.hetzner('POST', `/servers/${id}/actions/${action}`));
  const remove = (name: string) =>
    verdictOn(() => worker.kube.patch(`/api/v1/nodes/${name}`, { metadata: { annotations: { [REMOVE]: 'true' } } }));

  expect(await act(first.id, 'reboot')).toBe('');
  expect(await remove(first.name)).toBe('');
  expect(await verdictOn(() => worker.hetzner('DELETE', `/servers/${second.id}`))).toMatch(/still lists it/);
  const order = { name: 'new', server_type: 'cx23', image: 'ubuntu-24.04', user_data: first.userData };
  expect(await verdictOn(() => worker.hetzner('POST', '/servers', order))).toMatch(/cluster-init/);
  await worker.kube.patch(`/api/v1/nodes/${second.name}`, { spec: { unschedulable: true } });
  expect(await act(first.id, 'reboot')).toMatch(/while sandbox-control-plane-2 is out of service/);
  await rig.kube.patch('Node', second.name, { spec: { unschedulable: null } });

  machines.set(third.name, 'hung');
  await untilReason(rig, third.name, 'Unhealthy');
  const balancer = await worker.hetzner('GET', `/load_balancers/${rig.controlPlane.loadBalancer.id}`);
  const { targets } = (await balancer.json()).load_balancer;
  expect(targets.map((target) => target.health_status[0].status)).toEqual(['healthy', 'healthy', 'unhealthy']);
  addServer(rig, 'blocked');
  await untilProblem(rig, 'blocked', 'unhealthy cluster');
  expect(await act(third.id, 'poweroff')).toBe('');
  expect(await remove(third.name)).toBe('');
  expect(await act(first.id, 'reboot')).toMatch(/leaves 1 of 3 voters healthy/);
  expect(await remove(first.name)).toMatch(/leaves 1 of 2/);
  expect(await verdictOn(() => worker.kube.delete(`/api/v1/nodes/${first.name}`))).toMatch(/leaves 1 of 2/);
  const job = upgradeJob(first.name, 'v1.35.0+k3s1');
  expect(await verdictOn(() => worker.kube.create('/apis/batch/v1/namespaces/default/jobs', job))).toMatch(/1 of 3/);
  cloud.removeServer(cloud.servers.require('blocked').id);

  await etcd.freezeConditions(600_000);
  const { lastHeartbeatTime } = (await k3s.voterCondition(rig, first.name))!;
  expect(Date.parse(lastHeartbeatTime!)).toBeLessThan(rig.startedAt.getTime());
  etcd.unfreezeConditions();

  cloud.setPower(second.id, 'off');
  await until(async () => (await etcd.leader()) === undefined);
  await expect(ask(rig, KUBE_SYSTEM)).rejects.toThrow();
  await expect(ask(rig, '/db/info')).rejects.toMatchObject({ status: 500 });
  expect(await verdictOn(() => worker.hetzner('DELETE', `/servers/${second.id}`))).toMatch(/leaves 1 of 3/);

  const names = (await etcd.members()).map(({ name }) => name);
  cloud.setPower(second.id, 'running');
  machines.repair();
  await untilReason(rig, third.name, 'MemberNotLearner');
  expect(await ask(rig, KUBE_SYSTEM)).toMatchObject({ kind: 'Namespace' });
  expect((await etcd.members()).map(({ name }) => name)).toEqual(names);
  worker.kube.close();
});

const lone = testOn({
  count: 1,
  k3sVersion: 'v1.33.7+k3s3',
  targets: 'label_selector',
  serverConfig: { 'etcd-s3': true, 'etcd-s3-bucket': 'backups', 'etcd-s3-secret-key': 'hidden' },
});

lone('a lone server is upgraded and saves snapshots, and its old user data makes another cluster', async ({ rig }) => {
  const { cloud, etcd, kube, until } = rig;
  const [host] = rig.controlPlane.hosts;
  const { hetzner } = asWorker(rig);
  // The host is not adopted, and is rebooted and rebuilt with no care at all.
  rig.observer.allow('foreign', 'readiness', 'load-balancer', 'image');
  const node = (await kube.get('Node', host.name))!;
  const uid = uidOf(await ask(rig, KUBE_SYSTEM));
  expect(node.metadata.annotations!['k3s.io/node-args']).not.toContain('hidden');
  expect(await ask(rig, '/version')).toMatchObject({ gitVersion: 'v1.33.7+k3s3', minor: '33' });

  await hetzner('PUT', `/servers/${host.id}`, { labels: {} });
  await expect(ask(rig, '/version')).rejects.toThrow();
  await hetzner('PUT', `/servers/${host.id}`, { labels: { role: 'control-plane' } });

  expect(await runUpgrade(rig, host.name, 'v1.34.3+k3s1')).toBe('Succeeded');
  await until(async () => (await kubeletVersion(rig, host.name)) === 'v1.34.3+k3s1');
  expect(await ask(rig, '/version')).toMatchObject({ gitVersion: 'v1.34.3+k3s1' });
  const bootId = async () => (await kube.get('Node', host.name))!.status!.nodeInfo!.bootID;
  expect(await bootId()).toBe(node.status!.nodeInfo!.bootID);
  await hetzner('POST', `/servers/${host.id}/actions/reboot`);
  await until(async () => (await bootId()) !== node.status!.nodeInfo!.bootID);
  await until(async () => isReady(await kube.get('Node', host.name)));
  expect(await kubeletVersion(rig, host.name)).toBe('v1.34.3+k3s1');
  expect(rig.observer.take()).toEqual([]);

  const body = { operation: 'save', name: ['before'] };
  const { created } = await ask<{ created: string[] }>(rig, '/db/snapshot', { body });
  expect(created).toEqual([expect.stringMatching(/^before-sandbox-control-plane-1-\d+$/)]);
  const file = { spec: { snapshotName: created[0], nodeName: host.name }, status: { readyToUse: true } };
  expect(await kube.list('ETCDSnapshotFile')).toMatchObject([file, { ...file, spec: { s3: { bucket: 'backups' } } }]);
  await hetzner('POST', `/servers/${host.id}/actions/create_image`, { type: 'snapshot' });
  const places = () => etcd.snapshots().map(({ place }) => place.type);
  await until(() => places().length === 3);

  await hetzner('POST', `/servers/${host.id}/actions/rebuild`, { image: 'ubuntu-24.04' });
  expect(rig.observer.take().map(({ message }) => message)).toEqual([
    expect.stringContaining('cluster-init'),
    expect.stringContaining('still lists it'),
  ]);
  await untilProblem(rig, host.name, 'another cluster');
  expect(uidOf(await until(() => ask<KubeObject>(rig, KUBE_SYSTEM)))).not.toBe(uid);
  expect(places()).toEqual(['s3', 'image']);
  cloud.deleteImage(cloud.images.all().find(({ createdFrom }) => createdFrom?.id === host.id)!.id);
  expect(places()).toEqual(['s3']);
});
