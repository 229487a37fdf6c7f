import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Ajv } from 'ajv';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { readSpecFile } from '../../../cli/spec-file.ts';
import { Failure } from '../../../contract/failures.ts';
import { MAX_SPEC_FILE_BYTES, parseSpecFile } from '../../../contract/spec/file.ts';
import { specJsonSchema } from '../../../contract/spec/json-schema.ts';
import { parseSpec } from '../../../contract/spec/spec.ts';
import { templateOf } from '../../../domain/host/drift.ts';

const BASE = `apiVersion: fleetwright/v1
name: prod
k3s:
  version: v1.34.3+k3s1
  server: https://10.0.0.2:6443
hetzner: { network: prod }
pools:
  web:
    count: 3
    serverTypes: [cx33]
    locations: [fsn1]
`;
const read = (text: string) => parseSpecFile(text, 'c.yaml');
/** The lines start at line 12, column 5. */
const inPool = (...lines: string[]) => BASE + lines.map((line) => `    ${line}\n`).join('');
const poolOf = (text: string) => read(text).spec.pools.web!;

function mistakes(text: string) {
  try {
    read(text);
  } catch (error) {
    if (error instanceof Failure && error.type === 'InvalidSpec') return error.message.split('\n');
    throw error;
  }
  return [];
}

describe('means the same with', () => {
  const base = inPool('cloudInit:', '  commands:', '    - |', '      one', '      two');
  test.each(
    Object.entries({
      CRLF: base.replaceAll('\n', '\r\n'),
      CR: base.replaceAll('\n', '\r'),
      'a BOM': `\ufeff${base}`,
      'a BOM before a comment': `\ufeff# prod\n---\n${base}`,
      'document markers': `---\n${base}---\n# the end\n`,
      'a YAML 1.1 directive': `%YAML 1.1\n---\n${base}`,
      comments: base.replace('count: 3', 'count: 3\t# three'),
      capitals: base.replace('cx33', 'CX33').replace('fsn1', 'FSN1'),
      'one value for a list': base.replace('[cx33]', 'cx33'),
      'a padded number': base.replace('count: 3', 'count: 03'),
      'JSON with tabs': JSON.stringify({ $schema: 'spec.schema.json', ...read(base).written }, null, '\t'),
      'blank collections': `${base}    labels:\n    taints:\n    hooks:\n      preDrain:\ntimeouts:\n`,
      'a spelled-out null': `${base}    repair: null\n    maxAge: ~\n`,
    }),
  )('%s', (_name, text) => expect(read(text).spec).toEqual(read(base).spec));
});

