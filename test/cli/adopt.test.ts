import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CONTROL_PLANE_HOST, daemonSet, deployment, expect, JOIN_ADDRESS, type Rig, test } from '../harness/index.ts';
import {
  FILE,
  handBuilt,
  hetznerK3s,
  kubeHetzner,
  microOsSnapshot,
  readSpec,
  shortenTimeouts,
  TERRAFORM_LABELS,
  threeServers,
} from './adopt-layouts.ts';

const direct = (rig: Rig, ...args: string[]) => rig.cli(args, { worker: false });

async function init(rig: Rig, ...args: string[]) {
  const result = await direct(rig, 'init', '-o', FILE, ...args);
  expect(result.code, result.stderr).toBe(0);
  expect(rig.proxy.writes()).toEqual([]);
  await shortenTimeouts(rig);
  return { ...result, spec: await readSpec(rig) };
}

async function adopt(rig: Rig, ...args: string[]) {
  // To label a server that is not yet ours is what this command is for.
  rig.observer.allow('foreign');
  const result = await direct(rig, 'adopt', '-f', FILE, '--yes', '--json', ...args);
  expect(result.code, result.stderr).toBe(0);
  return result.json();
}

async function planned(rig: Rig, spec: { name: string }) {
  const { plan, problems } = await rig.converge(spec, { cluster: spec.name, dryRun: true });
  expect(problems).toEqual([]);
  return plan.map(({ id }) => id).sort();
}

/** Stores the spec, rolls a host, and gives its replacement. */
async function roll(rig: Rig, spec: { name: string }, node: string) {
  expect(await rig.converge(spec, { cluster: spec.name })).toMatchObject({ status: 'Ready', plan: [] });
  const { added } = await rig.run('roll-worker', { cluster: spec.name, node });
  expect(rig.cloud.servers.find(node)).toBeUndefined();
  expect(await rig.kube.get('Node', node)).toBeUndefined();
  return rig.cloud.servers.find(added)!;
}

const pools = (rig: Rig) =>
  Object.fromEntries(rig.servers().map(({ name, labels }) => [name, labels['fleetwright/pool']]));

test('a hetzner-k3s cluster is adopted under edited pools, plans nothing, and rolls', async ({ rig }) => {
  const db = { 'node-label': ['tier=db'], 'node-taint': ['dedicated=db:NoSchedule'] };
  await hetznerK3s(rig, [
    { pool: 'small', number: 1 },
    { pool: 'small', number: 2, image: 'debian-12' },
    { pool: 'db', number: 1, config: db },
  ]);
  const { spec, stderr } = await init(rig);
  expect(stderr).toContain('worker_node_pools');
  expect(spec).toMatchObject({
    name: 'prod',
    k3s: { version: rig.k3sVersion, server: JOIN_ADDRESS },
    hetzner: { network: 'sandbox', firewalls: ['prod'], sshKeys: ['prod'] },
    pools: { small: { count: 2 }, db: { count: 1, labels: { tier: 'db' }, taints: ['dedicated=db:NoSchedule'] } },
  });
  expect(spec.pools.db.k3sConfig).toEqual({ 'kubelet-arg': ['resolv-conf=/etc/k8s-resolv.conf'] });

  spec.pools = { general: { ...spec.pools.small, labels: { team: 'web' } }, storage: spec.pools.db };
  await rig.file(spec);
  await adopt(rig);
  expect(pools(rig)).toEqual({
    'prod-pool-small-worker1': 'general',
    'prod-pool-small-worker2': 'general',
    'prod-pool-db-worker1': 'storage',
  });
  expect(await planned(rig, spec)).toEqual([]);

  const edited = structuredClone(spec);
  edited.pools.storage.cloudInit.packages = ['htop'];
  expect(await planned(rig, edited)).toEqual(['replace:prod-pool-db-worker1']);

  const added = await roll(rig, spec, 'prod-pool-db-worker1');
  expect(added.labels).toMatchObject({ cluster: 'prod', role: 'worker' });
  expect(added.userData).toContain('nameserver 8.8.8.8');
  expect((await rig.kube.get('Node', added.name))!.spec!.taints).toMatchObject([{ key: 'dedicated' }]);
});

