// For `create` and `destroy`: with no Temporal configured or running, a worker with its own, for as long as the command takes.

import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Fleetwright } from '../client/client.ts';
import { isFree, LOOPBACK } from '../sandbox/programs/ports.ts';
import { startProgram } from '../sandbox/programs/program.ts';
import { ensureTools } from '../sandbox/tools.ts';
import { openClusters } from '../worker/clusters.ts';
import { readSettings } from '../worker/settings.ts';
import { readTemporalSettings } from '../worker/settings/temporal.ts';
import { CommandError, EXIT } from './errors.ts';
import { paint, say } from './output.ts';
import { MAIN } from './package-files.ts';
import { withClient } from './session.ts';

/** Longer than the worker allows itself. */
const STOP_MS = 25_000;

export type WorkerKind = 'embedded' | 'separate';

export async function withWorker<T>(work: (client: Fleetwright, worker: WorkerKind) => Promise<T>): Promise<T> {
  const local = readTemporalSettings(process.env);
  if (local.is === 'configured') return withClient((client) => work(client, 'separate'));
  const env = { ...process.env, TEMPORAL_ADDRESS: `${LOOPBACK}:${local.port}` };
  if (!(await isFree(local.port))) return withClient((client) => work(client, 'separate'), env);

  // A mistake in the settings is told here, and not in the worker's log.
  openClusters(readSettings(process.env));
  await ensureTools({ only: ['temporal'], onInstall: () => say('Installing Temporal from conda-forge…') });
  const dir = resolve(local.dataDir);
  await mkdir(dir, { recursive: true, mode: 0o700 });
  say(paint('dim', `No Temporal is configured, so this command runs one, and a worker. Their state is in ${dir}.`));
  const logFile = join(dir, 'worker.log');
  const worker = startProgram({ path: process.execPath, args: [MAIN, 'worker'], env: process.env, logFile });
  try {
    await worker.waitUntil(() => withClient((client) => client.hasWorker(), env));
    return await withClient((client) => work(client, 'embedded'), env);
  } finally {
    await worker.stop(STOP_MS);
  }
}

export async function isRunOpen(client: Fleetwright, id: string): Promise<boolean> {
  const described = await client
    .run(id)
    .describe()
    .catch(() => undefined);
  return described?.isOpen ?? false;
}

/** An embedded worker ends with the command, and a run left open would go on by surprise with the next one. */
export async function endingWith(
  worker: WorkerKind,
  client: Fleetwright,
  id: string,
  following: () => Promise<number>,
): Promise<number> {
  try {
    return await following();
  } catch (error) {
    if (worker === 'separate' || !(error instanceof CommandError) || error.type !== 'Detached') throw error;
    say('Stopping at the next safe point…');
    await client.run(id).cancel();
    await client
      .run(id)
      .result()
      .catch(() => undefined);
    const message = 'The run has stopped. What is there stays, and is billed. The same command carries on.';
    throw new CommandError('Interrupted', message, { facts: { id }, exitCode: EXIT.interrupted });
  }
}
