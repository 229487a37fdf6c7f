// Makes a large cluster in little time.
import { randomUUID } from 'node:crypto';
import { isReady } from '../dist/sandbox/index.js';
import { until } from './world.mjs';

/** Copies of a host that fleetwright made, which is quicker than having it make a thousand. */
export async function growTo(world, count) {
  const [model] = world.servers();
  const { labels, annotations } = (await world.kube.get('Node', model.name)).metadata;
  const ours = (entries) =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => key.startsWith('fleetwright/')));
  // As long as the model's, which `fillWithPods` relies on.
  const nameOf = (index) => `${index}`.padStart(model.name.length, 'copy-'.padEnd(model.name.length, '0'));
  const copy = async (name) => {
    const server = world.hetzner.cloud.addServer({
      name,
      serverType: 'cx33',
      location: 'fsn1',
      image: 'ubuntu-24.04',
      network: 'sandbox',
      labels: model.labels,
    });
    await world.machines.adopt(server, { labels: ours(labels) });
    await world.kube.patch('Node', name, { metadata: { annotations: ours(annotations) } });
  };
  for (let have = world.servers().length; have < count; have = world.servers().length) {
    await Promise.all(Array.from({ length: Math.min(20, count - have) }, (_, index) => copy(nameOf(have + index))));
  }
  await until(async () => (await world.kube.list('Node')).every(isReady), 1000);
  await world.converge(world.spec({ count }));
}

const PODS_A_NAMESPACE = 300;
const MODEL = { namespace: 'team-00', name: 'model-00000' };

const container = (name, variables) => ({
  name,
  image: `registry.example.com/shop/${name}:2.14.3`,
  args: ['--config=/etc/app/config.yaml', '--log-format=json'],
  env: Array.from({ length: variables }, (_, index) => ({ name: `APP_SETTING_${index}`, value: `value-${index}` })),
  ports: [{ name, containerPort: 8000 + variables }],
  resources: { requests: { cpu: '25m', memory: '64Mi' }, limits: { memory: '256Mi' } },
  readinessProbe: { httpGet: { path: '/readyz', port: name } },
  livenessProbe: { httpGet: { path: '/healthz', port: name } },
  securityContext: { runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  volumeMounts: [{ name: 'config', mountPath: '/etc/app', readOnly: true }],
});

/** An application with a proxy beside it, as a Helm chart would make it. */
export const podTemplate = (app) => ({
  metadata: {
    labels: { app, 'app.kubernetes.io/part-of': 'shop', 'app.kubernetes.io/version': '2.14.3' },
    annotations: { 'checksum/config': '5f'.repeat(32), 'prometheus.io/scrape': 'true' },
  },
  spec: {
    containers: [container('app', 12), container('proxy', 4)],
    volumes: [{ name: 'config', configMap: { name: 'config' } }],
  },
});

/** The sandbox runs no controller for this kind, so it owns the copies and neither adds to them nor deletes them. */
async function ownerIn({ kube }, namespace) {
  await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const { metadata } = await kube.api.create(`/api/v1/namespaces/${namespace}/replicationcontrollers`, {
    metadata: { name: 'copies' },
    spec: { replicas: PODS_A_NAMESPACE, template: podTemplate('copy') },
  });
  return { apiVersion: 'v1', kind: 'ReplicationController', name: 'copies', uid: metadata.uid, controller: true };
}

async function etcd({ controlPlane }, call, body) {
  const reply = await fetch(`${controlPlane.etcdUrl}/v3/kv/${call}`, { method: 'POST', body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`etcd refused a ${call}: ${await reply.text()}`);
  return reply.json();
}

const keyOf = ({ namespace, name }) => btoa(`/registry/pods/${namespace}/${name}`);

/** A pod that was scheduled and started, with its bytes in etcd. It is deleted again. */
async function modelPod(world) {
  const { kube } = world;
  const { metadata, spec } = podTemplate('copy');
  const owner = await ownerIn(world, MODEL.namespace);
  await until(() => kube.get('ServiceAccount', `${MODEL.namespace}/default`));
  await kube.api.create(`/api/v1/namespaces/${MODEL.namespace}/pods`, {
    metadata: { ...metadata, ...MODEL, ownerReferences: [owner] },
    spec,
  });
  const key = `${MODEL.namespace}/${MODEL.name}`;
  await until(async () => isReady(await kube.get('Pod', key)));
  const [pod, { kvs }] = [await kube.get('Pod', key), await etcd(world, 'range', { key: keyOf(MODEL) })];
  await kube.delete('Pod', key, { gracePeriodSeconds: 0 });
  return { pod, owner, stored: atob(kvs[0].value) };
}

/**
 * Gives each of the hosts running pods, and says how many KiB one has as JSON. They are copies of one pod, put straight
 * into etcd, as the API server would take minutes. Each name in a copy keeps its length, so the protobuf stays valid.
 */
export async function fillWithPods(world, hosts, each) {
  const { pod, owner, stored } = await modelPod(world);
  for (let first = 0; first < hosts.length * each; first += PODS_A_NAMESPACE) {
    // The first are neighbours of the pods that the scenario itself deploys.
    const namespace = first === 0 ? 'default' : `team-${`${first / PODS_A_NAMESPACE}`.padStart(2, '0')}`;
    const { uid } = await ownerIn(world, namespace);
    const puts = Array.from({ length: Math.min(PODS_A_NAMESPACE, hosts.length * each - first) }, (_, index) => {
      const name = `copy--${`${first + index}`.padStart(5, '0')}`;
      const copy = stored
        .replaceAll(MODEL.namespace, namespace)
        .replaceAll(MODEL.name, name)
        .replaceAll(pod.metadata.uid, randomUUID())
        .replaceAll(owner.uid, uid)
        .replaceAll(pod.spec.nodeName, hosts[(first + index) % hosts.length]);
      return { requestPut: { key: keyOf({ namespace, name }), value: btoa(copy) } };
    });
    // etcd takes 128 operations in a transaction.
    while (puts.length > 0) await etcd(world, 'txn', { success: puts.splice(0, 100) });
    await until(() => world.machines.world.pods.all().length >= first);
  }
  return JSON.stringify(pod).length / 1024;
}
