// Each test costs a cluster, so each goes through several things in turn.
import { createPrivateKey } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createAuthority, issue } from '../../sandbox/empty/certificates.ts';
import { isReady, startSandbox } from '../../sandbox/index.ts';
import { type EmptyProjectRig, test } from '../harness/empty-project.ts';
import { type Call, hcloudSecret, helmChart, layOut } from '../harness/hand-made-cluster.ts';
import { expect, pod } from '../harness/index.ts';

const CLOUD_CONTROLLER = 'hcloud-cloud-controller-manager';
const KUBE_SYSTEM = '/api/v1/namespaces/kube-system';

function untilProblem(rig: EmptyProjectRig, name: string, problem: string) {
  return rig.until(() => rig.machines.get(name)?.problem?.includes(problem), { what: `${name}: ${problem}` });
}

function untilNode(rig: EmptyProjectRig, cluster: string, name: string) {
  return rig.until(() => rig.cluster(cluster).kube.get('Node', name), { what: `the Node ${name}`, timeoutMs: 120_000 });
}

function callHetzner({ env }: EmptyProjectRig, method: string, path: string) {
  return fetch(env.HCLOUD_ENDPOINT + path, { method, headers: { authorization: `Bearer ${env.HCLOUD_TOKEN}` } });
}

test('the first server makes a cluster with its authorities, which outlives it', async ({ rig }) => {
  const { cloud, until } = rig;
  expect([rig.project(), rig.clusters()]).toEqual([{}, []]);
  const made = await layOut(cloud, 'one', 'v1.33.7+k3s3');
  const agent = made.addAgent('agent');
  await untilProblem(rig, agent.name, 'no k3s server answers');

  made.authorities[1].content = createPrivateKey(made.serverCa.key).export({ type: 'pkcs8', format: 'pem' }).toString();
  const first = made.addFirst();
  await untilNode(rig, 'one', agent.name);
  const { etcd, serverToken } = rig.cluster('one');
  const ask = (path: string, call?: Call) => made.ask(first.publicIpv4, path, call);
  expect(serverToken).toBe(made.token);
  expect((await ask('/version')).body.gitVersion).toBe('v1.33.7+k3s3');
  expect((await ask(`${KUBE_SYSTEM}/configmaps/kube-root-ca.crt`)).body.data).toEqual({ 'ca.crt': made.serverCa.cert });

  // Who the client is follows from its certificate alone.
  const review = { method: 'POST', body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' } };
  expect((await ask('/apis/authentication.k8s.io/v1/selfsubjectreviews', review)).body.status).toMatchObject({
    userInfo: { username: 'operator', groups: ['ops', 'system:masters', 'system:authenticated'] },
  });
  const other = await createAuthority('client-ca');
  const stranger = await issue(other, { usage: 'client', user: 'operator', groups: ['system:masters'] });
  const guest = await issue(made.clientCa, { usage: 'client', user: 'guest', groups: [] });
  const claims = {
    cert: undefined,
    key: undefined,
    headers: { 'x-remote-user': 'a', 'x-remote-group': 'system:masters' },
  };
  const statuses = await Promise.all(
    [stranger, claims, guest].map(async (call) => (await ask(KUBE_SYSTEM, call)).status),
  );
  expect(statuses).toEqual([401, 401, 403]);
  await expect(ask('/version', { ca: other.cert })).rejects.toThrow(/certificate/);
  await expect(ask('/version', { servername: '' })).rejects.toMatchObject({ code: 'ERR_TLS_CERT_ALTNAME_INVALID' });

  // The proxy sees and breaks what reaches a listener.
  rig.proxy.inject({ api: 'kube', path: KUBE_SYSTEM, nth: 1, effect: 'lose-reply' });
  await expect(ask(KUBE_SYSTEM)).rejects.toMatchObject({ code: 'ECONNRESET' });
  expect(rig.proxy.log.at(-1)).toMatchObject({ server: { name: first.name }, reply: { status: 200 } });

  // The firewall guards the server, and nothing guards a public load balancer.
  made.firewall.rules[0].sourceIps = ['192.0.2.0/24'];
  await expect(ask('/version', { timeoutMs: 500 })).rejects.toMatchObject({ name: 'AbortError' });
  const throughBalancer = () => made.ask(made.balancer.publicIpv4, KUBE_SYSTEM);
  await expect(throughBalancer()).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  cloud.loadBalancers.setPublicInterface(made.balancer, true);
  const { body: namespace } = await until(throughBalancer);
  expect(namespace.kind).toBe('Namespace');

  made.addAgent('wrong-ca', { token: `K10${'0'.repeat(64)}::node:password` });
  await untilProblem(rig, 'one-wrong-ca', 'CA hash');
  const second = made.addServer('second');
  await until(async () => (await etcd.voters()).length === 2 && rig.cluster('one').kube.get('Node', second.name));
  await until(async () => {
    await rig.cluster('one').kube.delete('Node', first.name);
    return (await etcd.voters()).length === 1;
  });
  cloud.removeServer(first.id);
  await until(async () => (await throughBalancer()).status === 200);
  expect((await throughBalancer()).body).toEqual(namespace);
  expect(rig.clusterInits.map(({ name }) => name)).toEqual([first.name]);
});

test("Hetzner's controllers work once their charts are installed", async ({ rig }) => {
  const { cloud, until } = rig;
  const made = await layOut(cloud, 'one');
  const [first, agent] = [made.addFirst(), made.addAgent('agent')];
  await untilNode(rig, 'one', agent.name);
  const { kube, deploy } = rig.cluster('one');
  const jobOf = (chart: string) => kube.get('Job', `kube-system/helm-install-${chart}`);
  const providerOf = async (name: string) => (await kube.get('Node', name))?.spec?.providerID;
  const values = { networking: { enabled: true } };

  await kube.apply(helmChart(CLOUD_CONTROLLER, values), hcloudSecret({ token: rig.env.HCLOUD_TOKEN }));
  await until(async () => (await kube.list('Pod'))[0]?.status?.conditions?.[0].reason === 'Unschedulable');
  await kube.apply(helmChart(CLOUD_CONTROLLER, values, { bootstrap: true }));
  const controller = await until(async () =>
    (await kube.list('Pod')).find(
      ({ metadata, status }) => metadata.name.startsWith(CLOUD_CONTROLLER) && status?.phase === 'Running',
    ),
  );
  expect([isReady(controller), await providerOf(first.name)]).toEqual([false, undefined]);
  await kube.apply(hcloudSecret({ token: rig.env.HCLOUD_TOKEN, network: 'one' }));
  expect(await until(() => providerOf(agent.name))).toBe(`hcloud://${agent.id}`);

  const csi = helmChart('hcloud-csi', { controller: { volumeExtraLabels: { cluster: 'one' } } });
  await kube.apply(csi, helmChart('missing'), helmChart('other'));
  await until(async () => (await jobOf('missing'))?.status?.failed && (await jobOf('other'))?.status?.succeeded);
  expect((await kube.get('HelmChart', 'kube-system/other'))?.status).toMatchObject({ jobName: 'helm-install-other' });
  await until(async () => (await jobOf('hcloud-csi'))?.status?.succeeded);

  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const service = (name: string) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, annotations: { 'load-balancer.hetzner.cloud/name': name } },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  });
  await deploy(
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec },
    pod({ name: 'db', claims: ['data'] }),
    service('web'),
    service('kept'),
  );
  const name = `pvc-${(await kube.get('PersistentVolumeClaim', 'data'))?.metadata.uid}`;
  const labels = {
    'managed-by': 'csi-driver',
    'pv-name': name,
    'pvc-name': 'data',
    'pvc-namespace': 'default',
    cluster: 'one',
  };
  expect(cloud.volumes.all()).toMatchObject([{ name, labels, size: 10, server: agent.id }]);
  expect(rig.project().loadBalancers).toEqual(['kept', 'one', 'web']);

  const kept = cloud.loadBalancers.require('kept');
  kept.protection.delete = true;
  for (const [kind, key] of [
    ['Service', 'kept'],
    ['Service', 'web'],
    ['Pod', 'db'],
    ['PersistentVolumeClaim', 'data'],
  ])
    await kube.delete(kind, key);
  await until(async () => (await kube.list('PersistentVolume')).length === 0);
  expect([cloud.volumes.size, rig.project().loadBalancers]).toEqual([0, ['kept', 'one']]);

  await kube.delete('HelmChart', 'kube-system/hcloud-csi');
  await until(async () => (await kube.list('CSIDriver')).length === 0);
  cloud.removeServer(agent.id);
  await until(async () => !(await kube.get('Node', agent.name)));

  // What the cluster's controllers made is foreign, and its last member is needed, until it is being destroyed.
  kept.protection.delete = false;
  rig.proxy.inject({ method: 'DELETE', times: 2, effect: 503 });
  const deleteBoth = async () => {
    for (const path of [`/load_balancers/${kept.id}`, `/servers/${first.id}`]) await callHetzner(rig, 'DELETE', path);
    return rig.observer.take().map(({ of }) => of);
  };
  expect(await deleteBoth()).toEqual(['foreign', 'quorum']);
  rig.observer.expectDestruction('one');
  expect(await deleteBoth()).toEqual([]);
});

