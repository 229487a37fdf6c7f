// How the time, the memory and the payloads grow with the cluster.
import { isReady } from '../dist/sandbox/index.js';
import { fillWithPods, growTo, podTemplate } from './large-cluster.mjs';
import { inWorld, until } from './world.mjs';

const PODS_A_HOST = 30;

function largestPayloadKiB(value) {
  if (value instanceof Uint8Array) return value.length / 1024;
  return typeof value === 'object' && value ? Math.max(0, ...Object.values(value).map(largestPayloadKiB)) : 0;
}

export const idle = () =>
  inWorld({}, async (world) => {
    await world.converge(world.spec({ count: 1 }));
    const figures = {};
    for (const count of [100, 1000]) {
      await growTo(world, count);
      const { seconds, requests, history } = await world.converge();
      const { history: planned } = await world.run('converge-cluster', { dryRun: true });
      Object.assign(figures, {
        [`${count}: s`]: seconds,
        [`${count}: requests`]: requests.length,
        [`${count}: writes`]: requests.filter(({ method }) => method !== 'GET').length,
        [`${count}: events`]: history.events.length,
        [`${count}: largest payload KiB`]: largestPayloadKiB([history, planned]),
        [`${count}: peak worker MiB`]: await world.peakWorkerMiB(),
      });
    }
    return figures;
  });

/** Ten Deployments of three pods, each under `maxUnavailable: 1`, so the drain takes three rounds of evictions. */
async function deployOnOnlyHost({ kube }) {
  for (let index = 0; index < PODS_A_HOST / 3; index++) {
    const metadata = { name: `web-${index}` };
    const [selector, template] = [{ matchLabels: { app: metadata.name } }, podTemplate(metadata.name)];
    await kube.apply(
      { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: 3, selector, template } },
      { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { maxUnavailable: 1, selector } },
    );
  }
  await until(async () => (await kube.list('Pod')).filter(isReady).length === PODS_A_HOST);
}

/** Gives the size of a pod. The first host has the pods of real Deployments. */
export async function populate(world, count) {
  await world.converge(world.spec({ count: 1 }));
  await deployOnOnlyHost(world);
  await growTo(world, count);
  const [, ...copies] = world.servers().map(({ name }) => name);
  const podKiB = await fillWithPods(world, copies, PODS_A_HOST);
  await until(() => world.machines.world.pods.all().length === count * PODS_A_HOST);
  return podKiB;
}

/** Both plans read every pod: an idle one would not. */
const runsOn = (world, count) => ({
  'plan of a rollout': ['converge-cluster', { dryRun: true, spec: world.spec({ count, serverTypes: 'cpx32' }) }],
  'plan of a tenth fewer': ['converge-cluster', { dryRun: true, spec: world.spec({ count: count * 0.9 }) }],
  'idle converge': ['converge-cluster', {}],
  roll: ['roll-worker', { node: world.servers()[0].name }],
});

/** Kubelets beat seldom, as a thousand of them would take the cores that the runs are timed on. */
export const QUIET = { timing: { heartbeatMs: 600_000, leaseSeconds: 3600 }, nodeGraceSeconds: 3600 };

const runsAt = (count) =>
  inWorld(QUIET, async (world) => {
    const figures = { 'KiB a pod': await populate(world, count) };
    const histories = [];
    for (const [name, [type, input]] of Object.entries(runsOn(world, count))) {
      const before = await world.workerCpuSeconds();
      const { seconds, history } = await world.run(type, input);
      histories.push(history);
      figures[`${name}: s`] = seconds;
      figures[`${name}: worker CPU s`] = (await world.workerCpuSeconds()) - before;
    }
    return {
      ...figures,
      'largest payload KiB': largestPayloadKiB(histories),
      'peak worker MiB': await world.peakWorkerMiB(),
    };
  });

export async function scale() {
  const [small, large] = [await runsAt(100), await runsAt(1000)];
  const named = (count, figures) => Object.entries(figures).map(([name, value]) => [`${count}: ${name}`, value]);
  const ratios = Object.keys(small)
    .filter((name) => name.endsWith(': s'))
    .map((name) => [name.replace(/s$/, 'times as long'), large[name] / small[name]]);
  return Object.fromEntries([...named(100, small), ...named(1000, large), ...ratios]);
}
