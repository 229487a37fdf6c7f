// All three members are replaced, with k3s's own timings, while a client writes.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { K3S_TIMING, KubeApi } from '../dist/sandbox/index.js';
import { inWorld } from './world.mjs';

const [BOOT, STABLE] = [30, 30];
const PROMOTION = K3S_TIMING.tickMs / 1000;

/** Ten writes a second through the load balancer, each whether or not the last was answered. */
function startWriter({ controlPlane, embeddedEtcd, kube }) {
  const api = new KubeApi({ ...controlPlane.admin, server: embeddedEtcd.url });
  api.timeoutMs = 3000;
  const [writes, acknowledged, times] = [[], [], [performance.now()]];
  async function write(name) {
    await api.create('/api/v1/namespaces/default/configmaps', { metadata: { name } });
    acknowledged.push(name);
    times.push(performance.now());
  }
  const timer = setInterval(() => writes.push(write(`write-${writes.length}`).catch(() => {})), 100);
  return async () => {
    clearInterval(timer);
    await Promise.all(writes);
    api.close();
    const stored = new Set((await kube.list('ConfigMap')).map(({ metadata }) => metadata.name));
    return {
      'longest time without a write, s': Math.max(...times.slice(1).map((time, index) => time - times[index])) / 1000,
      'acknowledged writes': acknowledged.length,
      'lost writes': acknowledged.filter((name) => !stored.has(name)).length,
    };
  };
}

export function controlPlane() {
  const timing = { ...K3S_TIMING, heartbeatMs: 10_000, leaseSeconds: 40 };
  return inWorld({ controlPlane: 3, bootSeconds: BOOT, timing }, async (world) => {
    const spec = { ...world.spec({}, { stable: `${STABLE}s` }), controlPlane: world.embeddedEtcd.spec, pools: {} };
    const file = join(world.dir, 'cluster.yaml');
    await writeFile(file, stringify(spec));
    await world.cli('adopt', '-f', file, '--control-plane', '--yes');
    await world.converge(spec);

    const old = world.servers();
    const stopWriter = startWriter(world);
    const { seconds, requests } = await world.run('converge-cluster', { restart: { pool: 'control-plane' } });
    return {
      s: seconds,
      'times the floor': seconds / (3 * (BOOT + PROMOTION + STABLE)),
      'members replaced': old.filter((server) => !world.servers().includes(server)).length,
      'requests a host': requests.length / 3,
      ...(await stopWriter()),
    };
  });
}
