// A worker with a Temporal and a data folder of its own, so that the suite touches none of the user's.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node';
import { withClient } from '../dist/cli/session.js';
import { KubeConnection } from '../dist/kubernetes/kube.js';
import { ensureTools, withoutRealSettings } from '../dist/sandbox/index.js';
import { freePort } from '../dist/sandbox/programs/ports.js';
import { startProgram } from '../dist/sandbox/programs/program.js';

const MAIN = join(import.meta.dirname, '../dist/cli/main.js');
const PASSED_ON = ['HCLOUD_TOKEN', 'HCLOUD_ENDPOINT', 'FLEETWRIGHT_ADDRESS_URL'];

export async function startSession(dir) {
  const [empty, port] = [join(dir, 'empty'), await freePort()];
  await writeFile(empty, '');
  const workerEnv = {
    ...withoutRealSettings(process.env),
    ...Object.fromEntries(PASSED_ON.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []))),
    KUBECONFIG: empty,
    TEMPORAL_CONFIG_FILE: empty,
    FLEETWRIGHT_TOOLS: await ensureTools({ only: ['temporal'] }),
    FLEETWRIGHT_DATA_DIR: dir,
    FLEETWRIGHT_LOCAL_PORT: String(port),
    FLEETWRIGHT_LOCAL_UI_PORT: String(await freePort()),
  };
  const env = { ...workerEnv, TEMPORAL_ADDRESS: `127.0.0.1:${port}`, FLEETWRIGHT_CLUSTER: 'live' };
  const worker = startProgram({
    path: process.execPath,
    args: [MAIN, 'worker'],
    env: workerEnv,
    logFile: join(dir, 'worker.log'),
  });
  await worker.waitUntil(() => withClient((client) => client.hasWorker(), env));

  let interruptible;
  const session = {
    dir,
    isInterrupted: false,
    stop: () => worker.stop(25_000),
    /** Runs a command with `--json`, and gives its result. */
    async json(...args) {
      const stdio = ['ignore', 'pipe', 'inherit'];
      const child = spawn(process.execPath, [MAIN, ...args, '--json'], { cwd: dir, env, stdio, detached: true });
      interruptible = args[0] === 'destroy' ? undefined : child;
      const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
      if (code !== 0) throw new Error(`fleetwright ${args.join(' ')} exited with ${code}: ${output.slice(0, 2000)}`);
      return JSON.parse(output);
    },
    /** Anew each time, as the host that it names may have been replaced. */
    async kube() {
      const config = new KubeConfig();
      config.loadFromString(JSON.stringify(await session.json('kubeconfig')));
      return new KubeConnection(config, 20_000).open();
    },
  };
  // Ctrl-C ends the step under way, and the cluster is still destroyed.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => {
      session.isInterrupted = true;
      interruptible?.kill('SIGINT');
    });
  }
  return session;
}
