import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseEnv, promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { startCli } from '../harness/cli.ts';
import { until } from '../harness/until.ts';
import { descendantsOf, startAlone, survivorsOf } from './processes.ts';

test('in a sandbox each workflow runs from a bare `temporal`, and an interrupt leaves no process', async () => {
  const { dir, command, env: inherited } = await startAlone(['sandbox', '--dir', 'box', '--boot-seconds', '0']);
  const envFile = join(dir, 'box', 'env');
  await until(() => existsSync(envFile), { timeoutMs: 90_000 });
  const env = parseEnv(await readFile(envFile, 'utf8')) as Record<string, string>;
  const tool = async (name: string, ...args: string[]) =>
    JSON.parse(
      (
        await promisify(execFile)(join(env.FLEETWRIGHT_TOOLS, name), [...args, '-o', 'json'], {
          env: { ...env, HOME: dir },
        })
      ).stdout,
    );
  const run = async (type: string, more: object) => {
    const input = JSON.stringify({ cluster: 'sandbox', ...more });
    const start = ['workflow', 'start', '--task-queue', 'fleetwright', '--type', type, '--input', input];
    const { workflowId } = await tool('temporal', ...start);
    return (await tool('temporal', 'workflow', 'result', '--workflow-id', workflowId)).result;
  };
  const workers = async () => {
    const headers = { authorization: `Bearer ${env.HCLOUD_TOKEN}` };
    const { servers } = await (await fetch(`${env.HCLOUD_ENDPOINT}/servers`, { headers })).json();
    const { items } = await tool('kubectl', 'get', 'nodes');
    const names = servers.map(({ name }) => name).sort();
    expect(items.map(({ metadata }) => metadata.name).sort()).toEqual(names);
    return names.filter((name) => name !== 'sandbox-control-plane');
  };

  const second = await (await startCli(['sandbox', '--dir', 'box'], dir, { env: inherited })).ended;
  expect([second.code, second.stderr]).toEqual([1, expect.stringContaining('A sandbox runs in')]);

  const spec = parse(await readFile(join(dir, 'box', 'cluster.yaml'), 'utf8'));
  spec.pools.workers.count = 1;
  spec.timeouts.stable = '0s';
  expect(await run('converge-cluster', { spec })).toMatchObject({ status: 'Ready' });
  const [first] = await workers();
  const { node } = await run('add-node', { pool: 'workers' });
  expect(await workers()).toEqual([first, node].sort());
  const { added } = await run('roll-worker', { node });
  expect(await workers()).toEqual([first, added].sort());
  expect(await run('delete-host', { node: first })).toMatchObject({ outcome: 'deleted' });
  expect(await workers()).toEqual([added]);

  const started = descendantsOf('sandbox');
  for (const program of ['start-dev', 'kube-apiserver', 'main.js worker'])
    expect(started.some(({ args }) => args.includes(program))).toBe(true);
  command.kill('SIGINT');
  expect((await command.ended).code).toBe(0);
  await until(() => survivorsOf(started).length === 0);
  expect(existsSync(envFile)).toBe(false);
});

test('with --control-plane, the hosts are adopted by the time that `env` appears', async () => {
  const { dir, command } = await startAlone(['sandbox', '--dir', 'box', '--no-worker', '--control-plane', '1']);
  const envFile = join(dir, 'box', 'env');
  await until(() => existsSync(envFile), { timeoutMs: 90_000 });
  const env = parseEnv(await readFile(envFile, 'utf8'));
  const headers = { authorization: `Bearer ${env.HCLOUD_TOKEN}` };
  const { servers } = await (await fetch(`${env.HCLOUD_ENDPOINT}/servers`, { headers })).json();
  expect(servers).toMatchObject([{ labels: { 'fleetwright/role': 'control-plane', 'fleetwright/state': 'member' } }]);
  command.kill('SIGINT');
  expect((await command.ended).code).toBe(0);
});
