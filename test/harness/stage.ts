import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import * as sandbox from '../../sandbox/index.ts';
import { assertLoopback } from './loopback.ts';
import { Observer } from './observer.ts';
import { openApiInspector } from './openapi-inspector.ts';
import { FaultProxy } from './proxy.ts';
import { resetCluster, TrackedResources } from './reset.ts';
import type { Plane } from './suite.ts';
import { World } from './world.ts';

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** Runs steps last first, all of them, and keeps what they throw. */
export class Cleanup {
  #steps: (() => unknown)[] = [];

  add(step: () => unknown) {
    this.#steps.push(step);
  }

  async run() {
    const errors: unknown[] = [];
    for (const step of this.#steps.splice(0).reverse()) {
      try {
        await step();
      } catch (error) {
        errors.push(error);
      }
    }
    return errors;
  }
}

/** One test's world: a fresh Hetzner project on an empty control plane, behind a proxy that the observer watches. */
export async function setStage(plane: Plane, cleanup: Cleanup) {
  for (const address of [plane.admin.server, plane.temporal.address]) assertLoopback(address);
  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-rig-'));
  cleanup.add(() => rm(dir, { recursive: true, force: true }));

  const kube = new TrackedResources(new sandbox.KubeApi(plane.admin));
  cleanup.add(() => kube.api.close());
  const { own } = plane;
  if (!own) cleanup.add(() => resetCluster(kube, plane.baseline, kube.writtenKinds));

  const options = { ...own?.options, actionMs: 50, timing: { bootMs: 100, ...own?.options.timing } };
  const simulation = await sandbox.startSimulation(own?.programs ?? plane, options);
  cleanup.add(() => simulation.close());
  const { hetzner, hcloudToken, embeddedEtcd } = simulation;

  const upstream = { ...plane.admin, server: embeddedEtcd?.url ?? plane.admin.server, tls: plane.tls };
  const proxy = await FaultProxy.start({ hetzner: hetzner.endpoint, kube: upstream });
  cleanup.add(() => proxy.close());
  const world = new World(hetzner.cloud, kube);
  const observerApi = new sandbox.KubeApi(plane.admin);
  cleanup.add(() => observerApi.close());
  // The worker's write waits for the verdict, and without a leader a read takes up to a minute to fail.
  if (embeddedEtcd) observerApi.timeoutMs = 1000;
  const observer = new Observer(
    embeddedEtcd ? new World(hetzner.cloud, new sandbox.Resources(observerApi), embeddedEtcd.servers) : world,
  );
  proxy.inspectors.push(observer, await openApiInspector());

  const kubeconfig = join(dir, 'worker.kubeconfig');
  await sandbox.writeKubeconfig(kubeconfig, { ...plane.worker, server: proxy.kubeServer });
  const env: Record<string, string> = {
    ...(await sandbox.sandboxEnvironment({
      ...plane,
      dir,
      kubeconfig,
      hcloudToken,
      hcloudEndpoint: proxy.hetznerEndpoint,
      addressUrl: hetzner.addressUrl,
      serverToken: embeddedEtcd && simulation.serverToken,
    })),
    FLEETWRIGHT_TASK_QUEUE: `test-${randomUUID()}`,
    FLEETWRIGHT_REQUEST_TIMEOUT: '3s',
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  cleanup.add(() => vi.unstubAllEnvs());

  return { plane, dir, kube, simulation, proxy, world, observer, env, cleanup };
}
