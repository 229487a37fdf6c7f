import { expect, test } from 'vitest';
import { readStored } from '../../../contract/stored/read.ts';
import { recordSchema } from '../../../contract/stored/record.ts';
import { desiredCount, overwrites, sizeOf, withCountChange } from '../../../domain/pool/count.ts';
import { specOf, stateOf, withSpec } from '../../../domain/pool/record.ts';
import { server } from '../builders.ts';

const written = (pools) => ({
  apiVersion: 'fleetwright/v1',
  name: 'prod',
  k3s: { version: 'cluster', server: 'https://a' },
  hetzner: { network: 'n' },
  pools,
});
const pool = (count, more = {}) => ({ count, serverTypes: 'cx33', locations: 'fsn1', ...more });
const applied = (pools, previous?, servers = []) =>
  withSpec(previous, { written: written(pools), cluster: 'prod', networkId: 1 }, servers);
const count = (record, name = 'w') => desiredCount(specOf(record).pools[name], stateOf(record, name));

test('a manual change counts once however often it is written, and never below zero', () => {
  const raise = (record) => withCountChange(record, 'w', 'added', 'a');
  expect(count(raise(raise(applied({ w: pool(1) }))))).toBe(2);
  expect(count(raise(withCountChange(applied({ w: pool(0) }), 'w', 'removed', 'b')))).toBe(1);
});

test('a file that would undo a manual change is told apart from one that has taken it up', () => {
  const record = withCountChange(applied({ w: pool(1) }), 'w', 'added', 'a');
  expect(overwrites(record, applied({ w: pool(1) }))).toEqual([{ pool: 'w', current: 2, file: 1 }]);
  expect(overwrites(record, applied({ w: pool(2) }))).toEqual([]);
  expect(count(applied({ w: pool(2) }, record))).toBe(2);
});

test('a pool that leaves the spec keeps its gates for as long as it has hosts', () => {
  const before = applied({ constructor: pool(1, { gates: { available: { name: 'db' } } }) });
  const after = applied({}, before, [server('a', { labels: { 'fleetwright/pool': 'constructor' } })]);
  expect(specOf(after).pools.constructor).toMatchObject({ count: 0, gates: [{ name: 'db' }] });
  expect(applied({}, after).retired).toEqual({});
});

test('a newer or a damaged record is refused', () => {
  const read = (text) => () => readStored(recordSchema, text, 'The record');
  expect(read(JSON.stringify({ ...applied({}), format: 2 }))).toThrow(
    'The record has format 2, and this worker knows only 1',
  );
  expect(read('{')).toThrow('The record is damaged (not JSON)');
});

const member = (name, replaces?) =>
  server(name, { labels: replaces ? { 'fleetwright/replaces': `${server(replaces).id}` } : {} });

test.for([
  [
    'a joining server does not count',
    [member('a'), server('b', { labels: { 'fleetwright/state': 'joining' } })],
    [],
    1,
  ],
  ['a host and its replacement count once', [member('a'), member('b', 'a')], [], 1],
  ['also while the old one is being deleted', [member('a'), member('b', 'a')], ['a'], 1],
  ['a second replacement counts on its own', [member('a'), member('b', 'a'), member('c', 'a')], [], 2],
  ['a host whose deletion was sent does not count', [member('a'), member('b')], ['b'], 1],
])('%s', ([, servers, deleting, size]) => {
  const journals = deleting.map((host) => ({ host, journal: { stage: 'deleting' } }));
  expect(sizeOf(servers, journals)).toBe(size);
});