describe('labels and taints as other tools write them', () => {
  const fitsSchema = new Ajv({ strict: false, validateFormats: false }).compile(specJsonSchema());
  const everywhere = (labels: string) =>
    inPool(
      `labels: ${labels}`,
      `serverLabels: ${labels}`,
      ...(labels.length > 2 ? [`image: { selector: ${labels} }`] : []),
      `gates: { value: { apiVersion: v1, kind: Pod, selector: ${labels}, path: .a, equals: b } }`,
    ) + `statefulSets: { namespace: db, selector: ${labels}, preDelete: { image: a, command: [b] } }\n`;

  test.each([
    [everywhere('[]'), everywhere('{}')],
    [everywhere('a=b'), everywhere('{ a: b }')],
    [everywhere('[z=1.10, example.com/a=, z=1.10]'), everywhere('{ example.com/a: "", z: "1.10" }')],
    [everywhere('[{ key: a, value: 3 }, constructor=x]'), everywhere('{ a: "3", constructor: x }')],
    [inPool('taints: [{ key: a, value: "b:NoExecute" }]'), inPool('taints: a=b:NoExecute')],
    [
      inPool('startupTaints: [{ key: a, value: ":NoSchedule" }, b:NoExecute]'),
      inPool('startupTaints: [a:NoSchedule, b:NoExecute]'),
    ],
  ])('form %# means the same as a file, as JSON and to the JSON Schema', (text, plain) => {
    const [{ spec }, expected] = [read(text), read(plain).spec];
    expect(spec).toEqual(expected);
    expect(parseSpec(parse(text))).toEqual(expected);
    expect(templateOf(spec, spec.pools.web!, {}).digests).toEqual(
      templateOf(expected, expected.pools.web!, {}).digests,
    );
    expect(fitsSchema(parse(text))).toBe(true);
  });

  test('a mapping of key and value is two labels, and True in a pair stays as written', () => {
    expect(poolOf(inPool('labels: { key: a, value: b }')).labels).toEqual({ key: 'a', value: 'b' });
    expect(poolOf(inPool('labels: [{ key: a, value: True }]')).labels).toEqual({ a: 'True' });
  });

  test.each([
    ['a=c', /^c.yaml:14:9: pools.web.labels\[1\]: a has another value earlier/],
    ['gpu', /^c.yaml:14:9: pools.web.labels\[1\]: expected key=value/],
    ['c: d', /^c.yaml:14:9: .* expected key=value/],
    ['key: c', /^c.yaml:14:9: .* expected key=value/],
    ['[c=d]', /^c.yaml:14:9: .* expected key=value/],
    ['c = d', /^c.yaml:14:9: .* not a label key/],
    ['c=d,e=f', /^c.yaml:14:9: .* not a label value/],
    ['fleetwright/pool=x', /^c.yaml:14:9: .* reserved/],
    ['{ key: c, value: 007 }', /^c.yaml:14:26: .* Put it in quotes: "007"/],
    ['node-role.kubernetes.io/master=true', /^c.yaml:12:5: .* control plane/],
  ])('the item %s is refused', (item, line) => {
    const text = inPool('labels:', '  - a=b', `  - ${item}`);
    expect(mistakes(text)[0]).toMatch(line);
    if (!item.includes('007')) expect(() => parseSpec(parse(text))).toThrow(/pools.web.labels/);
  });

  test('an empty list is no image selector', () => {
    expect(mistakes(inPool('image: { selector: [] }'))[0]).toMatch(/would match every snapshot/);
  });
});

test('anchors and merges are resolved in what is stored', () => {
  const anchors = 'x-a: &a { count: 1, spread: true, repair: {} }\nx-b: &b { spread: false, maxAge: 1h30m }\n';
  const { written, spec } = read(anchors + inPool('<<: [*a, *b]', 'repair: null'));
  expect(Object.keys(written)).not.toContain('x-a');
  expect(written.pools.web).toEqual({
    count: 3,
    serverTypes: ['cx33'],
    locations: ['fsn1'],
    spread: true,
    maxAge: '1h30m',
  });
  expect(parseSpec(JSON.parse(JSON.stringify(written)))).toEqual(spec);
  expect(spec.pools.web!.maxAge).toBe(5_400_000);
});

test('text that looks like something else stays as written', () => {
  expect(poolOf(inPool('labels: { a: no, b: True, c: 3, 1.10: d }')).labels).toEqual({
    a: 'no',
    b: 'True',
    c: '3',
    '1.10': 'd',
  });
  const gate = 'gates: { value: { apiVersion: v1, kind: Pod, path: .a, equals: True } }';
  expect(poolOf(inPool(gate)).gates).toMatchObject([{ equals: ['True'] }]);
  expect(poolOf(inPool('spread: True')).spread).toBe(true);
});

test('all mistakes come at once, in the order of the file', () => {
  const text = inPool('count: 4', 'lables: {}', 'image: { selector: { a: b }, version: 1.30 }');
  expect(mistakes(text.replace('  server:', '\tserver:'))).toEqual([
    'c.yaml:5:1: This line is indented with a tab, which YAML forbids. Use spaces.',
    'c.yaml:12:5: The key count is a duplicate of the one on line 9. Keep one of the two.',
    'c.yaml:13:5: pools.web.lables is an unknown key. Did you mean labels?',
    'c.yaml:14:43: pools.web.image.version: 1.30 is read as the number 1.3. Put it in quotes: "1.30".',
  ]);
});

