import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { vi } from 'vitest';
import { startProgram } from '../../sandbox/programs/program.ts';
import { assertLoopback } from './loopback.ts';
import { CLI } from './paths.ts';
import { build } from './suite-client.ts';

type Env = Record<string, string | undefined>;

export interface CliOptions {
  /** Laid over the rig's. `undefined` unsets. */
  env?: Env;
  /** Standard input. Default: none. */
  input?: string;
}

async function prepare(env: Env) {
  // Without this one, the default is Hetzner itself.
  assertLoopback(env.HCLOUD_ENDPOINT ?? 'https://api.hetzner.cloud');
  assertLoopback({ ...process.env, ...env }.FLEETWRIGHT_ADDRESS_URL ?? 'https://ip.hetzner.com');
  if (env.TEMPORAL_ADDRESS) assertLoopback(env.TEMPORAL_ADDRESS);
  await build();
  return { ...process.env, NO_COLOR: '1', ...env };
}

/** `both` has the two streams in the order in which they were written. */
function collectOutput() {
  const output = { stdout: '', stderr: '', both: '' };
  const add = (stream: 'stdout' | 'stderr') => (text: string | Uint8Array) => {
    output[stream] += text;
    output.both += text;
    return true;
  };
  return { output, add };
}

/** Starts the built command. `stdout` and `stderr` grow as it runs. */
export async function startCli(args: string[], cwd: string, { env = {}, input = '' }: CliOptions) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: await prepare(env) });
  const { output, add } = collectOutput();
  child.stdout.setEncoding('utf8').on('data', add('stdout'));
  child.stderr.setEncoding('utf8').on('data', add('stderr'));
  child.stdin.on('error', () => {}).end(input);
  const ended = once(child, 'close').then(([code]) => ({
    code: code as number | null,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));
  return Object.assign(output, { ended, kill: (signal: NodeJS.Signals = 'SIGKILL') => void child.kill(signal) });
}

/** Starts the built worker, which cannot outlive the test's process. */
export async function spawnCliWorker(args: string[], env: Env, logFile: string) {
  const program = startProgram({
    path: process.execPath,
    args: [CLI, 'worker', ...args],
    env: await prepare(env),
    logFile,
  });
  return { ...program, log: () => readFileSync(logFile, 'utf8') };
}

let isRunningInProcess = false;

/**
 * Runs the built command to its end. Starting a process costs a second of CPU, so it runs in this one if it can: not
 * with input or options for Node.js, nor beside another command, since they would share standard output.
 */
export async function runCli(args: string[], cwd: string, options: CliOptions) {
  const needsProcess = isRunningInProcess || options.input !== undefined || options.env?.NODE_OPTIONS;
  if (needsProcess) return (await startCli(args, cwd, options)).ended;
  isRunningInProcess = true;
  const before = { env: process.env, cwd: process.cwd() };
  const { output, add } = collectOutput();
  const spies = [];
  try {
    const env = await prepare(options.env ?? {});
    const { runCommandLine } = createRequire(import.meta.url)(join(CLI, '..', 'run.js'));
    process.env = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
    process.chdir(cwd);
    for (const name of ['stdout', 'stderr'] as const)
      spies.push(vi.spyOn(process[name], 'write').mockImplementation(add(name)));
    await runCommandLine(args);
    return { code: Number(process.exitCode ?? 0), ...output, json: () => JSON.parse(output.stdout) };
  } finally {
    for (const spy of spies) spy.mockRestore();
    [process.env, process.exitCode] = [before.env, undefined];
    process.chdir(before.cwd);
    isRunningInProcess = false;
  }
}
