// Each scenario gives named figures. docs/performance.md has the method and the results.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { isReady, JOIN_ADDRESS } from '../dist/sandbox/index.js';
import { commandLine } from './command-line.mjs';
import { controlPlane } from './control-plane.mjs';
import { create } from './create.mjs';
import { inWorld, scheduledAt, timed, until } from './world.mjs';

const [BOOT, STABLE] = [30, 30];

/** The pods start on the first host, and the second is empty. */
async function crowdedHost(world, startSeconds) {
  await world.converge(world.spec({ count: 1 }));
  await world.deploy(8, startSeconds);
  await world.converge(world.spec({ count: 2 }));
  return world.servers()[0].name;
}

const drain = (startSeconds) => async () => {
  const ours = await inWorld({}, async (world) => {
    const { history } = await world.run('delete-host', { node: await crowdedHost(world, startSeconds) });
    return (scheduledAt(history, 'shutDown') - scheduledAt(history, 'cordon')) / 1000;
  });
  const kubectl = await inWorld({}, async (world) => {
    const node = await crowdedHost(world, startSeconds);
    return timed(async () => {
      await world.exec('kubectl', ['drain', node, '--ignore-daemonsets']);
      await world.exec('kubectl', ['rollout', 'status', 'deployment/web']);
    });
  });
  return { 'fleetwright s': ours, 'kubectl s': kubectl, 'times as fast': kubectl / ours };
};

async function oneHostWithPods(world) {
  await world.converge(world.spec({ count: 1 }));
  await world.converge(world.spec({ count: 1 }, { stable: `${STABLE}s` }));
  await world.deploy(2, 1);
  world.machines.timing.bootMs = BOOT * 1000;
  return world.servers()[0].name;
}

async function roll() {
  const floor = BOOT + STABLE + 2;
  const ours = await inWorld(
    {},
    async (world) => (await world.run('roll-worker', { node: await oneHostWithPods(world) })).seconds,
  );
  const script = await inWorld({}, async (world) => {
    const old = await oneHostWithPods(world);
    const config = stringify({ server: JOIN_ADDRESS, token: world.agentToken });
    const userData = {
      write_files: [{ path: '/etc/rancher/k3s/config.yaml', content: config }],
      runcmd: [`INSTALL_K3S_VERSION=${world.k3sVersion} install`],
    };
    const USER_DATA = join(world.dir, 'user-data');
    await writeFile(USER_DATA, `#cloud-config\n${stringify(userData)}`);
    return timed(() =>
      world.exec(join(import.meta.dirname, 'roll.sh'), [old, 'by-script'], { USER_DATA, STABLE_SECONDS: `${STABLE}` }),
    );
  });
  return { 'fleetwright s': ours, 'script s': script, 'times the floor': ours / floor };
}

const add50 = () =>
  inWorld({ bootSeconds: BOOT }, async (world) => {
    // A template with no ready host would be tried on three first.
    await world.converge(world.spec({ count: 1 }));
    const { seconds, requests } = await world.converge(world.spec({ count: 51 }, { stable: `${STABLE}s` }));
    return { s: seconds, 'times the floor': seconds / (BOOT + STABLE), 'requests a host': requests.length / 50 };
  });

const roll20 = () =>
  inWorld({ bootSeconds: 3 }, async (world) => {
    await world.converge(world.spec({ count: 20 }));
    await world.deploy(20, 1);
    const { requests } = await world.converge(
      world.spec({ count: 20, serverTypes: 'cpx32', rollout: { concurrency: 5 } }),
    );
    return { 'requests a host': requests.length / 20 };
  });

