// Follows a page of the manual on a rig, as its reader would.
import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { parse } from 'yaml';
import type { CliOptions } from '../harness/cli.ts';
import type { Rig } from '../harness/index.ts';
import { ROOT } from '../harness/paths.ts';
import { match, type Step, stepsIn, SUFFIX, wordsOf } from './transcript.ts';

interface PageOptions extends CliOptions {
  worker?: boolean;
  /** Real names, by the ones that the page's commands use before any output has shown them. */
  names?: Record<string, string>;
}

function merged(base, edit) {
  const isMapping = (value: unknown) => value?.constructor === Object;
  if (!isMapping(base) || !isMapping(edit)) return edit;
  return { ...base, ...Object.fromEntries(Object.keys(edit).map((key) => [key, merged(base[key], edit[key])])) };
}

/**
 * Each command of a `console` block is run, and each `yaml` block is merged into cluster.yaml.
 * With `TRANSCRIPT=FILE`, the commands and their whole output are appended to that file.
 */
export function openPage(
  rig: Pick<Rig, 'cli' | 'dir' | 'env' | 'file'> & Partial<Pick<Rig, 'plane'>>,
  path: string,
  { names = {}, ...options }: PageOptions = {},
) {
  const steps = stepsIn(readFileSync(join(ROOT, path), 'utf8'));
  const suffixOf = (name: string) => SUFFIX.exec(name)![0];
  const suffixes = new Map(Object.entries(names).map(([shown, real]) => [suffixOf(shown), suffixOf(real)]));

  async function kubectl(args: string[]) {
    const env = { HOME: rig.dir, KUBECONFIG: rig.plane?.adminKubeconfig ?? rig.env.KUBECONFIG };
    const program = join(rig.env.FLEETWRIGHT_TOOLS, 'kubectl');
    const { stdout, stderr } = await promisify(execFile)(program, args, { env, cwd: rig.dir });
    return { code: 0, stdout, stderr, both: stdout + stderr };
  }

  async function take(step: Step) {
    if (step.is === 'edit')
      return void (await rig.file(
        merged(parse(readFileSync(join(rig.dir, 'cluster.yaml'), 'utf8')), parse(step.yaml)),
      ));
    const line = step.line.replace(new RegExp(SUFFIX, 'g'), (suffix) => suffixes.get(suffix) ?? suffix);
    const [command, redirect] = line.split(' > ');
    const [program, ...args] = wordsOf(command);
    expect(['fleetwright', 'kubectl']).toContain(program);
    const { code, stdout, stderr, both } = await (program === 'kubectl' ? kubectl(args) : rig.cli(args, options));
    if (redirect) await rig.file(stdout, redirect);
    const output = redirect ? stderr : both;
    if (process.env.TRANSCRIPT) appendFileSync(process.env.TRANSCRIPT, `$ ${line}\n${output}`);

    const found = match(step.shown, output);
    if (!found) expect.soft(output, `${path}: ${step.line}`).toBe(step.shown.join('\n'));
    expect(code, `${path}: ${line}\n${output}`).toBe(step.exitCode);
    for (const [shown, real] of found ?? []) suffixes.set(shown, real);
    return output;
  }

  /** Gives the output. */
  async function run(count: number) {
    let output = '';
    for (const step of steps.splice(0, count)) output += (await take(step)) ?? '';
    return output;
  }

  return {
    /** Stops before the next command that has this text. */
    runUntil(text: string) {
      const index = steps.findIndex((step) => step.is === 'command' && step.line.includes(text));
      if (index < 0) throw new Error(`${path} has no further command with "${text}".`);
      return run(index);
    },
    runToEnd: () => run(steps.length),
  };
}