test('a kube-hetzner cluster on old and deleted snapshots is adopted, less its autoscaled server', async ({ rig }) => {
  const [deleted, old] = [microOsSnapshot(rig), microOsSnapshot(rig), microOsSnapshot(rig)];
  const [, , autoscaled] = await kubeHetzner(rig, [
    { name: 'prod-agent-small-abc', image: deleted.id },
    { name: 'prod-agent-small-xyz', image: old.id },
    { name: 'prod-burst-5f1c', image: old.id, labels: { 'hcloud/node-group': 'prod-burst' } },
  ]);
  rig.cloud.deleteImage(deleted.id);
  for (const name of ['prod-agent-small-abc', 'prod-agent-small-xyz']) {
    await rig.kube.patch('Node', name, { metadata: { labels: { kured: 'done' } } });
  }
  await rig.kube.apply(deployment({ name: 'system-upgrade-controller', replicas: 0 }));

  const { spec, stderr } = await init(rig);
  expect(stderr).toContain('terraform state rm');
  expect(spec.k3s).toEqual({ version: 'cluster', server: JOIN_ADDRESS });
  expect(spec.pools).toEqual({
    'agent-small': {
      count: 2,
      serverTypes: ['cx33'],
      locations: ['fsn1'],
      image: { selector: { 'microos-snapshot': 'yes' } },
      labels: { k3s_upgrade: 'true' },
      serverLabels: TERRAFORM_LABELS,
      subnet: '10.0.1.0/24',
      k3sConfig: { 'kubelet-arg': ['volume-plugin-dir=/var/lib/kubelet/volumeplugins'], selinux: true },
      cloudInit: { files: expect.any(Array), commands: expect.arrayContaining(['systemctl enable --now iscsid']) },
    },
  });

  await adopt(rig);
  expect(autoscaled.labels).toEqual({ 'hcloud/node-group': 'prod-burst' });
  expect(await planned(rig, spec)).toEqual([]);
  const moved = {
    ...spec,
    pools: { 'agent-small': { ...spec.pools['agent-small'], image: { name: 'ubuntu-24.04' } } },
  };
  expect(await planned(rig, moved)).toEqual(['replace:prod-agent-small-abc', 'replace:prod-agent-small-xyz']);

  const added = await roll(rig, spec, 'prod-agent-small-abc');
  expect(added.image.id).toBe(old.id);
  expect(added.privateNet[0].ip).toMatch(/^10\.0\.1\./);
});

test('a hand-built cluster without a cloud controller is adopted, mended and rolled', async ({ rig }) => {
  const [first, second] = await Promise.all([
    handBuilt(rig, 'web-1', { labels: { owner: 'ann' } }),
    handBuilt(rig, 'web-2'),
  ]);
  const { spec } = await init(rig);
  expect(spec).toMatchObject({ name: 'sandbox', k3s: { cloudProvider: 'none' }, pools: { web: { count: 2 } } });

  // Cut short between the server and its Node.
  rig.observer.allow('foreign');
  const fault = rig.proxy.inject({ api: 'kube', method: 'PATCH', effect: 503 });
  const broken = await direct(rig, 'adopt', '-f', FILE, '--yes');
  expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining('0 of 2 are done') });
  fault.lift();
  expect((await adopt(rig)).hosts).toMatchObject([{ action: 'mend' }, { action: 'adopt' }]);
  expect(first.labels).toMatchObject({ owner: 'ann', 'fleetwright/state': 'member' });
  expect(await planned(rig, spec)).toEqual([]);

  const writes = rig.proxy.writes().length;
  expect((await adopt(rig)).done).toEqual([]);
  expect(rig.proxy.writes()).toHaveLength(writes);

  const added = await roll(rig, spec, 'web-1');
  const labels = [second.labels, added.labels];
  [second.labels, added.labels] = [{}, {}];
  expect((await rig.failure('converge-cluster', {})).message).toContain('NotOwned');
  await adopt(rig);
  expect(second.labels).toEqual(labels[0]);
  expect(labels[1]).toMatchObject(added.labels);

  // The stored count is two. A converge must not remove a third host that is adopted later.
  await handBuilt(rig, 'spare');
  await adopt(rig, '--host', 'spare', '--pool', 'web');
  expect(await rig.converge()).toMatchObject({ status: 'Ready', plan: [], pools: { web: { desired: 3, ready: 3 } } });
  expect((await direct(rig, 'init', '--json')).json().spec).toEqual({
    ...spec,
    pools: { web: { ...spec.pools.web, count: 3 } },
  });
});

