// What a command loads is most of what it costs to start. `npm run bench -- cli` has the times.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { CLI, ROOT } from '../harness/paths.ts';
import { build } from '../harness/suite-client.ts';

const asUrl = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`;
const LOGGER = `import { writeSync } from 'node:fs';
export function load(url, context, next) {
  if (url.startsWith('file:')) writeSync(3, url + '\\n');
  return next(url, context);
}`;
const REGISTER = `import { register } from 'node:module'; register(${JSON.stringify(asUrl(LOGGER))});`;

/** The files that a command imports, and the modules in them: the bundler heads each with its path. */
function loadedBy(args: string[], env = {}) {
  const { output, status } = spawnSync(process.execPath, [`--import=${asUrl(REGISTER)}`, CLI, ...args], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
    timeout: 60_000,
    killSignal: 'SIGKILL',
  });
  const files = `${output[3]}`.trim().split('\n');
  const bundled = files.flatMap(
    (url) => readFileSync(new URL(url), 'utf8').match(/(?<=^\/\/ )\S+\.[cm]?[jt]s$/gm) ?? [],
  );
  const packagesOf = (paths: string[]) => [
    ...new Set(paths.flatMap((path) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [])),
  ];
  return { status, bundled, packages: packagesOf([...files, ...bundled]), unbundled: packagesOf(files) };
}

beforeAll(() => build());

test('help loads only the parser of the command line', () => {
  expect(loadedBy(['--help']).packages.filter((name) => name !== 'fastest-levenshtein')).toEqual(['commander']);
});

test('validate loads no client, and nothing from outside the bundle', () => {
  const { packages, unbundled } = loadedBy(['validate', '-f', join(ROOT, 'examples', 'minimal.yaml')]);
  expect(packages).toContain('zod');
  expect(packages.filter((name) => /^@temporalio|^@kubernetes|^@peculiar|axios|hcloud/.test(name))).toEqual([]);
  expect(unbundled).toEqual([]);
});

test("a command that starts a run loads Temporal's client, and no other", () => {
  const { packages } = loadedBy(['add-node', 'workers'], { TEMPORAL_TLS_CLIENT_CERT_PATH: '/nonexistent' });
  expect(packages).toContain('@temporalio/client');
  expect(packages.filter((name) => /^@temporalio\/worker|^@kubernetes|^@peculiar|axios|hcloud/.test(name))).toEqual([]);
});

test("a worker loads neither the Kubernetes client's generated calls nor the x509 library", async () => {
  // A port that is taken ends it, once it has loaded all that it serves with.
  const taken = createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  const listen = `127.0.0.1:${(taken.address() as AddressInfo).port}`;
  const { status, bundled, unbundled } = loadedBy(['worker', '--listen', listen], { HCLOUD_TOKEN: 'x'.repeat(64) });
  taken.close();
  expect(status).toBe(1);
  expect(bundled).toEqual(expect.arrayContaining(['worker/serve.ts', expect.stringContaining('client-node')]));
  expect(bundled.filter((path) => /client-node\/dist\/gen\/(models|apis|types)|@peculiar/.test(path))).toEqual([]);
  expect(unbundled.filter((name) => !name.startsWith('@temporalio/'))).toEqual([]);
});
