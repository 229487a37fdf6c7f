import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Ajv } from 'ajv';
import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseSpecFile } from '../../../contract/spec/file.ts';
import { specJsonSchema } from '../../../contract/spec/json-schema.ts';
import { longhornRecipe } from '../../../contract/spec/recipes.ts';

const inRepo = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const textOf = (path: string) => readFileSync(inRepo(path), 'utf8');
const examples = readdirSync(inRepo('examples')).filter((name) => name.endsWith('.yaml'));
const validate = new Ajv({ strict: false, validateFormats: false }).compile(specJsonSchema());

test.each(examples)('%s is a spec, also to the JSON Schema', (name) => {
  const text = textOf(`examples/${name}`);
  expect(parseSpecFile(text, name).spec.name).toBe('prod');
  validate(parse(text, { merge: true }));
  expect(validate.errors).toBeNull();
});

test.each([{ lables: {} }, { count: 'three' }, { taints: 'no effect' }, { locations: [] }, { locations: undefined }])(
  'the JSON Schema refuses a pool with %o',
  (change) => {
    const written = parse(textOf('examples/minimal.yaml'));
    Object.assign(written.pools.workers, change);
    expect(validate(written)).toBe(false);
  },
);

test('docs/spec.schema.json is current (vitest --update rewrites it)', async () => {
  const filepath = inRepo('docs/spec.schema.json');
  const text = await format(JSON.stringify(specJsonSchema()), { ...(await resolveConfig(filepath)), filepath });
  await expect(text).toMatchFileSnapshot(filepath);
});

test('the Longhorn example is the recipe that init writes', () => {
  const { gates, hooks, cloudInit } = parseSpecFile(textOf('examples/longhorn.yaml'), 'longhorn').written.pools
    .storage!;
  expect({ gates, hooks, cloudInit }).toEqual(longhornRecipe);
});
