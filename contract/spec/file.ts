// A spec file as people write it, and every mistake in it at once.
import { Failure } from '../failures.ts';
import { capped } from '../text/words.ts';
import { applicableSpecSchema } from './applicable.ts';
import { repairs } from './file/damage.ts';
import { explainIssues, wordIssue } from './file/explain.ts';
import type { Mistake } from './file/mistake.ts';
import { readSyntax, type Syntax } from './file/syntax.ts';
import { buildTree } from './file/tree.ts';
import { toWritten } from './file/written.ts';
import { longFormSchema } from './json-schema.ts';
import { MAX_SPEC_BYTES, type Spec, specSchema, type WrittenSpec } from './spec.ts';

export const MAX_SPEC_FILE_BYTES = 256 * 1024;
const MOST_MISTAKES_SHOWN = 50;

export interface SpecFile {
  /** With anchors and merges resolved, and without `x-` keys and empty ones. */
  written: WrittenSpec;
  spec: Spec;
}

/** A file to `apply` is held to more rules than one that is only read. */
export type SpecUse = 'read' | 'apply';

/** Throws `InvalidSpec`, with a line `file:line:column: cause. suggestion` for each mistake. */
export function parseSpecFile(text: string, fileName: string, use: SpecUse = 'read'): SpecFile {
  if (Buffer.byteLength(text) > MAX_SPEC_FILE_BYTES) throw specFileTooLarge(fileName);
  // A lone CR ends a line in YAML, but not for the parser.
  const source = text.replace(/\r\n?/g, '\n');
  const syntax = readSyntax(source);
  const result =
    syntax.damage.length > 0 ? [...syntax.damage, ...mistakesOnceRepaired(source, use)] : interpret(syntax, use);
  if (!Array.isArray(result)) return result;
  const lines = result
    .toSorted((a, b) => a.at.line - b.at.line || a.at.col - b.at.col)
    .map(({ at, message }) => `${fileName}:${at.line}:${at.col}: ${message}`);
  throw new Failure('InvalidSpec', capped([...new Set(lines)], MOST_MISTAKES_SHOWN, '\n'));
}

export function specFileTooLarge(fileName: string): Failure {
  return new Failure(
    'InvalidSpec',
    `${fileName}:1:1: The file is larger than ${MAX_SPEC_FILE_BYTES / 1024} KiB. Check that it is a spec, and move large files into a snapshot.`,
  );
}

function interpret(syntax: Syntax, use: SpecUse): SpecFile | Mistake[] {
  // After a syntax error the parsed values are unreliable, so only the syntax errors are reported.
  if (syntax.mistakes.length > 0) return syntax.mistakes;
  const { tree, mistakes } = buildTree(syntax);
  if (!tree) return mistakes;

  const schema = longFormSchema();
  const written = toWritten(tree, schema);
  mistakes.push(...written.mistakes);
  if (Buffer.byteLength(JSON.stringify(written.value)) > MAX_SPEC_BYTES) {
    const message = `The spec is larger than ${MAX_SPEC_BYTES / 1024} KiB as JSON. Move large files into a snapshot.`;
    return [...mistakes, { at: tree.at, message }];
  }

  const parsed = (use === 'apply' ? applicableSpecSchema : specSchema).safeParse(written.value, { error: wordIssue });
  if (parsed.success) {
    return mistakes.length > 0 ? mistakes : { written: written.value as WrittenSpec, spec: parsed.data };
  }
  const reported = new Set(mistakes.map(({ at }) => at));
  return [...mistakes, ...explainIssues(parsed.error.issues, tree, schema).filter(({ at }) => !reported.has(at))];
}

/** What would still be wrong under the repair that fits best. */
function mistakesOnceRepaired(text: string, use: SpecUse): Mistake[] {
  const [fewest = []] = repairs(text)
    .map((repaired) => readSyntax(repaired))
    .filter(({ mistakes }) => mistakes.length === 0)
    .map((syntax) => interpret(syntax, use))
    .map((result) => (Array.isArray(result) ? result : []))
    .sort((a, b) => a.length - b.length);
  return fewest;
}
