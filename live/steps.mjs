// The steps of the live suite. Each runs a command as an operator would, and then asks the two APIs.
import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import { PODS, WORKLOADS } from '../dist/kubernetes/kinds.js';
import { contentsOf, list } from './project.mjs';

const WORKERS = 2;
const SETTLE_MS = 10 * 60_000;

export async function writeSpec(session, options) {
  const spec = parse((await session.json('init', '--new', '--cluster', 'live')).text);
  spec.k3s.version = options.from;
  spec.controlPlane.count = Number(options['control-plane']);
  // A volume cannot leave its location.
  Object.assign(spec.pools.workers, { count: WORKERS, locations: ['fsn1'] });
  spec.timeouts = { stable: options.stable };
  await writeFile(join(session.dir, 'cluster.yaml'), stringify(spec));
}

async function eventually(session, check, withinMs = SETTLE_MS) {
  for (const deadline = Date.now() + withinMs; ; await sleep(1000)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline || session.isInterrupted) throw error;
    }
  }
}

/** Every server has a Ready Node, and the workload runs with the volume that it began with. */
async function observe(session, options) {
  const kube = await session.kube();
  return eventually(session, async () => {
    const [servers, nodes, volumes] = [await list('servers'), await kube.nodes(), await list('volumes')];
    const names = servers.map(({ name }) => name).sort();
    assert.equal(names.length, WORKERS + Number(options['control-plane']), `The servers are ${names}.`);
    assert.deepEqual(nodes.flatMap(({ name, ready }) => (ready.status ? [name] : [])).sort(), names);
    assert.equal(await kube.clusterUid(), (session.clusterUid ??= await kube.clusterUid()), 'It is another cluster.');
    if (!session.hasWorkload) return { servers, nodes };

    const pod = await kube.get(PODS, { namespace: 'default', name: 'store-0' });
    assert.ok(pod?.ready, 'The pod is not ready.');
    const host = servers.find(({ name }) => name === pod.node);
    assert.deepEqual(
      volumes.map(({ id, server }) => [id, server]),
      [[(session.volume ??= volumes[0]?.id), host.id]],
    );
    return { servers, nodes, host, node: nodes.find(({ name }) => name === host.name) };
  });
}

async function create(session, options) {
  await session.json('create', '-f', 'cluster.yaml', '--yes');
  await observe(session, options);
  await session.json('plan', '-f', 'cluster.yaml', '--detailed-exitcode');
}

async function deploy(session, options) {
  const labels = { app: 'store' };
  const container = {
    name: 'store',
    image: 'busybox:1.37',
    command: ['sh', '-c', 'date >> /data/starts && exec sleep 100000'],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const claim = {
    accessModes: ['ReadWriteOnce'],
    storageClassName: 'hcloud-volumes',
    resources: { requests: { storage: '10Gi' } },
  };
  const pod = {
    containers: [container],
    nodeSelector: { 'fleetwright/pool': 'workers' },
    terminationGracePeriodSeconds: 1,
  };
  const kube = await session.kube();
  await kube.create(WORKLOADS.StatefulSet, {
    metadata: { namespace: 'default', name: 'store' },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
    },
  });
  session.hasWorkload = true;
  session.last = await observe(session, options);
}

/** `command` gets the cluster as the last step left it, and `check` gets that and the new state. */
function step(command, check) {
  return async (session, options) => {
    const before = session.last;
    await session.json(...command(before, options));
    session.last = await observe(session, options);
    check(before, session.last, options);
  };
}

const has = ({ servers }, { id }) => servers.some((server) => server.id === id);
const sameNode = ({ nodes }, { name }) => nodes.find((node) => node.name === name);
const member = ({ servers }) => servers.find(({ name }) => name.includes('-control-plane-'));

const roll = step(
  ({ host }) => ['roll-worker', host.name],
  ({ host }, after) => assert.ok(!has(after, host), 'The old server is still there.'),
);
const reboot = step(
  ({ host }) => ['reboot-host', host.name],
  ({ node }, after) => assert.notEqual(sameNode(after, node).bootId, node.bootId),
);
const rebuild = step(
  ({ host }) => ['rebuild-host', host.name],
  ({ host, node }, after) =>
    assert.ok(has(after, host) && sameNode(after, node).uid !== node.uid, 'It has no new Node.'),
);
const rollMember = step(
  (before) => ['roll-control-plane', member(before).name],
  (before, after) => assert.ok(!has(after, member(before)), 'The old server is still there.'),
);
const upgrade = step(
  (_, { to }) => ['upgrade', '--to', to, '--yes'],
  (_, { nodes }, { to }) => assert.deepEqual([...new Set(nodes.map(({ kubeletVersion }) => kubeletVersion))], [to]),
);

export const STEPS = [
  ['Create the cluster', create],
  ['Run a workload with a volume', deploy],
  ['Roll its worker', roll],
  ['Reboot its worker', reboot],
  ['Rebuild its worker', rebuild],
  ['Replace a control-plane host', rollMember],
  ['Upgrade k3s', upgrade],
];

export async function destroy(session) {
  await session.json('destroy', '--confirm', 'live', '--data', 'discard');
  // Hetzner lists a server's addresses for a moment longer.
  await eventually({}, async () => assert.deepEqual(await contentsOf(), []), 60_000);
}
