// A sandbox with a real worker process beside it, for `sandbox` and `demo`.
import { once } from 'node:events';
import { join } from 'node:path';
import { openApis } from '../activities/runtime/context.ts';
import { connect, type Fleetwright, TASK_QUEUE } from '../client/index.ts';
import { parseSpecFile } from '../contract/spec/file.ts';
import { shellWord } from '../sandbox/files.ts';
import { type Sandbox, startSandbox, withoutRealSettings } from '../sandbox/index.ts';
import { type Program, startProgram } from '../sandbox/programs/program.ts';
import type { EmptySandbox } from '../sandbox/sandbox.ts';
import { openConnection } from '../worker/clusters.ts';
import { readSettings } from '../worker/settings.ts';
import { adoptControlPlane } from './adoption/control-plane.ts';
import { EXIT } from './errors.ts';
import { onInterrupt } from './interrupt.ts';
import { paint, say } from './output.ts';
import { MAIN, RBAC_FILE } from './package-files.ts';

export interface Served<Kind = Sandbox | EmptySandbox> {
  sandbox: Kind;
  client: Fleetwright;
  /** For a child process: ours, with the sandbox's settings in place of any real ones. */
  env: NodeJS.ProcessEnv;
  worker: Program | undefined;
  interrupted: AbortSignal;
}

export interface ServedOptions {
  dir: string;
  worker: boolean;
  bootSeconds: number;
  /** How many etcd members. Left out, the control plane is one host that fleetwright does not manage. */
  controlPlane?: number;
}

function onInstall(packages: string[]): void {
  say(`Installing ${packages.join(', ')} from conda-forge…`);
}

export function withCluster(options: ServedOptions): Promise<Sandbox> {
  return startSandbox({ ...options, empty: false, rbacFile: RBAC_FILE, onInstall });
}

export function emptyProject(options: ServedOptions): Promise<EmptySandbox> {
  return startSandbox({ ...options, empty: true, onInstall });
}

/** Keeps it all up for as long as `work` takes. */
export async function withSandbox<Kind extends Sandbox | EmptySandbox, T>(
  start: (options: ServedOptions) => Promise<Kind>,
  options: ServedOptions,
  work: (served: Served<Kind>) => Promise<T>,
): Promise<T> {
  const interrupt = new AbortController();
  let isUp = false;
  // The sandbox's start cannot be cancelled, but its programs end with this process.
  onInterrupt(() => (isUp ? interrupt.abort() : process.exit(EXIT.interrupted)));

  const started = await start(options);
  // A shell that sources the settings may have named another task queue.
  const sandbox = { ...started, env: { ...started.env, FLEETWRIGHT_TASK_QUEUE: TASK_QUEUE } };
  const env = { ...withoutProxies(withoutRealSettings(process.env)), ...sandbox.env };
  let worker: Program | undefined;
  let client: Fleetwright | undefined;
  try {
    const connected = await connect({ env });
    client = connected;
    if (options.worker) worker = startWorker(sandbox, env);
    if (options.controlPlane !== undefined) await adoptMembers(sandbox);
    await worker?.waitUntil(() => connected.hasWorker());
    isUp = true;
    return await work({ sandbox, client, env, worker, interrupted: interrupt.signal });
  } finally {
    await client?.close();
    await worker?.kill();
    await sandbox.stop();
  }
}

/** With the sandbox's settings alone, so that none of this shell's can aim it at a real cluster. */
async function adoptMembers({ env, spec }: Served['sandbox']): Promise<void> {
  const { clusters, requestTimeoutMs } = readSettings(env);
  for (const settings of clusters) {
    const apis = openApis(openConnection(settings, requestTimeoutMs));
    await adoptControlPlane(apis, parseSpecFile(spec, 'cluster.yaml').spec);
  }
}

function startWorker({ dir, workerKubeconfig }: Served['sandbox'], env: NodeJS.ProcessEnv): Program {
  return startProgram({
    path: process.execPath,
    args: [MAIN, 'worker'],
    env: { ...env, KUBECONFIG: workerKubeconfig },
    logFile: join(dir, 'worker.log'),
  });
}

/** A proxy cannot reach this machine's loopback. */
function withoutProxies(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/^(https?|all|grpc)_proxy$/i.test(name)));
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

export function invitation({ dir, temporal }: Served['sandbox'], commands: string[]): string[] {
  const env = join(dir, 'env');
  return [
    `${paint('bold', 'The sandbox is up.')} Ctrl-C ends it. Temporal's Web UI: ${temporal.uiUrl ?? 'off'}`,
    'In another shell (from a checkout, put `npx` before `fleetwright`):',
    ...[`. ${shellWord(env)}`, ...commands, '"$FLEETWRIGHT_TOOLS/kubectl" get nodes'].map((line) => `  ${line}`),
  ];
}
