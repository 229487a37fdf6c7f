// The `console` and `yaml` blocks of a page, and whether a command's real output is the one that the page shows.
import { PHASES } from '../../contract/status.ts';

export type Step = { is: 'command'; line: string; exitCode: number; shown: string[] } | { is: 'edit'; yaml: string };

export function stepsIn(markdown: string): Step[] {
  return [...markdown.matchAll(/^```(console|yaml)\n(.*?)^```/gms)].flatMap(([, language, block]): Step[] => {
    if (language === 'yaml') return [{ is: 'edit', yaml: block }];
    const commands = block.split(/^\$ /m).slice(1);
    return commands.map((command) => {
      const [first, ...shown] = command.split('\n');
      const [line, comment = ''] = first.split(/ +# /);
      return { is: 'command', line, exitCode: Number(/exits (\d+)/.exec(comment)?.[1] ?? 0), shown };
    });
  });
}

export function wordsOf(line: string) {
  return line.match(/"[^"]*"|'[^']*'|\S+/g)!.map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
}

/** The random end of a host's name or a run's ID. */
export const SUFFIX = /(?<=-)[0-9a-f]{7,8}\b(?!-\w{4}-)/;

/** What differs from run to run. Where a page has one of these, the output may have any other of the kind. */
const VARYING = [
  /…/,
  SUFFIX,
  /\d{4}-\d\d-\d\dT[\d:]+Z/,
  /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/,
  /\d+\.\d+\.\d+\.\d+(?::\d+)?/,
  /\b(?:\d+m )?\d+ ?[sm]\b/,
  /\b\d{4,}\b/,
  /\w+@[\w.-]*\w/,
];
const TOKEN = new RegExp(`${VARYING.map(({ source }) => `(${source})`).join('|')}|[^]`, 'g');

/** A command polls its run, so which phases it prints is a matter of timing. Only their wording is checked. */
const isProgress = (line: string) =>
  Object.values(PHASES).some((phase) => new RegExp(`^[\\w-]+: ${phase}($|; | \\()`).test(line));

/** The widths of a table's columns follow the names in it. */
const comparable = (lines: string[]) =>
  lines.map((line) => line.trim().replace(/ +/g, ' ')).filter((line) => line !== '' && !isProgress(line));

/**
 * Undefined if the output is not the one shown. Otherwise the real suffix for each that is shown.
 * `…` stands for any text within a line, and alone for any number of lines.
 */
export function match(shown: string[], output: string): [shown: string, real: string][] | undefined {
  const suffixes: string[] = [];
  const patternOf = (token: string, ...groups: unknown[]) => {
    const kind = VARYING.find((_, index) => groups[index] !== undefined);
    if (!kind) return token.replace(/[^\w ]/, '\\$&');
    if (token === '…') return '.*';
    if (kind === SUFFIX) suffixes.push(token);
    return kind === SUFFIX ? `(${kind.source})` : kind.source;
  };
  const lines = comparable(shown).map((line) => (line === '…' ? '(?:.*\n)*?' : `${line.replace(TOKEN, patternOf)}\n`));
  const real = comparable(output.split('\n')).map((line) => `${line}\n`);
  const found = new RegExp(`^${lines.join('')}$`).exec(real.join(''));
  return found ? suffixes.map((suffix, index) => [suffix, found[index + 1]]) : undefined;
}
