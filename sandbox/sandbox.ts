import { mkdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { prepareCluster, type Simulation, type SimulationOptions, startSimulation } from './cluster.ts';
import type { EmptyProject } from './empty/index.ts';
import { sandboxEnvironment } from './environment.ts';
import { emptySandboxSpec, sandboxSpec } from './files.ts';
import { startReplicatedControlPlane } from './k3s-server/cluster.ts';
import { KubeApi } from './kube/api.ts';
import { writeKubeconfig } from './kube/kubeconfig.ts';
import { Resources } from './kube/resources.ts';
import type { Timing } from './machines/machine.ts';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from './programs/control-plane.ts';
import { startTemporal, type TemporalOptions, type TemporalServer } from './programs/temporal.ts';
import { ensureTools, type ToolOptions } from './tools.ts';

export interface SandboxOptions
  extends
    SimulationOptions,
    Pick<ToolOptions, 'onInstall'>,
    Pick<ControlPlaneOptions, 'nodeGraceSeconds' | 'kubelets'> {
  /** For kubeconfigs, data and logs. */
  dir: string;
  /** The path of `deploy/kubernetes/rbac.yaml`. */
  rbacFile: string;
  /** This many control-plane hosts behind a load balancer, each with a real etcd member. Default: one, without either. */
  controlPlane?: number;
  empty?: false;
  /** Default: 2. */
  bootSeconds?: number;
  temporal?: Omit<TemporalOptions, 'tools' | 'dir'>;
}

export interface Sandbox extends Omit<Simulation, 'close'> {
  dir: string;
  tools: string;
  temporal: TemporalServer;
  controlPlane: ControlPlane;
  /** As an administrator. */
  kube: Resources;
  adminKubeconfig: string;
  /** For the ServiceAccount, with the rights of `rbacFile` alone. */
  workerKubeconfig: string;
  /** What `writeSpecFile` writes. */
  spec: string;
  /** What `writeEnvFile` writes. Its KUBECONFIG is the administrator's. */
  env: Record<string, string>;
  stop(): Promise<void>;
}

export interface EmptySandboxOptions
  extends
    Pick<SandboxOptions, 'dir' | 'bootSeconds' | 'temporal' | 'onInstall' | 'nodeGraceSeconds'>,
    Pick<SimulationOptions, 'k3sVersion' | 'timing' | 'actionMs' | 'limits'> {
  /** An empty Hetzner project, and no cluster until a server boots with `cluster-init`. Needs Linux. */
  empty: true;
}

/** Its `env` has a KUBECONFIG that names no cluster, as `workerKubeconfig` does. */
export interface EmptySandbox
  extends
    Omit<EmptyProject, 'close' | 'kubeconfig'>,
    Pick<Sandbox, 'dir' | 'tools' | 'temporal' | 'workerKubeconfig' | 'spec' | 'env' | 'stop'> {}

/** What both kinds of sandbox begin with. */
interface Base {
  dir: string;
  tools: string;
  temporal: TemporalServer;
  bootSeconds: number;
  timing: Partial<Timing>;
  /** Run last first. */
  undo: (() => Promise<void> | void)[];
  stop: () => Promise<void>;
}

/** Starts Temporal, the Hetzner simulator, its machines and, unless `empty`, a Kubernetes control plane, on loopback. */
export function startSandbox(options: EmptySandboxOptions): Promise<EmptySandbox>;
export function startSandbox(options: SandboxOptions): Promise<Sandbox>;
export function startSandbox(options: SandboxOptions | EmptySandboxOptions): Promise<Sandbox | EmptySandbox>;
export async function startSandbox(options: SandboxOptions | EmptySandboxOptions): Promise<Sandbox | EmptySandbox> {
  const { bootSeconds = 2 } = options;
  const dir = resolve(options.dir);
  await mkdir(dir, { recursive: true });
  // An earlier sandbox's file would say that this one is up.
  await rm(join(dir, 'env'), { force: true });
  const tools = await ensureTools({ onInstall: options.onInstall });

  const undo: Base['undo'] = [];
  async function stop(): Promise<void> {
    for (const step of undo.splice(0).reverse()) await step();
  }

  try {
    const temporal = await startTemporal({ ...options.temporal, tools, dir: join(dir, 'temporal') });
    undo.push(() => temporal.stop());
    const timing = { bootMs: bootSeconds * 1000, ...options.timing };
    const base = { dir, tools, temporal, bootSeconds, timing, undo, stop };
    return await (options.empty ? withoutCluster(base, options) : withCluster(base, options));
  } catch (error) {
    await stop();
    throw error;
  }
}

async function withCluster(base: Base, options: SandboxOptions): Promise<Sandbox> {
  const { dir, tools, temporal, bootSeconds, timing, undo, stop } = base;
  const { nodeGraceSeconds, kubelets } = options;
  const programs = { tools, dir: join(dir, 'kubernetes'), nodeGraceSeconds, kubelets };
  const controlPlane = await (options.controlPlane === undefined
    ? startControlPlane(programs)
    : startReplicatedControlPlane(options.controlPlane, { ...programs, timing }));
  undo.push(() => controlPlane.stop());
  const kube = new Resources(new KubeApi(controlPlane.admin));
  undo.push(() => kube.api.close());
  const worker = await prepareCluster(kube, options.rbacFile);

  const simulation = await startSimulation(controlPlane, { ...options, timing });
  undo.push(() => simulation.close());
  const { hetzner, machines, hcloudToken, agentToken, serverToken, embeddedEtcd, k3sVersion } = simulation;

  const server = embeddedEtcd?.url ?? controlPlane.admin.server;
  const [adminKubeconfig, workerKubeconfig] = [join(dir, 'admin.kubeconfig'), join(dir, 'worker.kubeconfig')];
  await writeKubeconfig(adminKubeconfig, { ...controlPlane.admin, server });
  await writeKubeconfig(workerKubeconfig, { ...worker, server });

  const endpoints = { dir, tools, temporal, hcloudToken };
  const env = await sandboxEnvironment({
    ...endpoints,
    kubeconfig: adminKubeconfig,
    hcloudEndpoint: hetzner.endpoint,
    addressUrl: hetzner.addressUrl,
    serverToken: embeddedEtcd && serverToken,
  });
  const spec = sandboxSpec(k3sVersion, bootSeconds, embeddedEtcd?.spec);
  const cluster = { controlPlane, kube, adminKubeconfig, workerKubeconfig, hetzner, machines, embeddedEtcd };
  return { ...endpoints, ...cluster, agentToken, serverToken, k3sVersion, spec, env, stop };
}

async function withoutCluster(base: Base, options: EmptySandboxOptions): Promise<EmptySandbox> {
  const { dir, tools, temporal, bootSeconds, timing, undo, stop } = base;
  // Loaded only now, as no other sandbox needs the certificate library.
  const { startEmptyProject } = await import('./empty/index.ts');
  const project = await startEmptyProject({ ...options, tools, dir, timing });
  undo.push(() => project.close());
  const { hetzner, machines, clusters, hcloudToken, k3sVersion, kubeconfig, dataDir } = project;

  const endpoints = { dir, tools, temporal, hcloudToken, dataDir };
  const env = await sandboxEnvironment({
    ...endpoints,
    kubeconfig,
    hcloudEndpoint: hetzner.endpoint,
    addressUrl: hetzner.addressUrl,
  });
  const spec = emptySandboxSpec(k3sVersion, bootSeconds);
  return { ...endpoints, hetzner, machines, clusters, k3sVersion, workerKubeconfig: kubeconfig, spec, env, stop };
}