test.each([
  [BASE.replace('v1.34.3+k3s1', '1.30'), /^c.yaml:4:12: k3s.version: 1.30 is read as .* Write a full release/],
  [BASE.replace('v1.34.3+k3s1', '1.34'), /^c.yaml:4:12: k3s.version: expected a full k3s release/],
  [BASE.replace('serverTypes', 'server_types'), /^c.yaml:10:5: .* Did you mean serverTypes\?$/],
  [BASE.replace('    count: 3\n', ''), /^c.yaml:8:3: pools.web.count: a pool without autoscale needs this/],
  [BASE.replace('    locations: [fsn1]\n', ''), /^c.yaml:8:3: pools.web lacks locations/],
  [BASE.replace('count: 3', 'count:'), /^c.yaml:9:11: pools.web.count has no value/],
  [BASE.replace('count: 3', 'count: "3"'), /^c.yaml:9:12: .* without quotes/],
  [BASE.replace('count: 3', 'count: -1'), /at least 0/],
  [BASE.replace('[cx33]', 'cx33, cx43'), /^c.yaml:10:18: .* write several as \[a, b\]/],
  [BASE.replace('  web:', '  Web:'), /^c.yaml:8:3: pools.Web: use lower-case/],
  [BASE.replace('    count', '  \tcount'), /^c.yaml:9:3: .* tab/],
  [BASE.replace('name: prod', 'name: !env NAME'), /^c.yaml:2:7: .* Remove the tag/],
  [BASE.replace('name: prod', 'name: *name'), /^c.yaml:2:7: .* &name/],
  [BASE.replace('name: prod', 'name: a: b'), /^c.yaml:2:7: .* in quotes/],
  [`${BASE}---\n${BASE}`, /^c.yaml:12:1: A second document/],
  [`x-a: &a [*a]\n${BASE}`, /^c.yaml:1:10: No finished value/],
  [`x-a: &a { sprad: true }\n${inPool('<<: *a')}`, /^c.yaml:1:11: pools.web.sprad .* spread\?/],
  [inPool('<<: text'), /Only mappings can be merged/],
  [inPool('flavour: big'), /The keys here are count, serverTypes/],
  [inPool('\u00a0spread: true'), /\\u00a0spread .* Did you mean spread/],
  [inPool('spread: yes'), /expected true or false/],
  [inPool('repair:'), /repair is blank. Write `repair: {}`/],
  [inPool('image:'), /image is blank/],
  [inPool('image: ubuntu-24.04'), /image: expected a mapping/],
  [inPool('labels:', '  a:'), /labels.a has no value/],
  [inPool('labels: { a: 007 }'), /Put it in quotes: "007"/],
  [inPool('labels: { a: 2.0 }'), /Put it in quotes: "2.0"/],
  [inPool('labels: { __proto__: a }'), /not a usable key/],
  [inPool('maxAge: 90'), /expected a duration with a unit/],
  [inPool('taints: [a:NoSchedule, b:noschedule]'), /^c.yaml:12:28: pools.web.taints\[1\]: .* Did you mean NoSchedule/],
  [inPool('volumes: { size: 10, mount: /a, sise: 1 }'), /^c.yaml:12:37: pools.web.volumes.sise .* size\?/],
  [inPool('cloudInit: { files: { path: /a, content: a, mode: 0644 } }'), /Put it in quotes: "0644"/],
  [inPool('cloudInit: { commands: "a\\0b" }'), /NUL/],
  [inPool('hooks: { postJoin: { image: a, command: echo hello } }'), /no shell splits this/],
  ['# nothing\n', /^c.yaml:1:1: The file holds no spec/],
  [`${BASE}\`\`\`\n`, /^c.yaml:12:1: This is a Markdown code fence/],
  [BASE.replace('name: ', 'name:\u00a0'), /^c.yaml:2:6: This is a no-break space/],
  ['hello', /^c.yaml:1:1: The spec: expected a mapping/],
])('mistake %# gets one line, with its place, cause and suggestion', (text, line) => {
  expect(mistakes(text)).toEqual([expect.stringMatching(line)]);
});

test('a value is never repeated in an error, since it may be a secret', () => {
  const lines = mistakes(`token: hunter2\n${inPool('k3sConfig: { token: hunter2 }', 'spread: hunter2')}`);
  expect(lines).toHaveLength(3);
  expect(lines.join()).not.toContain('hunter2');
});

