// A rig on an empty Hetzner project, which has no cluster until a server boots with `cluster-init`.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, vi } from 'vitest';
import { type EmptyProjectOptions, startEmptyProject } from '../../sandbox/empty/index.ts';
import type { Cloud } from '../../sandbox/hetzner/index.ts';
import { CLUSTER, type CreatedCluster, type Manifest, sandboxEnvironment } from '../../sandbox/index.ts';
import { etcdOf } from './control-plane.ts';
import { createDriver } from './driver.ts';
import { describeState, throwVerdict } from './index.ts';
import { assertLoopback } from './loopback.ts';
import { openApiInspector } from './openapi-inspector.ts';
import { ProjectObserver } from './project-observer.ts';
import { FaultProxy } from './proxy.ts';
import { deploy } from './settled.ts';
import { Cleanup } from './stage.ts';
import { leaseNamespace, toolsFolder } from './suite-client.ts';
import { GO_SETTINGS } from './suite.ts';
import { CLUSTER_LABEL, World } from './world.ts';

export type ProjectOptions = Pick<EmptyProjectOptions, 'k3sVersion' | 'timing' | 'limits'>;
export type EmptyProjectRig = Awaited<ReturnType<typeof createRig>>;

/** Each test gets a new project with these options. */
export function testOn(options: ProjectOptions) {
  return base.extend<{ rig: EmptyProjectRig }>({
    rig: async ({ onTestFailed }, use) => {
      let report = '';
      onTestFailed(() => console.error(report));
      await withEmptyProject(options, use, (state) => (report = state));
    },
  });
}

export const test = testOn({});

/** As `withRig`, for whatever needs several projects in one test. */
export async function withEmptyProject(
  options: ProjectOptions,
  use: (rig: EmptyProjectRig) => Promise<void>,
  onEnd: (state: string) => void = () => {},
) {
  const cleanup = new Cleanup();
  const rig = await createRig(options, cleanup).catch(async (error) => {
    await cleanup.run();
    throw error;
  });
  const errors: unknown[] = [];

  await use(rig).catch((error) => errors.push(error));

  onEnd(describeState(rig));
  cleanup.add(() => rig.quiesce());
  errors.push(...(await cleanup.run()), ...rig.proxy.errors);
  throwVerdict(rig.observer.take(), errors);
}

async function createRig(options: ProjectOptions, cleanup: Cleanup) {
  const tools = await toolsFolder();
  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-empty-'));
  cleanup.add(() => rm(dir, { recursive: true, force: true, maxRetries: 5 }));
  const { temporal, release } = await leaseNamespace();
  cleanup.add(release);
  assertLoopback(temporal.address);

  const project = await startEmptyProject({
    ...options,
    tools,
    dir,
    env: GO_SETTINGS,
    actionMs: 50,
    timing: { bootMs: 100, ...options.timing },
    intercept: (server) => proxy.interceptorFor(server),
  });
  cleanup.add(() => project.close());
  const { hetzner, machines, clusters, k3sVersion } = project;
  const proxy = await FaultProxy.start({ hetzner: hetzner.endpoint });
  cleanup.add(() => proxy.close());
  const observer = new ProjectObserver(project);
  proxy.inspectors.push(observer, await openApiInspector());

  const endpoints = { dir, tools, temporal, hcloudEndpoint: proxy.hetznerEndpoint, addressUrl: hetzner.addressUrl };
  const env: Record<string, string> = {
    ...(await sandboxEnvironment({ ...project, ...endpoints })),
    FLEETWRIGHT_TASK_QUEUE: `test-${randomUUID()}`,
    FLEETWRIGHT_REQUEST_TIMEOUT: '3s',
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  cleanup.add(() => vi.unstubAllEnvs());

  function beforeRun(type: string, { cluster, confirm, dryRun }: Record<string, unknown>) {
    if (type === 'destroy-cluster' && !dryRun && confirm === cluster) observer.expectDestruction(String(cluster));
  }
  function beforeCommand(args: string[]) {
    const [, confirmed] = /(?:^| )destroy .*--confirm[ =](\S+)/.exec(args.join(' ')) ?? [];
    if (confirmed && !args.includes('--dry-run')) observer.expectDestruction(confirmed);
  }
  const hooks = { beforeRun, beforeCommand, checkResult: async () => {} };
  const driver = createDriver({ plane: { tools, temporal }, dir, env, proxy, cleanup, ...hooks }, 'own');
  const running = () => clusters.running().map((cluster) => accessTo(cluster, hetzner.cloud));

  return Object.assign(driver, {
    machines,
    hetzner,
    cloud: hetzner.cloud,
    observer,
    k3sVersion,
    /** Every boot that ran `cluster-init`, oldest first. */
    clusterInits: clusters.inits,
    /** Those whose programs run, oldest first. */
    clusters: running,
    /** Throws while there is none of that name, so that `until` can wait for it. */
    cluster(name = CLUSTER) {
      const found = running().find((cluster) => cluster.name === name);
      if (!found) throw new Error(`No cluster named ${name} runs.`);
      return found;
    },
    project: () => contentsOf(hetzner.cloud),
  });
}

/** As an administrator, past the listeners, the firewalls and the proxy. */
function accessTo(cluster: CreatedCluster, cloud: Cloud) {
  const { kube, labels, serverCa, serverToken, controlPlane } = cluster;
  const name: string | undefined = labels[CLUSTER_LABEL];
  const world = new World(cloud, kube);
  return {
    /** By the label of its first server. */
    name,
    kube,
    serverCa,
    serverToken,
    controlPlane,
    etcd: etcdOf(cluster.servers),
    record: () => world.record(),
    /** Ours, oldest first. */
    servers: (pool?: string) => world.servers(pool).filter((server) => server.labels[CLUSTER_LABEL] === name),
    deploy: (...manifests: (Manifest | Manifest[])[]) => deploy(kube, manifests.flat()),
    pods: (app: string) => kube.list('Pod', { labelSelector: `app=${app}` }),
  };
}

/** Sorted names by kind. A kind without any is left out, so an empty project gives `{}`. */
function contentsOf(cloud: Cloud): Record<string, string[]> {
  const { servers, volumes, networks, firewalls, loadBalancers, placementGroups, sshKeys, certificates, floatingIps } =
    cloud;
  const named = {
    servers,
    volumes,
    networks,
    firewalls,
    loadBalancers,
    placementGroups,
    sshKeys,
    certificates,
    floatingIps,
  };
  const kinds: [string, string[]][] = [
    ...Object.entries(named).map(([kind, items]): [string, string[]] => [kind, items.all().map(({ name }) => name)]),
    ['images', cloud.images.all().flatMap(({ type, description }) => (type === 'system' ? [] : [description]))],
    // One that goes with its server is no object of its own to a user.
    ['primaryIps', [...cloud.primaryIps.values()].flatMap(({ ip, autoDelete }) => (autoDelete ? [] : [ip]))],
  ];
  return Object.fromEntries(kinds.filter(([, names]) => names.length > 0).map(([kind, names]) => [kind, names.sort()]));
}
