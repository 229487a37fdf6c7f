import { createHash } from 'node:crypto';
import { stringify } from 'yaml';
import { expect, isReady, JOIN_ADDRESS, type Rig, test } from '../harness/index.ts';

const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const [ID, SECRET] = ['abc123', '0123456789abcdef'];

async function mintToken(rig: Rig) {
  await rig.kube.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    type: 'bootstrap.kubernetes.io/token',
    metadata: { name: `bootstrap-token-${ID}`, namespace: 'kube-system' },
    stringData: { 'token-id': ID, 'token-secret': SECRET, 'usage-bootstrap-authentication': 'true' },
  });
  const ca = (await rig.kube.get('ConfigMap', 'kube-system/kube-root-ca.crt'))!.data!['ca.crt'];
  return `K10${createHash('sha256').update(ca).digest('hex')}::${ID}.${SECRET}`;
}

function boot(rig: Rig, name: string, config: object = {}) {
  const settings = {
    server: JOIN_ADDRESS,
    token: rig.agentToken,
    'kubelet-arg': ['cloud-provider=external'],
    ...config,
  };
  const userData = `#cloud-config\n${stringify({
    write_files: [{ path: '/etc/rancher/k3s/config.yaml', content: stringify(settings) }],
    runcmd: ["INSTALL_K3S_VERSION='v1.33.1+k3s1' sh install.sh"],
  })}`;
  const order = { serverType: 'cx33', location: 'nbg1', image: 'ubuntu-24.04', network: 'sandbox' };
  return rig.cloud.addServer({ name, userData, ...order });
}

const node = (rig: Rig, name: string) => rig.kube.get('Node', name);
const ready = (rig: Rig, name: string) => rig.until(async () => isReady(await node(rig, name)));
const problem = (rig: Rig, name: string) => rig.until(() => rig.machines.get(name)?.problem);
const heartbeat = async (rig: Rig, name: string) =>
  (await rig.kube.get('Lease', `kube-node-lease/${name}`))?.spec?.renewTime;

test('joins with a real bootstrap token, and needs none after a power cycle', async ({ rig }) => {
  const token = await mintToken(rig);
  const server = boot(rig, 'a', { token, 'node-label': ['tier=web'], 'node-taint': ['gpu=yes:NoSchedule'] });
  await rig.until(async () => (await node(rig, 'a'))?.spec?.taints?.length === 1 && rig.kube.get('CSINode', 'a'));
  const joined = (await node(rig, 'a'))!;
  expect(joined).toMatchObject({
    metadata: {
      labels: { tier: 'web', 'topology.kubernetes.io/region': 'nbg1', 'csi.hetzner.cloud/location': 'nbg1' },
    },
    spec: { providerID: `hcloud://${server.id}`, taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }] },
    status: { nodeInfo: { kubeletVersion: 'v1.33.1+k3s1' } },
  });
  expect(joined.metadata.annotations!['k3s.io/node-args']).toContain('"--token","********"');
  expect(JSON.stringify(joined)).not.toContain(SECRET);

  await rig.kube.delete('Secret', `kube-system/bootstrap-token-${ID}`);
  rig.cloud.setPower(server.id, 'off');
  await rig.until(async () => !isReady(await node(rig, 'a')));
  rig.cloud.setPower(server.id, 'running');
  await ready(rig, 'a');
  expect((await node(rig, 'a'))!.status!.nodeInfo!.bootID).not.toBe(joined.status!.nodeInfo!.bootID);

  rig.machines.setVersion('a', 'v1.34.1+k3s1');
  await rig.until(async () => (await node(rig, 'a'))?.status?.nodeInfo?.kubeletVersion === 'v1.34.1+k3s1');
});

test('a rebuild runs the old user data again, and its name is refused until the old Node has gone', async ({ rig }) => {
  const server = boot(rig, 'a', { 'node-label': ['tier=web'] });
  await ready(rig, 'a');
  const { uid } = (await node(rig, 'a'))!.metadata;

  const headers = { authorization: `Bearer ${rig.env.HCLOUD_TOKEN}` };
  const request = { method: 'POST', headers, body: JSON.stringify({ image: 'debian-12' }) };
  expect((await fetch(`${rig.hetzner.endpoint}/servers/${server.id}/actions/rebuild`, request)).status).toBe(201);
  expect(await problem(rig, 'a')).toMatch(/node password rejected/);
  expect([server.status, server.image.name]).toEqual(['running', 'debian-12']);

  await rig.kube.delete('Node', 'a');
  await rig.until(async () => ((await node(rig, 'a'))?.metadata.uid ?? uid) !== uid);
  expect((await node(rig, 'a'))!.metadata.labels).toMatchObject({ tier: 'web' });
});

