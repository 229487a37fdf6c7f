// A sandbox with a real worker process, for one measurement.
import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { CLUSTER, isReady, JOIN_ADDRESS, startSandbox, withoutRealSettings } from '../dist/sandbox/index.js';

const root = join(import.meta.dirname, '..');
export const MAIN = join(root, 'dist/cli/main.js');
const limits = { servers: Infinity, serversPerNetwork: Infinity, primaryIps: Infinity };

export async function until(check, everyMs = 100) {
  const deadline = Date.now() + 300_000;
  while (!(await check())) {
    if (Date.now() > deadline) throw new Error(`Waited five minutes for ${check}`);
    await sleep(everyMs);
  }
}

export async function timed(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

function timeOf({ eventTime }) {
  return Number(eventTime.seconds) * 1000 + eventTime.nanos / 1e6;
}

/** When the first activity of a type was scheduled. */
export function scheduledAt({ events }, type) {
  return timeOf(events.find((event) => event.activityTaskScheduledEventAttributes?.activityType.name === type));
}

export async function inWorld(options, measure) {
  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-bench-'));
  // Kubelets keep their real pace, so that a large fleet costs the machine what it should.
  const timing = { heartbeatMs: 10_000, leaseSeconds: 40 };
  const sandbox = await startSandbox({
    dir,
    rbacFile: join(root, 'deploy/kubernetes/rbac.yaml'),
    limits,
    timing,
    nodeGraceSeconds: 50,
    bootSeconds: 1,
    ...options,
  });
  const env = { ...withoutRealSettings(process.env), ...sandbox.env, HCLOUD_CONFIG: join(dir, 'hcloud.toml') };
  env.PATH = `${sandbox.tools}:${env.PATH}`;
  const worker = spawn(process.execPath, [MAIN, 'worker'], {
    env: { ...env, KUBECONFIG: sandbox.workerKubeconfig },
    stdio: 'ignore',
  });
  const connection = await Connection.connect({ address: env.TEMPORAL_ADDRESS });
  const client = new Client({ connection, namespace: env.TEMPORAL_NAMESPACE });
  const { kube, hetzner } = sandbox;

  const world = {
    ...sandbox,
    servers: () => hetzner.cloud.servers.all().filter(({ labels }) => labels['fleetwright/pool']),
    spec: (pool, timeouts = { stable: '0s' }) => ({
      apiVersion: 'fleetwright/v1',
      name: CLUSTER,
      k3s: { version: sandbox.k3sVersion, server: JOIN_ADDRESS },
      hetzner: { network: CLUSTER, sshKeys: CLUSTER },
      pools: { workers: { serverTypes: 'cx33', locations: 'fsn1', ...pool } },
      timeouts,
    }),
    start: (type, input) =>
      client.workflow.start(type, {
        taskQueue: 'fleetwright',
        workflowId: randomUUID(),
        args: [{ cluster: CLUSTER, ...input }],
      }),
    handle: (id) => client.workflow.getHandle(id),
    async run(type, input) {
      const before = hetzner.requests.length;
      let handle;
      const seconds = await timed(async () => (handle = await world.start(type, input)).result());
      return { seconds, requests: hetzner.requests.slice(before), history: await handle.fetchHistory() };
    },
    converge: (spec) => world.run('converge-cluster', { spec }),
    exec: (program, args, more) => promisify(execFile)(program, args, { env: { ...env, ...more } }),
    cli: (...args) => world.exec(process.execPath, [MAIN, ...args]),
    async peakWorkerMiB() {
      return Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${worker.pid}/status`, 'utf8'))[1]) / 1024;
    },
    async workerCpuSeconds() {
      const [user, system] = (await readFile(`/proc/${worker.pid}/stat`, 'utf8')).split(' ').slice(13);
      return (Number(user) + Number(system)) / 100;
    },
    /** A Deployment `web` under `maxUnavailable: 1`, whose pods are ready `startSeconds` after they start. */
    async deploy(replicas, startSeconds, podSpec = {}) {
      const [metadata, selector] = [{ namespace: 'default', name: 'web' }, { matchLabels: { app: 'web' } }];
      const annotations = { 'sandbox.fleetwright/start-seconds': `${startSeconds}` };
      const template = {
        metadata: { labels: selector.matchLabels, annotations },
        spec: { containers: [{ name: 'web', image: 'simulated' }], ...podSpec },
      };
      await kube.apply(
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas, selector, template } },
        { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { maxUnavailable: 1, selector } },
      );
      await until(
        async () => (await kube.list('Pod', { labelSelector: 'app=web' })).filter(isReady).length === replicas,
      );
    },
  };
  try {
    return await measure(world);
  } finally {
    worker.kill();
    await Promise.all([once(worker, 'exit'), connection.close()]);
    await sandbox.stop();
    await rm(dir, { recursive: true, force: true });
  }
}
