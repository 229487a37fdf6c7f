// The runs of a scenario, kept in a file of JSON lines so that a sweep can be made in parts.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { ROOT } from '../harness/paths.ts';
import type { RunReport } from './sweep.ts';

const COMMIT = execFileSync('git', ['describe', '--always', '--dirty'], { cwd: ROOT, encoding: 'utf8' }).trim();

interface Line {
  scenario: string;
  commit: string;
  is: RunReport['is'];
  cases: string[];
}

export class Results {
  readonly #lines: Line[];

  constructor(
    private readonly scenario: string,
    private readonly file: string | undefined,
  ) {
    const text = file ? readFileSync(file, { encoding: 'utf8', flag: 'a+' }) : '';
    const lines: Line[] = text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
    this.#lines = lines.filter((line) => line.scenario === scenario);
  }

  add({ is, cases }: RunReport) {
    const line = { scenario: this.scenario, commit: COMMIT, is, cases };
    this.#lines.push(line);
    if (this.file) appendFileSync(this.file, `${JSON.stringify(line)}\n`);
  }

  /** Each case counts once, by the last run that met it. */
  cases(is: Line['is']) {
    const last = new Map(this.#lines.flatMap((line) => line.cases.map((name) => [name, line.is] as const)));
    return new Set([...last.keys()].filter((name) => last.get(name) === is));
  }

  /** `all` has the cases of this part's recording. Another part's may have had a few more or fewer. */
  summary(all: string[]) {
    const [passed, failed] = [this.cases('passed'), this.cases('failed')];
    const left = all.filter((name) => !passed.has(name) && !failed.has(name)).length;
    const commits = [...new Set(this.#lines.map(({ commit }) => commit))].join(', ');
    const counts = `${passed.size} passed and ${failed.size} failed in ${this.#lines.length} runs`;
    return `${all.length} cases, of which ${left} have not run. ${counts}, at ${commits}`;
  }
}
