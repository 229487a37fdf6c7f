import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { program } from '../../cli/program.ts';
import { ROOT } from '../harness/paths.ts';
import { leavesOf } from './reference.ts';
import { wordsOf } from './transcript.ts';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const filesIn = (folder: string, name: RegExp) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => name.test(file) && !file.startsWith('fixtures'))
    .map((file) => join(folder, file));
const withoutBlocks = (page: string) => read(page).replace(/^ *```[^]*?^ *```/gm, '');
const pages = ['README.md', ...filesIn('docs', /\.md$/)];

/** An anchor is a heading, as GitHub shortens it. */
function exists(target: string) {
  const [path, anchor] = target.split('#');
  if (!existsSync(join(ROOT, path))) return false;
  const shortened = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  return (
    !anchor ||
    withoutBlocks(path)
      .match(/(?<=^#+ ).*/gm)!
      .map(shortened)
      .includes(anchor)
  );
}

function linksOf(page: string) {
  const links = withoutBlocks(page).match(/(?<=\]\()(?!https?:)[^)]+/g) ?? [];
  return links.map((link) => (link.startsWith('#') ? page + link : join(dirname(page), link)));
}

test('every link leads to a file, and to a heading if it names one', () => {
  const broken = pages.flatMap((page) => linksOf(page).flatMap((link) => (exists(link) ? [] : `${page}: ${link}`)));
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  expect(linksOf('README.md')).toEqual(expect.arrayContaining(pages.slice(1)));
});

test('every page that a message, a comment or an example names exists', () => {
  const folders = [...JSON.parse(read('tsconfig.json')).include, 'bench', 'deploy', 'examples', 'live', 'test'];
  const files = [...folders.flatMap((folder) => filesIn(folder, /\.(ts|mjs|yaml)$/)), 'docker-compose.yml'];
  const named = new Set(files.flatMap((file) => read(file).match(/(?<![\w/])docs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []));
  expect(named).toContain('docs/runbook.md');
  expect([...named].filter((target) => !exists(target))).toEqual([]);
});

test('every task page is followed by a test', () => {
  const tests = filesIn('test', /\.test\.ts$/)
    .map(read)
    .join();
  expect(filesIn('docs/tasks', /\.md$/).filter((page) => !tests.includes(`openPage(rig, '${page}'`))).toEqual([]);
});

test('every command that a page gives exists, with its options', () => {
  const code = pages.flatMap((page) => read(page).match(/```[^]*?```|`[^`\n]+`/g) ?? []);
  const lines = code.flatMap((text) => text.match(/(?<=(?:^|^\$ |`)fleetwright )[a-z][^`#\n]*/gm) ?? []);
  const isKnown = (line: string) => {
    const [, command] = leavesOf(program).find(([name]) => `${line} `.startsWith(`${name} `)) ?? [];
    const flags = command?.options.flatMap(({ short, long }) => [short, long]);
    if (!flags) return /^help\b/.test(line) || program.commands.some((group) => group.name() === line);
    return wordsOf(line).every((word) => !word.startsWith('-') || flags.includes(word));
  };
  expect(lines).toContain('schedule set --every 10m');
  expect(lines.filter((line) => !isKnown(line))).toEqual([]);
});
