// `npm run test:soak`. docs/contributing.md has its variables.
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { leasePlane } from '../harness/suite-client.ts';
import type { Plane } from '../harness/suite.ts';
import { generate, print, type Script } from './script.ts';
import { shrink } from './shrink.ts';
import { soak, type Tally } from './soak.ts';

const { SOAK_SEEDS = '1-20', SOAK_ACTIONS = '130', SOAK_CLUSTERS = '2', SOAK_SHRINK = '12' } = process.env;
const { SOAK_SCRIPT, SOAK_LOGS } = process.env;
const say = (line: string) => process.stdout.write(`${line}\n`);

/** Such as `1-4,7`. */
function seedsIn(list: string) {
  return list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

function logTo(name: string) {
  if (SOAK_LOGS) mkdirSync(SOAK_LOGS, { recursive: true });
  return (line: string) =>
    SOAK_LOGS && appendFileSync(join(SOAK_LOGS, `${name}.log`), `${new Date().toISOString().slice(11, 22)} ${line}\n`);
}

function describe(tallies: Tally[]) {
  return (['actions', 'faults', 'outcomes', 'changes'] as const)
    .map((table) => {
      const sums: Record<string, number> = {};
      for (const [kind, count] of tallies.flatMap((tally) => Object.entries(tally[table])))
        sums[kind] = (sums[kind] ?? 0) + count;
      const kinds = Object.entries(sums).map(([kind, count]) => `${kind} ${count}`);
      return `  ${Object.values(sums).reduce((a, b) => a + b, 0)} ${table}: ${kinds.sort().join(', ')}`;
    })
    .join('\n');
}

/** The name of the first check that objected. */
const checkOf = (failure?: Error) => failure && (/^ *([a-z-]+): /m.exec(failure.message)?.[1] ?? 'other');

test('the rules hold under many faults at once', { timeout: 0 }, async () => {
  const scripts: [string, Script][] = SOAK_SCRIPT
    ? SOAK_SCRIPT.split(',').map((file, index) => [`script-${index + 1}`, JSON.parse(readFileSync(file, 'utf8'))])
    : seedsIn(SOAK_SEEDS).map((seed) => [`seed-${seed}`, generate(seed, Number(SOAK_ACTIONS))]);
  expect(scripts).not.toEqual([]);
  const tallies: Tally[] = [];
  const failures: string[] = [];

  async function work() {
    let leased: Promise<Plane> | undefined;
    const plane = () => (leased ??= leasePlane().then((lease) => lease.plane));
    for (let next; (next = scripts.shift());) {
      const [name, script] = next;
      const { tally, played, failure } = await soak(script, plane, logTo(name));
      tallies.push(tally);
      say(`${name} ${failure ? `FAILED after ${played} steps: ${failure.message}` : 'passed'}\n${describe([tally])}`);
      if (!failure) continue;
      const failsAlike = async (steps: Script['steps']) =>
        checkOf((await soak({ ...script, steps }, plane, logTo(`${name}-shrinking`))).failure) === checkOf(failure);
      const steps = await shrink(script.steps.slice(0, played), failsAlike, Number(SOAK_SHRINK));
      say(`The shortest script of ${name} that failed, for SOAK_SCRIPT:\n${print({ ...script, steps })}`);
      failures.push(`${name}: ${failure.message}`);
    }
  }
  await Promise.all(Array.from({ length: Number(SOAK_CLUSTERS) }, work));
  say(`${tallies.length} scripts, ${failures.length} failed\n${describe(tallies)}`);
  expect(failures).toEqual([]);
});
