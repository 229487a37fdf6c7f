import { rmSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { shellWord } from '../../sandbox/files.ts';
import { CLUSTER, writeEnvFile, writeSpecFile } from '../../sandbox/index.ts';
import { EXIT, usageError } from '../errors.ts';
import { type JsonOption, say, show, warn } from '../output.ts';
import {
  emptyProject,
  invitation,
  type Served,
  type ServedOptions,
  untilAborted,
  withCluster,
  withSandbox,
} from '../served-sandbox.ts';

export async function run(options: ServedOptions & JsonOption & { empty?: boolean }): Promise<number> {
  const dir = resolve(options.dir);
  await claim(dir);
  say('Starting Temporal, a Kubernetes control plane and the Hetzner simulator…');
  const start: (options: ServedOptions) => Promise<Served['sandbox']> = options.empty ? emptyProject : withCluster;
  await withSandbox(start, { ...options, dir }, async ({ sandbox, worker, interrupted }) => {
    const spec = await writeSpecFile(sandbox);
    const env = await writeEnvFile(sandbox);
    const commands = [
      ...(worker ? [] : [`KUBECONFIG=${shellWord(sandbox.workerKubeconfig)} fleetwright worker &`]),
      ...(options.empty
        ? [`fleetwright create -f ${shellWord(spec)}`, 'fleetwright kubeconfig > "$KUBECONFIG"']
        : [`fleetwright apply -f ${shellWord(spec)}`]),
    ];
    show(options, { dir, env, spec, ui: sandbox.temporal.uiUrl }, () => invitation(sandbox, commands));
    void worker?.exited.then(() => {
      if (!interrupted.aborted) warn([`The worker has ended. Its log is ${join(dir, 'worker.log')}.`]);
    });
    await untilAborted(interrupted);
  });
  say('The sandbox has stopped.');
  return EXIT.success;
}

/** A sandbox writes over what is in its folder, so that must be neither a running sandbox nor a real cluster's. */
async function claim(dir: string): Promise<void> {
  const read = (name: string): Promise<string> => readFile(join(dir, name), 'utf8').catch(() => '');
  const [owner, spec] = [Number(await read('sandbox.pid')), await read('cluster.yaml')];
  if (owner > 0 && owner !== process.pid && isAlive(owner)) {
    throw usageError(`A sandbox runs in ${dir}, as process ${owner}. Choose another --dir.`);
  }
  if (spec && !new RegExp(`^name: ${CLUSTER}\\s*$`, 'm').test(spec)) {
    throw usageError(`${join(dir, 'cluster.yaml')} is not a sandbox's, and would be lost. Choose another --dir.`);
  }
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, 'sandbox.pid'), `${process.pid}\n`);
  // Scripts take `env` to mean that the sandbox is up.
  process.once('exit', () => ['env', 'sandbox.pid'].forEach((name) => rmSync(join(dir, name), { force: true })));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