test('adopt changes nothing unconfirmed, in a dry run, or when a named host is not for it to take', async ({ rig }) => {
  await Promise.all([
    handBuilt(rig, 'web-1'),
    handBuilt(rig, 'scaled', { labels: { 'hcloud/node-group': 'burst' } }),
    handBuilt(rig, 'theirs', { labels: { 'fleetwright/cluster': 'other' } }),
  ]);
  await rig.file(rig.spec());
  const attempts = [
    [[], 1, 'Add --yes'],
    [['--dry-run'], 0, /web-1 +workers +cx33 +fsn1 +adopt/],
    [['--yes', '--host', 'web-1', CONTROL_PLANE_HOST], 1, 'control-plane host'],
    [['--yes', '--host', 'scaled', '--pool', 'workers'], 1, 'autoscaler'],
    [['--yes', '--host', 'theirs', '--pool', 'workers'], 1, 'another cluster'],
  ] as const;
  for (const [args, code, words] of attempts) {
    const result = await direct(rig, 'adopt', '-f', FILE, ...args);
    expect(result.stdout + result.stderr).toMatch(words);
    expect(result.code).toBe(code);
  }
  expect(rig.proxy.writes()).toEqual([]);
});

test('init writes limits, and adopt does not raise the stored counts past them', async ({ rig }) => {
  await handBuilt(rig, 'web-1');
  const { spec } = await init(rig);
  expect(spec.limits).toEqual({ hosts: 6, monthlyCost: 50, change: 2 });
  await adopt(rig);
  await rig.converge({ ...spec, limits: { hosts: 2 } });

  await Promise.all([handBuilt(rig, 'web-2'), handBuilt(rig, 'web-3')]);
  const writes = rig.proxy.writes().length;
  const refused = await direct(rig, 'adopt', '-f', FILE, '--yes');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/LimitExceeded.+limits\.hosts is 2/) });
  expect(rig.proxy.writes()).toHaveLength(writes);

  // The limit is lowered after the plan, as while the operator reads it.
  const lower = () => rig.converge({ ...spec, limits: { hosts: 1 } });
  const path = `/servers/${rig.cloud.servers.find('web-2')!.id}`;
  rig.proxy.inject({ api: 'hetzner', method: 'GET', path, nth: 1, effect: { before: lower } });
  const late = await direct(rig, 'adopt', '-f', FILE, '--yes', '--host', 'web-2');
  expect(late).toMatchObject({ code: 1, stderr: expect.stringMatching(/limits\.hosts is 1.+0 of 1 are done/) });
  expect(pools(rig)).toEqual({ 'web-1': 'web' });
});

test('init writes the Longhorn recipe, and never over a file', async ({ rig }) => {
  await handBuilt(rig, 'web-1');
  await rig.kube.apply(daemonSet({ name: 'longhorn-manager' }));
  const { spec } = await init(rig);
  expect(spec.pools.web.cloudInit.packages).toContain('open-iscsi');
  expect(spec.pools.web.hooks.preDrain[0].command).toContain('--namespace=default');
  expect(await direct(rig, 'validate', '-f', FILE)).toMatchObject({ code: 0 });

  await rig.file('mine');
  expect(await direct(rig, 'init', '-o', FILE)).toMatchObject({ code: 1, stderr: expect.stringContaining('exists') });
  expect(await readFile(join(rig.dir, FILE), 'utf8')).toBe('mine');
});