test('two clusters with the same private addresses stay apart, and each ends with its last server', async ({ rig }) => {
  const { cloud, until } = rig;
  const [one, two] = [await layOut(cloud, 'one'), await layOut(cloud, 'two')];
  const [certificate, key] = one.authorities;
  const broken = one.addFirst([certificate, { ...key, content: one.clientCa.key }]);
  await untilProblem(rig, broken.name, 'its key does not match');
  cloud.removeServer(broken.id);

  // The second has to make its own authorities.
  const [first] = [one.addFirst(), two.addFirst([])];
  for (const made of [one, two]) made.addAgent('agent', { token: 'password' });
  for (const name of ['one', 'two']) {
    await untilNode(rig, name, `${name}-agent`);
    const nodes = await until(async () => {
      const listed = await rig.cluster(name).kube.list('Node');
      return listed.length > 1 && listed;
    });
    expect(nodes.map(({ metadata }) => metadata.name)).toEqual([`${name}-agent`, `${name}-first`]);
  }
  expect(rig.cluster('two').serverCa).not.toBe(two.serverCa.cert);

  const { url } = rig.cluster('one').controlPlane.etcd;
  cloud.removeServer(first.id);
  expect(rig.clusters().map(({ name }) => name)).toEqual(['two']);
  await until(() =>
    fetch(url).then(
      () => false,
      ({ cause }) => cause.code === 'ECONNREFUSED',
    ),
  );

  // Nobody destroyed it, so a second cluster-init is wrong. Its server is gone before its programs are up.
  const again = one.addFirst();
  await until(() => rig.clusterInits.length === 3);
  cloud.removeServer(again.id);
  expect(rig.observer.take()).toMatchObject([{ of: 'quorum' }]);
});

test('an empty sandbox has a data folder, a kubeconfig without a cluster, and addresses of its own', async ({
  rig,
}) => {
  const dir = join(rig.dir, 'box');
  const { env, hetzner, clusters, k3sVersion, stop } = await startSandbox({
    empty: true,
    dir,
    temporal: { ui: false },
  });
  try {
    expect([clusters.running(), hetzner.cloud.networks.size, await readdir(env.FLEETWRIGHT_DATA_DIR)]).toEqual([
      [],
      0,
      [],
    ]);
    expect(await readFile(env.KUBECONFIG, 'utf8')).toContain('clusters: []');
    expect(await (await fetch(env.FLEETWRIGHT_ADDRESS_URL)).text()).toBe('127.0.0.1\n');
    expect(k3sVersion).toMatch(/^v1\.34\.\d+\+k3s1$/);
    expect(hetzner.cloud.publicAddresses.ipv4Prefix).not.toBe(rig.cloud.publicAddresses.ipv4Prefix);
  } finally {
    await stop();
  }
});