/** Looks five times a second. No pod lives, and no host stays cordoned, for less than a second. */
async function watchingDisruption(world, work) {
  const [pods, seen] = [new Set(), { disrupted: 0, servers: 0 }];
  let isOver = false;
  const look = async () => {
    for (const { metadata } of await world.kube.list('Pod', { labelSelector: 'app=web' })) pods.add(metadata.uid);
    const nodes = await world.kube.list('Node', { labelSelector: 'fleetwright/pool' });
    const isMember = ({ metadata }) => 'fleetwright/member' in metadata.annotations;
    const disrupted = nodes.filter((node) => node.spec.unschedulable || (isMember(node) && !isReady(node)));
    seen.disrupted = Math.max(seen.disrupted, disrupted.length);
    seen.servers = Math.max(seen.servers, world.servers().length);
  };
  await look();
  const first = pods.size;
  const watching = (async () => {
    for (; !isOver; await sleep(200)) await look();
  })();
  const result = await work().finally(() => (isOver = true));
  await watching;
  return { ...result, ...seen, evictions: (pods.size - first) / first };
}

const rollTwenty = (rollout, podSpec) =>
  inWorld({}, async (world) => {
    await world.converge(world.spec({ count: 20 }));
    await world.deploy(40, 1, podSpec);
    world.machines.timing.bootMs = BOOT * 1000;
    const spec = world.spec({ count: 20, serverTypes: 'cpx32', rollout }, { stable: `${STABLE}s` });
    return watchingDisruption(world, () => world.converge(spec));
  });

async function ahead() {
  const ours = await rollTwenty({ concurrency: 1, ahead: 10 });
  // Pods that tolerate the taint are not steered.
  const plain = await rollTwenty(
    { concurrency: 1 },
    { tolerations: [{ key: 'fleetwright/outdated', operator: 'Exists' }] },
  );
  const figures = (name, { seconds, evictions, disrupted, servers, requests }) => ({
    [`${name}: s`]: seconds,
    [`${name}: evictions a pod`]: evictions,
    [`${name}: most hosts disrupted`]: disrupted,
    [`${name}: most servers`]: servers,
    [`${name}: requests a host`]: requests.length / 20,
  });
  return { ...figures('ahead', ours), ...figures('without', plain), 'times as fast': plain.seconds / ours.seconds };
}

/** Copies of a host that fleetwright made, which is quicker than having it make a thousand. */
async function growTo(world, count) {
  const [model] = world.servers();
  const { labels, annotations } = (await world.kube.get('Node', model.name)).metadata;
  const ours = (entries) =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => key.startsWith('fleetwright/')));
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
    await Promise.all(Array.from({ length: Math.min(20, count - have) }, (_, index) => copy(`copy-${have + index}`)));
  }
  await until(async () => (await world.kube.list('Node')).every(isReady), 1000);
  await world.converge(world.spec({ count }));
}

function largestPayloadKiB(value) {
  if (value instanceof Uint8Array) return value.length / 1024;
  return typeof value === 'object' && value ? Math.max(0, ...Object.values(value).map(largestPayloadKiB)) : 0;
}

const idle = () =>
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

const gate = () =>
  inWorld({}, async (world) => {
    await world.converge(world.spec({ count: 1, gates: { available: { name: 'missing' } } }));
    const run = await world.start('delete-host', { node: world.servers()[0].name });
    await until(async () => (await run.query('status')).blocker?.includes('missing'));
    const look = async () => [(await run.fetchHistory()).events.length, world.hetzner.requests.length];
    const before = await look();
    await sleep(600_000);
    const after = await look();
    return { 'new events': after[0] - before[0], 'Hetzner requests': after[1] - before[1] };
  });

const notice = () =>
  inWorld({}, async (world) => {
    await world.converge(world.spec({ count: 0 }));
    world.machines.next('not-ready');
    const run = await world.start('add-node', { pool: 'workers' });
    await until(async () => (await run.query('status')).blocker?.includes('NotReady'));
    await sleep(2300);
    const repaired = Date.now();
    world.machines.repair();
    await run.result();
    return { s: (scheduledAt(await run.fetchHistory(), 'admit') - repaired) / 1000 };
  });

export const scenarios = {
  drain: drain(1),
  'drain-slow': drain(10),
  roll,
  add50,
  roll20,
  ahead,
  idle,
  notice,
  gate,
  'control-plane': controlPlane,
  create,
  cli: commandLine,
};
