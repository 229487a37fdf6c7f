import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { program } from '../../cli/program.ts';
import { longFormSchema } from '../../contract/spec/json-schema.ts';
import { ROOT } from '../harness/paths.ts';
import { commandReference, specReference } from './reference.ts';

test.each([
  ['docs/spec.md', () => specReference(longFormSchema())],
  ['docs/cli.md', () => commandReference(program)],
])('%s is current (--update rewrites it)', async (page, generate) => {
  const filepath = join(ROOT, page);
  const [written] = /^[^]*<!-- The rest is generated .*-->\n/.exec(readFileSync(filepath, 'utf8'))!;
  const text = await format(`${written}\n${generate()}`, { ...(await resolveConfig(filepath)), filepath });
  await expect(text).toMatchFileSnapshot(filepath);
});
