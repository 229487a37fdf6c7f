// How soon the command answers, and what each command spends before its first request.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFile, mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { program } from '../dist/cli/program.js';
import { newCredentials } from '../dist/domain/cluster/certificates.js';
import { ensureTools, sandboxEnvironment, writeKubeconfig } from '../dist/sandbox/index.js';
import { CredentialStore } from '../dist/state/credentials.js';
import { MAIN, timed } from './world.mjs';

const SPEC = join(import.meta.dirname, '../examples/minimal.yaml');

/** Ends the command at the signal, when it has succeeded without a request, or before it starts a program to ask. */
const REPORTER = `
  import { subscribe } from 'node:diagnostics_channel';
  import { writeSync } from 'node:fs';
  function report() {
    const { user, system } = process.cpuUsage();
    writeSync(3, String((user + system) / 1000));
    process.kill(process.pid, 'SIGKILL');
  }
  process.on('SIGUSR2', report).on('exit', (code) => code === 0 && report());
  subscribe('child_process', report);`;

/** With an empty environment, since NODE_EXTRA_CA_CERTS alone can triple a bare start, and so the target. */
async function medianMs(...args) {
  const all = [];
  while (all.length < 11) all.push(await timed(() => execFileSync(process.execPath, args, { env: {} })));
  return all.sort((a, b) => a - b)[5] * 1000;
}

/** The first example in the help of each command. */
function examplesOf(command) {
  if (command.commands.length > 0) return command.commands.flatMap(examplesOf);
  let help = '';
  command.configureOutput({ writeOut: (part) => (help += part) }).outputHelp();
  return /Examples:\n +fleetwright ([^#>\n]+)/.exec(help)[1].trim();
}

/** Every endpoint is `listener`, which answers nothing. */
async function cpuMsBeforeRequest(example, listener, tools) {
  const dir = await mkdtemp(join(tmpdir(), 'fleetwright-bench-'));
  const address = `127.0.0.1:${listener.address().port}`;
  const env = await sandboxEnvironment({
    dir,
    tools,
    temporal: { address, namespace: 'default' },
    kubeconfig: join(dir, 'kubeconfig'),
    hcloudEndpoint: `http://${address}/v1`,
    hcloudToken: 'x'.repeat(64),
    addressUrl: `http://${address}/address`,
  });
  const credentials = await newCredentials('prod');
  await new CredentialStore(env.FLEETWRIGHT_DATA_DIR).add('prod', credentials);
  await writeKubeconfig(env.KUBECONFIG, {
    server: `https://${address}`,
    ca: credentials.serverCa.certificate,
    token: 'none',
  });
  if (!example.startsWith('init')) await copyFile(SPEC, join(dir, 'cluster.yaml'));

  const args = example.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', '').replace(/^\/tmp/, dir));
  const child = spawn(
    process.execPath,
    [`--import=data:text/javascript,${encodeURIComponent(REPORTER)}`, MAIN, ...args],
    {
      cwd: dir,
      env: { ...env, HOME: dir, TMPDIR: dir },
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    },
  );
  listener.removeAllListeners('connection').on('connection', (socket) => {
    socket.on('error', () => {}).resume();
    child.kill('SIGUSR2');
  });
  const [said, ms] = await Promise.all([text(child.stderr), text(child.stdio[3]), once(child, 'exit')]);
  await rm(dir, { recursive: true });
  if (!ms) throw new Error(`${example} failed before its first request: ${said}`);
  return Number(ms);
}

export async function commandLine() {
  const figures = {
    'target ms': 3 * (await medianMs('-e', '')) + 150,
    '--help ms': await medianMs(MAIN, '--help'),
    'validate ms': await medianMs(MAIN, 'validate', '-f', SPEC),
  };
  const tools = await ensureTools();
  const listener = createServer().listen(0, '127.0.0.1').unref();
  await once(listener, 'listening');
  const spent = {};
  // The first example of `init` makes no request.
  for (const example of [...examplesOf(program), 'init --cluster prod'])
    spent[`CPU ms: ${example}`] = await cpuMsBeforeRequest(example, listener, tools);
  listener.close();
  return { ...figures, 'most CPU ms': Math.max(...Object.values(spent)), ...spent };
}