test('does not join with a wrong token, CA, address or label', async ({ rig }) => {
  const token = await mintToken(rig);
  boot(rig, 'secret', { token: token.replace(SECRET, 'f'.repeat(16)) });
  boot(rig, 'ca', { token: `K10${'0'.repeat(64)}::${ID}.${SECRET}` });
  boot(rig, 'address', { server: 'https://10.0.0.99:6443' });
  boot(rig, 'label', { 'node-label': ['node-role.kubernetes.io/worker=true'] });
  expect(await problem(rig, 'secret')).toMatch(/does not authenticate/);
  expect(await problem(rig, 'ca')).toMatch(/CA hash/);
  expect(await problem(rig, 'address')).toMatch(/no k3s server/);
  expect(await problem(rig, 'label')).toMatch(/--node-labels/);
  expect(await rig.kube.list('Node')).toHaveLength(1);
});

test('misbehaves as told, until it is repaired', async ({ rig }) => {
  const behaviours = ['never-join', 'not-ready', 'uninitialized', 'no-csi', 'flap'] as const;
  for (const behaviour of behaviours) rig.machines.next(behaviour);
  for (const behaviour of behaviours) boot(rig, behaviour);
  await ready(rig, 'flap');
  await rig.until(async () => !isReady(await node(rig, 'flap')));
  await rig.until(() => rig.kube.get('CSINode', 'no-csi'));
  const drivers = async () => (await rig.kube.get('CSINode', 'no-csi'))?.spec.drivers ?? [];
  const tainted = async () =>
    (await node(rig, 'uninitialized'))!.spec!.taints?.some(({ key }) => key === UNINITIALIZED);
  expect(await drivers()).toEqual([]);
  expect(await tainted()).toBe(true);
  expect(await node(rig, 'never-join')).toBeUndefined();
  expect(isReady(await node(rig, 'not-ready'))).toBe(false);

  const control = new URL('/control/machines', rig.hetzner.endpoint);
  for (const name of behaviours)
    await fetch(control, { method: 'POST', body: JSON.stringify({ name, behaviour: 'healthy' }) });
  for (const name of behaviours) await ready(rig, name);
  await rig.until(async () => !(await tainted()) && (await drivers()).length === 1);
  expect((await fetch(control, { method: 'POST', body: '{"behaviour":"odd"}' })).status).toBe(400);
});

test('falls silent when hung or deleted, and Kubernetes notices', async ({ rig }) => {
  const [hung, gone] = [await rig.addHost('hung'), await rig.addHost('gone')];
  rig.machines.deleteOrphanedNodes(true);
  rig.machines.set('hung', 'hung');
  rig.cloud.removeServer(gone.id);
  await rig.until(async () => !isReady(await node(rig, 'hung')) && !(await node(rig, 'gone')));
  expect(Date.now() - Date.parse((await heartbeat(rig, 'hung'))!)).toBeGreaterThan(6000);
  expect(hung.status).toBe('running');
});

test('carries on after the API server restarts', async ({ rig }) => {
  await rig.restartApiServer();
  boot(rig, 'later');
  await rig.until(() => heartbeat(rig, 'later'));
});

test('a dual-stack cluster refuses a node-ip of one family', async ({ rig }) => {
  await rig.machines.setIpFamilies(['IPv4', 'IPv6']);
  boot(rig, 'single', { 'node-ip': '10.0.0.9' });
  boot(rig, 'detected');
  expect(await problem(rig, 'single')).toMatch(/same IP version/);
  await ready(rig, 'detected');
  expect((await node(rig, 'detected'))!.spec!.podCIDRs).toHaveLength(2);
});

test('without networking, the cloud controller leaves a Node with a private node-ip tainted', async ({ rig }) => {
  const isTainted = async (name: string) =>
    (await node(rig, name))!.spec!.taints?.some(({ key }) => key === UNINITIALIZED);
  rig.machines.configureCloudController({ networking: false });
  boot(rig, 'private', { 'node-ip': '10.0.0.3' });
  await ready(rig, 'private');
  boot(rig, 'public');
  await ready(rig, 'public');
  await rig.until(async () => !(await isTainted('public')));
  expect(await isTainted('private')).toBe(true);

  rig.machines.configureCloudController({ networking: true });
  await rig.until(async () => !(await isTainted('private')));
});

test('the cloud controller initializes a Node that no simulated machine registered', async ({ rig }) => {
  const order = { serverType: 'cx33', location: 'nbg1', image: 'ubuntu-24.04', network: 'sandbox' };
  const [named, other] = ['by-name', 'other'].map((name) => rig.cloud.addServer({ name, ...order }));
  const register = (name: string, ip: string, providerID?: string) =>
    rig.kube.apply({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, annotations: { 'alpha.kubernetes.io/provided-node-ip': ip } },
      spec: { providerID, taints: [{ key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' }] },
    });
  await register('by-name', named.privateNet[0].ip);
  await register('by-id', other.privateNet[0].ip, `hcloud://${other.id}`);

  for (const [name, server] of [['by-name', named] as const, ['by-id', other] as const]) {
    await rig.until(async () => !(await node(rig, name))!.spec!.taints?.some(({ key }) => key === UNINITIALIZED));
    const { spec, status } = (await node(rig, name))!;
    expect(spec!.providerID).toBe(`hcloud://${server.id}`);
    expect(status!.addresses).toEqual([
      { type: 'InternalIP', address: server.privateNet[0].ip },
      { type: 'Hostname', address: server.name },
      { type: 'ExternalIP', address: server.publicIpv4 },
    ]);
  }
});