describe('refuses without delay', () => {
  const levels = (line: (level: number) => string) =>
    `x-0: &a0 { a: b }\n${Array.from({ length: 40 }, (_, level) => `x-${level + 1}: &a${level + 1} ${line(level)}\n`).join('')}`;
  test.each([
    ['a large file', `${BASE}#${'x'.repeat(MAX_SPEC_FILE_BYTES)}`, /larger than 256 KiB/],
    ['a large spec', inPool(`cloudInit: { commands: ${'x'.repeat(140_000)} }`), /larger than 128 KiB/],
    ['aliases of aliases', levels((n) => `[*a${n}, *a${n}, *a${n}]`), /Aliases expand/],
    ['merges of merges', levels((n) => `{ <<: [*a${n}, *a${n}, *a${n}] }`), /Aliases expand/],
    ['deep nesting', `a: ${'['.repeat(100)}${']'.repeat(100)}`, /nested more than 32/],
    ['very deep nesting', `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, /Nest less deeply/],
    ['a flood of keys', BASE + Array.from({ length: 9000 }, (_, n) => `k${n}: 1\n`).join(''), /and 8950 more$/],
  ])('%s', (_name, text, message) => expect(mistakes(text).join('\n')).toMatch(message));
});

describe('readSpecFile', () => {
  const folder = mkdtempSync(join(tmpdir(), 'fleetwright-spec-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  afterEach(() => vi.restoreAllMocks());
  const saved = (content: string | Buffer) => {
    writeFileSync(join(folder, 'c.yaml'), content);
    return join(folder, 'c.yaml');
  };
  const pipeIn = (chunks: Iterable<Buffer>) =>
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from(chunks) as typeof process.stdin);

  test('reads a file, and standard input', async () => {
    expect(await readSpecFile(saved(`\ufeff${BASE}`))).toEqual(read(BASE));
    pipeIn([Buffer.from(BASE)]);
    expect(await readSpecFile('-')).toEqual(read(BASE));
  });

  test('says what is wrong with the path or the bytes', async () => {
    await expect(readSpecFile(join(folder, 'absent'))).rejects.toThrow(/absent: There is no such file/);
    await expect(readSpecFile(folder)).rejects.toThrow(/This is a folder/);
    await expect(readSpecFile(saved(Buffer.from(`\ufeff${BASE}`, 'utf16le')))).rejects.toThrow(/Save it as UTF-8/);
    await expect(readSpecFile(saved('#'.repeat(MAX_SPEC_FILE_BYTES + 1)))).rejects.toThrow(/larger than/);
  });

  test('stops reading input that never ends', async () => {
    pipeIn({ [Symbol.iterator]: () => ({ next: () => ({ value: Buffer.alloc(65_536) }) }) });
    await expect(readSpecFile('-')).rejects.toThrow(/^<stdin>:1:1: The file is larger/);
  });
});

describe('with controlPlane', () => {
  const NO_SERVER = BASE.replace(/ {2}server: .*\n/, '');
  /** The block starts at line 11. */
  const withBlock = (...lines: string[]) =>
    `${NO_SERVER}controlPlane:\n${[...lines, 'serverTypes: cx23', 'locations: fsn1'].map((line) => `  ${line}\n`).join('')}`;

  test('k3s.server may be left out, and only then', () => {
    expect(read(withBlock('count: 3')).spec).toMatchObject({ k3s: { server: '' }, controlPlane: { count: 3 } });
    expect(mistakes(NO_SERVER)).toEqual([expect.stringMatching(/^c.yaml:3:1: k3s.server: .*https:/)]);
  });

  test("a server's flag is a boolean in any case of letters", () => {
    const { controlPlane } = read(withBlock('count: 3', 'k3sConfig: { secrets-encryption: True }')).spec;
    expect(controlPlane!.k3sConfig).toEqual({ 'secrets-encryption': true });
  });

  test.each([
    [['count: 4'], '12:10: controlPlane.count: expected 1, 3, 5 or 7'],
    [['count: "3"'], '12:10: controlPlane.count: expected a whole number. Write digits only, without quotes'],
    [
      ['count: 3', 'load_balancer: api'],
      '13:3: controlPlane.load_balancer is an unknown key. Did you mean loadBalancer?',
    ],
    [
      ['count: 3', 'k3sConfig: { cluster-init: true }'],
      '13:30: controlPlane.k3sConfig.cluster-init: a new member joins',
    ],
    [['count: 3', 'image:'], '13:9: controlPlane.image is blank'],
  ])('%j is a mistake', (lines, words) => {
    expect(mistakes(withBlock(...lines))).toEqual([expect.stringContaining(`c.yaml:${words}`)]);
  });
});