test("hetzner-k3s's masters are adopted beside a stored spec without them, whose converge leaves them alone", async ({
  rig,
}) => {
  await hetznerK3s(rig, [{ pool: 'small', number: 1 }]);
  const refused = await direct(rig, 'init', '--control-plane');
  expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('SQLite') });

  const flags = '--disable-cloud-controller --disable servicelb --disable traefik --cluster-cidr 10.244.0.0/16';
  const names = '--tls-san 10.0.0.2 --tls-san 10.0.0.3 --tls-san 10.0.0.4 --tls-san api.test';
  const masters = await threeServers(rig, { cluster: 'prod', role: 'master' }, (ip) =>
    `${flags} ${names} --advertise-address ${ip} --node-ip ${ip} --flannel-iface enp7s0`.split(' '),
  );
  const { spec: before } = await init(rig);
  await adopt(rig);
  await rig.converge(before, { cluster: 'prod' });
  const record = await rig.record();

  const { spec } = (await direct(rig, 'init', '--control-plane', '--json')).json();
  expect(spec.k3s).toEqual({ version: rig.k3sVersion });
  expect(spec.controlPlane.k3sConfig).toEqual({
    'disable-cloud-controller': true,
    disable: ['servicelb', 'traefik'],
    'cluster-cidr': '10.244.0.0/16',
    'tls-san': ['api.test'],
  });

  const writes = rig.proxy.writes().length;
  await rig.file({ ...spec, controlPlane: { ...spec.controlPlane, k3sConfig: {} } });
  const mismatched = await direct(rig, 'adopt', '-f', FILE, '--control-plane', '--yes');
  expect(mismatched).toMatchObject({ code: 1, stderr: expect.stringContaining('cluster-cidr is 10.244.0.0/16 there') });
  await rig.file(spec);
  expect((await adopt(rig, '--control-plane', '--dry-run')).hosts).toHaveLength(4);
  expect(rig.proxy.writes()).toHaveLength(writes);

  expect((await adopt(rig, '--control-plane')).done).toHaveLength(3);
  for (const { labels } of masters)
    expect(labels).toMatchObject({
      role: 'master',
      'fleetwright/pool': 'control-plane',
      'fleetwright/role': 'control-plane',
    });
  expect((await adopt(rig, '--control-plane')).done).toEqual([]);
  expect(await rig.record()).toEqual(record);
  for (const given of [undefined, before]) {
    const report = await rig.converge(given, { cluster: 'prod' });
    expect([report.status, report.plan, Object.keys(report.pools)]).toEqual(['Ready', [], ['small']]);
  }
});

test("kube-hetzner's servers join through their load balancer, and keep their S3 keys out of the spec", async ({
  rig,
}) => {
  const labels = { ...TERRAFORM_LABELS, role: 'control_plane_node' };
  await threeServers(rig, labels, (ip) =>
    `--selinux true --node-ip ${ip} --etcd-s3 true --etcd-s3-secret-key ******** --tls-san 10.0.0.200`.split(' '),
  );
  const { loadBalancers, networks } = rig.cloud;
  const balancer = loadBalancers.create({ name: 'prod-api', services: [{ listenPort: 6443, destinationPort: 6443 }] });
  loadBalancers.attach(balancer, networks.require('sandbox'), { ip: '10.0.0.200' });
  loadBalancers.addTarget(balancer, { type: 'label_selector', selector: `role=${labels.role}`, usePrivateIp: true });

  const { spec, stderr } = await init(rig, '--control-plane');
  expect(stderr).toMatch(/etcd-s3-config-secret[^]+terraform apply[^]+--control-plane/);
  expect(spec.k3s.server).toBe('https://10.0.0.200:6443');
  expect(spec.controlPlane).toMatchObject({ count: 3, loadBalancer: 'prod-api', serverLabels: labels });
  expect(spec.controlPlane.k3sConfig).toEqual({ selinux: true, 'etcd-s3': true, 'tls-san': ['10.0.0.200'] });
  const { stdout } = await direct(rig, 'validate', '-f', FILE);
  expect(stdout).toContain('3 control-plane hosts, and 0 workers in 1 pool');
});
