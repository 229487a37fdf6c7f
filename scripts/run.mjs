// `npm start`, `npm test` and `npm run bench`. It works in a fresh clone, so it imports nothing from node_modules.
import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';

const COMMANDS = {
  demo: ['dist/cli/main.js', 'demo'],
  test: ['node_modules/vitest/vitest.mjs', 'run'],
  bench: ['bench/main.mjs'],
  live: ['live/main.mjs'],
};

process.chdir(join(import.meta.dirname, '..'));
const [command, ...args] = process.argv.slice(2);
if (!Object.hasOwn(COMMANDS, command)) {
  console.error('Usage: node scripts/run.mjs demo|test|bench|live [arguments]');
  process.exit(2);
}

if (!packagesAreInstalled()) {
  console.error('Installing npm packages…');
  await run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], ['ignore', 2, 2]);
}
await run(process.execPath, ['scripts/build.mjs', '--if-outdated']);
await run(process.execPath, [...COMMANDS[command], ...args]);

/** Compares versions rather than times, which a checkout or a copy changes. */
function packagesAreInstalled() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(record)) return false;
  const [wanted, installed] = ['package-lock.json', record].map((file) => JSON.parse(readFileSync(file)).packages);
  return Object.entries(wanted).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

/** Passes signals on. Returns only if the program succeeded; otherwise ends this process with its code. */
async function run(program, programArgs, stdio = 'inherit') {
  const child = spawn(program, programArgs, { stdio });
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  const forward = (signal) => child.kill(signal);
  for (const signal of signals) process.on(signal, forward);
  const code = await new Promise((resolve, reject) => {
    child.on('error', reject).on('exit', (status, signal) => resolve(status ?? 128 + constants.signals[signal]));
  });
  for (const signal of signals) process.off(signal, forward);
  if (code !== 0 || child.killed) process.exit(code);
}
