// From the schema's issues to places in the file, causes and suggestions.
import type { z } from 'zod';
import { issueMessage } from '../../text/issues.ts';
import { nearMatch } from '../../text/near-match.ts';
import { type JsonSchema, knownKeys, schemaAt } from '../json-schema.ts';
import { fieldName, type Mistake, type Position, shown } from './mistake.ts';
import type { Entry, Tree } from './tree.ts';

type Issue = z.core.$ZodIssue;

const KINDS: Partial<Record<string, string>> = {
  boolean: 'expected true or false. Write one of the two, without quotes.',
  int: 'expected a whole number. Write digits only, without quotes or a unit.',
  number: 'expected a whole number. Write digits only, without quotes or a unit.',
  object: 'expected a mapping. Write `key: value` lines, with a space after each colon and no leading hyphen.',
  record: 'expected a mapping. Write `key: value` lines, with a space after each colon and no leading hyphen.',
  string: 'expected text. Write one value, in quotes.',
};

/** Words for the issues that the schema has none of its own for. */
export function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return KINDS[issue.expected];
    case 'invalid_value': {
      const values = issue.values.map(String);
      const near = typeof issue.input === 'string' && values.length > 1 && suggest(issue.input, values);
      return `not a known value. ${near ? `Did you mean ${near}?` : `Write ${values.join(' or ')}.`}`;
    }
    case 'too_big':
      return `${issue.origin === 'number' ? 'too large' : 'too long'}. The most is ${issue.maximum}.`;
    case 'too_small':
      return `too small. It must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.`;
    default:
      return undefined;
  }
}

export function explainIssues(issues: Issue[], tree: Tree, schema: JsonSchema): Mistake[] {
  const keysAt = (path: PropertyKey[]): string[] => knownKeys(path.reduce<JsonSchema | undefined>(schemaAt, schema));
  const unknown = issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({ key, parent: issue.path, meant: suggest(key, keysAt(issue.path)) }))
      : [],
  );
  // A key that is misspelled is not reported as missing too.
  const misspelled = new Set(unknown.map(({ parent, meant }) => [...parent, meant].join('.')));
  return [
    ...unknown.map(({ key, parent, meant }) => {
      const { at, path } = locate(tree, [...parent, key]);
      const advice = meant ? `Did you mean ${meant}?` : `The keys here are ${keysAt(parent).join(', ')}.`;
      return { at, message: `${fieldName(path)} is an unknown key. ${advice}` };
    }),
    ...issues
      .filter((issue) => issue.code !== 'unrecognized_keys')
      .filter((issue) => locate(tree, issue.path).found || !misspelled.has(issue.path.join('.')))
      .map((issue) => explain(issue, tree)),
  ];
}

function explain(issue: Issue, tree: Tree): Mistake {
  const { at, path, found } = locate(tree, issue.path);
  if (!found && issue.code !== 'custom') {
    const key = shown(String(issue.path.at(-1)));
    return { at, message: `${fieldName(path)} lacks ${key}. Add it, with a value.` };
  }
  if (found?.kind === 'scalar' && found.value === null && issue.code !== 'invalid_key') {
    return { at: found.at, message: `${fieldName(path)} has no value. Give it one ("" for empty text), or remove it.` };
  }
  const isQuotedNumber =
    issue.code === 'invalid_value' &&
    found?.kind === 'scalar' &&
    typeof found.value === 'string' &&
    issue.values.includes(Number(found.value));
  const message = (isQuotedNumber && KINDS.int) || issueMessage(issue);
  return {
    at: found?.kind === 'scalar' && issue.code !== 'invalid_key' ? found.at : at,
    message: `${fieldName(found ? path : issue.path)}: ${/[.?]$/.test(message) ? message : `${message}. See docs/spec.md.`}`,
  };
}

/** The deepest part of the path that the file has, and the value there if that is all of it. */
function locate(root: Tree, wanted: PropertyKey[]): { at: Position; path: PropertyKey[]; found?: Tree } {
  let here: Entry = { keyAt: root.at, value: root };
  const path: PropertyKey[] = [];
  for (const step of wanted) {
    const { value } = here;
    // The schema sees a list where one value was written, and a mapping where a taint was written as text.
    if (value.kind === 'scalar' || (value.kind === 'map' && typeof step === 'number')) continue;
    const item = value.kind === 'list' ? value.items[Number(step)] : undefined;
    const next = value.kind === 'map' ? value.entries.get(String(step)) : item && { keyAt: item.at, value: item };
    if (!next) return { at: here.keyAt, path };
    here = next;
    path.push(step);
  }
  return { at: here.keyAt, path, found: here.value };
}

/** Also sees through `server_types` and `SERVERTYPES`. */
function suggest(word: string, known: string[]): string | undefined {
  const bare = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, '');
  return known.find((name) => bare(name) === bare(word)) ?? nearMatch(word, known);
}
