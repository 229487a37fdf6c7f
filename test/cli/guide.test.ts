// Runs the `fleetwright` commands in the sh blocks of the README and the guide, in their order.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sandboxSpec } from '../../sandbox/files.ts';
import { expect, type Rig, test } from '../harness/index.ts';
import { ROOT } from '../harness/paths.ts';
import { hetznerK3s, shortenTimeouts } from './adopt-layouts.ts';

/** The rig stands in for these, and they have tests of their own. Here only their options are checked. */
const STOOD_IN_FOR = ['demo', 'sandbox', 'worker'];
/** These need an empty project, on which test/cluster-life runs them. Here too only their options are checked. */
const isCreating = ([name, ...args]: string[]) => name === 'create' || args.includes('--new');
/** They would ask on a terminal. */
const ASKING = ['adopt', 'apply', 'unlock'];

async function commandsIn(file: string) {
  const blocks = (await readFile(join(ROOT, file), 'utf8')).matchAll(/^ *```sh\n(.*?)^ *```/gms);
  const lines = [...blocks].flatMap(([, block]) => block.replaceAll('\\\n', ' ').split(/\n|&&|;/));
  return lines.flatMap((line) => {
    const command = /^\s*(?:npx )?fleetwright (.*?)(?:\s[#|&>].*)?$/.exec(line)?.[1];
    const words = command?.match(/"[^"]*"|'[^']*'|\S+/g)?.map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
    return words ? [words] : [];
  });
}

async function expectKnownOptions(rig: Rig, [name, ...args]: string[]) {
  const { stdout } = await rig.cli([name, '--help'], { worker: false });
  expect(stdout).toContain(`Usage: fleetwright ${name}`);
  for (const option of args.filter((arg) => arg.startsWith('-'))) expect(stdout).toMatch(new RegExp(` ${option}[ ,]`));
}

/** `NODE` is the oldest host. A command about a run `ID` cannot be run, so it too has only its options checked. */
async function runAll(rig: Rig, commands: string[][]) {
  for (const words of commands) {
    const [name] = words;
    // Absolute paths are moved into the scratch folder.
    const args = words.map((word) => (word === 'NODE' ? rig.servers()[0].name : word.replace(/^\//, `${rig.dir}/`)));
    if (STOOD_IN_FOR.includes(name) || isCreating(words) || words.includes('ID')) await expectKnownOptions(rig, words);
    else {
      const { code, stdout, stderr } = await rig.cli(ASKING.includes(name) ? [...args, '--yes'] : args);
      expect(code, `fleetwright ${words.join(' ')}\n${stderr}${stdout}`).toBe(0);
    }
    if (name === 'init' && !isCreating(words)) await shortenTimeouts(rig);
    if (name === 'sandbox') {
      const dir = join(rig.dir, words[words.indexOf('--dir') + 1]);
      await mkdir(dir, { recursive: true });
      await writeFile(join(dir, 'cluster.yaml'), sandboxSpec(rig.k3sVersion, 0));
    }
  }
}

test('the getting-started guide leads from a hetzner-k3s cluster to a roll and a schedule', async ({ rig }) => {
  // Adoption labels servers that are not yet ours, and a trial stores no pin.
  rig.observer.allow('foreign', 'image');
  const [old] = await hetznerK3s(rig, [{ pool: 'workers', number: 1 }]);
  await runAll(rig, await commandsIn('docs/getting-started.md'));

  expect(rig.cloud.servers.get(old.id)).toBeUndefined();
  expect(rig.servers('workers')).toHaveLength(1);
  const schedule = rig.client.schedule.getHandle('converge-prod');
  expect((await schedule.describe()).spec.intervals).toMatchObject([{ every: 600_000 }]);
  await schedule.delete();
});

test("the README's commands work on the sandbox", async ({ rig }) => {
  await rig.file(sandboxSpec(rig.k3sVersion, 0));
  await runAll(rig, await commandsIn('README.md'));
  expect(rig.proxy.writes({ api: 'hetzner', method: 'POST', path: '/servers' })).not.toEqual([]);
});
