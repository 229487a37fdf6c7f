// The autoscaler: how soon it buys, how well it packs, how its decision grows, and what it costs while idle.
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultPayloadConverter } from '@temporalio/common';
import { CLUSTER, isReady } from '../dist/sandbox/index.js';
import { fillWithPods, growTo } from './large-cluster.mjs';
import { QUIET } from './scale.mjs';
import { inWorld, until } from './world.mjs';

const autoscaler = (world) => world.handle(`autoscale-cluster-${CLUSTER}`);
const isWatching = async (world) => {
  const { phase, autoscaler: status } = await autoscaler(world).query('status');
  return phase === 'watching' && status.decisions.length > 0;
};
const creates = ({ hetzner }) =>
  hetzner.requests.filter(({ method, path }) => method === 'POST' && path.endsWith('/servers'));
const isUnschedulable = ({ status }) => status?.conditions?.some(({ reason }) => reason === 'Unschedulable');

function createPod({ kube }, name, millicores, mebibytes) {
  const resources = { requests: { cpu: `${millicores}m`, memory: `${mebibytes}Mi` } };
  const spec = { containers: [{ name: 'main', image: 'simulated', resources }] };
  return kube.api.create('/api/v1/namespaces/default/pods', { metadata: { name }, spec });
}

/** From before the pod is created, so the scheduler's own time is counted too. */
export const firstCreate = () =>
  inWorld({}, async (world) => {
    await world.converge(world.spec({ autoscale: { min: 1, max: 9 } }));
    await createPod(world, 'resident', 3000, 64);
    const seconds = [];
    for (let index = 0; index < 5; index++) {
      await until(async () => world.servers().length === index + 1 && (await isWatching(world)));
      await sleep(3000);
      const [before, began] = [creates(world).length, performance.now()];
      await createPod(world, `pending-${index}`, 3000, 64);
      await until(() => creates(world).length > before, 10);
      seconds.push((performance.now() - began) / 1000);
      await until(async () => (await world.kube.list('Pod')).every(isReady));
    }
    return { 'median s': seconds.toSorted()[2], 'longest s': Math.max(...seconds) };
  });

const TYPES = ['cx23', 'cx33', 'cx43', 'cx53', 'cpx32', 'ccx23'];
const IPV4_MONTHLY = 0.5;

/** A linear congruential generator, so that each run has the same pods. */
function picker(seed) {
  return (items) => items[Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * items.length)];
}

/** The pods are all pending before the autoscaler starts. The pool's one host is full, and proves the template. */
export const wave = () =>
  inWorld({ bootSeconds: 30 }, async (world) => {
    const pool = { count: 1, serverTypes: TYPES, locations: ['fsn1', 'nbg1'] };
    await world.converge(world.spec(pool));
    await createPod(world, 'resident', 2000, 64);
    const pick = picker(Number(process.env.BENCH_SEED ?? 18));
    const sizes = Array.from({ length: 500 }, () => [
      pick([100, 250, 500, 1000, 2000]),
      pick([128, 256, 512, 1024, 2048, 4096]),
    ]);
    for (const [index, size] of sizes.entries()) await createPod(world, `pod-${index}`, ...size);
    await until(async () => (await world.kube.list('Pod')).filter(isUnschedulable).length === sizes.length, 1000);

    const [before, began] = [creates(world).length, performance.now()];
    await world.converge(world.spec({ ...pool, autoscale: { min: 1, max: 100 } }, { stable: '30s' }));
    await until(async () => (await world.kube.list('Node')).length > 2, 500);
    const inFirstWave = creates(world).length;
    await until(async () => (await world.kube.list('Pod')).every(isReady), 2000);

    const priceOf = ({ offers }) => offers[0].monthlyPrice + IPV4_MONTHLY;
    const bestPrice = (amountOf) =>
      Math.min(
        ...TYPES.map((name) => world.hetzner.cloud.serverTypes.require(name)).map(
          (type) => priceOf(type) / amountOf(type),
        ),
      );
    const total = (at) => sizes.reduce((sum, size) => sum + size[at], 0);
    const bound = Math.max(
      total(0) * bestPrice(({ cores }) => cores * 1000),
      total(1) * bestPrice(({ memory }) => memory * 1024),
    );
    const cost = world
      .servers()
      .slice(1)
      .reduce((sum, { serverType }) => sum + priceOf(serverType), 0);
    return {
      'all running after s': (performance.now() - began) / 1000,
      'hosts in the first wave': inFirstWave - before,
      'hosts after it': creates(world).length - inFirstWave,
      'times the lower bound': cost / bound,
    };
  });

/** Each host has ten small pods, so each is a candidate for removal. A twentieth as many pods again are pending. */
const decisionAt = (count) =>
  inWorld(QUIET, async (world) => {
    await world.converge(world.spec({ count: 1 }));
    await growTo(world, count);
    await fillWithPods(
      world,
      world.servers().map(({ name }) => name),
      10,
    );
    for (let index = 0; index < count / 2; index++) await createPod(world, `pending-${index}`, 3600 + index, 64);
    await until(() => world.machines.world.pods.all().filter(isUnschedulable).length === count / 2, 1000);

    await world.converge(world.spec({ count, serverTypes: ['cx33', 'cx53'], autoscale: { max: 2000, idle: '1h' } }));
    const decisions = async () =>
      (await autoscaler(world).fetchHistory()).events
        .flatMap((event) => event.activityTaskCompletedEventAttributes?.result?.payloads ?? [])
        .flatMap((payload) => defaultPayloadConverter.fromPayload(payload)?.value?.decidedInMs ?? []);
    await until(async () => (await decisions()).length >= 3, 1000);
    return { 'decision s': Math.max(...(await decisions())) / 1000, 'peak worker MiB': await world.peakWorkerMiB() };
  });

export async function decision() {
  const [small, large] = [await decisionAt(100), await decisionAt(1000)];
  return {
    '100: longest decision s': small['decision s'],
    '1000: longest decision s': large['decision s'],
    '1000: peak worker MiB': large['peak worker MiB'],
  };
}

/** With a host that is needed, one that min keeps, and a pod that nothing would help. */
export const idleHour = () =>
  inWorld({}, async (world) => {
    await createPod(world, 'huge', 64_000, 64);
    await world.converge(world.spec({ autoscale: { min: 2, max: 9 } }));
    await createPod(world, 'resident', 3000, 64);
    await sleep(120_000);
    const counts = async () => [world.hetzner.requests.length, (await autoscaler(world).describe()).historyLength];
    const before = await counts();
    await sleep(3_600_000);
    const after = await counts();
    return { 'Hetzner requests': after[0] - before[0], 'new events': after[1] - before[1] };
  });
