// Compiles the source to dist/, and bundles the workflows and the command. It downloads nothing, so a git install can run it.
// With --if-outdated it does nothing when dist/ is current, and otherwise leaves type errors to `npm run typecheck`.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';

const STAMP = 'dist/.source-digest';

process.chdir(join(import.meta.dirname, '..'));
const quick = process.argv.includes('--if-outdated');
const digest = sourceDigest();

if (!(quick && existsSync(STAMP) && readFileSync(STAMP, 'utf8') === digest)) {
  if (quick) console.error('Building fleetwright…');
  // A quick build overwrites in place, because a worker or a test may be running from dist/.
  rmSync(quick ? STAMP : 'dist', { recursive: true, force: true });
  compile();
  await Promise.all([bundleWorkflows(), bundleCommand()]);
  chmodSync('dist/cli/main.js', 0o755);
  writeFileSync(STAMP, digest);
}

function sourceDigest() {
  const { include: folders } = JSON.parse(readFileSync('tsconfig.json', 'utf8'));
  const sources = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  const files = [
    ...sources.filter((name) => name.endsWith('.ts')).sort(),
    'tsconfig.json',
    'package.json',
    'package-lock.json',
    'scripts/build.mjs',
  ];
  const hash = createHash('sha256');
  for (const file of files) hash.update(file).update(readFileSync(file));
  return hash.digest('hex');
}

function compile() {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  // The compiler reports on standard output, which belongs to the command that this build precedes.
  const { status } = spawnSync(process.execPath, [tsc, ...(quick ? ['--noCheck'] : [])], { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = resolve('dist/workflows/index.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  writeFileSync('dist/workflow-bundle.js', code);
}

/**
 * Node takes a second to load the two thousand small files behind a command, most of them the Kubernetes client's
 * generated models. The bundle is split at each `import()`, so a command still loads only what it uses.
 */
async function bundleCommand() {
  const { build } = await import('rolldown');
  const { output } = await build({
    input: ['cli/main.ts', 'cli/run.ts'],
    platform: 'node',
    // Temporal's worker loads native code and threads by path, and shares the SDK's other packages.
    external: /^@temporalio\//,
    treeshake: { moduleSideEffects: [{ test: /@kubernetes[\\/]client-node/, sideEffects: false }] },
    // Each chunk is as deep in dist/ as the modules that find files from `import.meta.url`.
    output: {
      dir: 'dist',
      entryFileNames: 'cli/[name].js',
      chunkFileNames: 'chunks/[name]-[hash].js',
      keepNames: true,
    },
  });
  writeFileSync('dist/chunks/LICENSES.txt', licencesOf(output.flatMap(({ moduleIds }) => moduleIds)));
}

function licencesOf(modules) {
  const folders = modules.flatMap((path) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)?.[0] ?? []);
  const notices = [...new Set(folders)].sort().map((folder) => {
    const read = (file) => readFileSync(join(folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`== ${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
  });
  return notices.join('\n\n');
}
