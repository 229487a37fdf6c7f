// Each scenario gives named figures. docs/performance.md has the method and the results.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { isReady, JOIN_ADDRESS } from '../dist/sandbox/index.js';
import { decision, firstCreate, idleHour, wave } from './autoscale.mjs';
import { commandLine } from './command-line.mjs';
import { controlPlane } from './control-plane.mjs';
import { create } from './create.mjs';
import { idle, scale } from './scale.mjs';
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
  scale,
  notice,
  gate,
  'control-plane': controlPlane,
  create,
  cli: commandLine,
  'autoscale-create': firstCreate,
  'autoscale-wave': wave,
  'autoscale-decision': decision,
  'autoscale-idle': idleHour,
};
