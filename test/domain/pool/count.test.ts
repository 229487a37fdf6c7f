import { expect, test } from 'vitest';
import { readStored } from '../../../contract/stored/read.ts';
import { recordSchema } from '../../../contract/stored/record.ts';
import { autoscaleWarnings, withAutoscaledCounts, withPurchases } from '../../../domain/pool/autoscaled.ts';
import { desiredCount, overwrites, sizeOf, withCount, withCountChange } from '../../../domain/pool/count.ts';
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
  withAutoscaledCounts(
    withSpec(previous, { written: written(pools), cluster: 'prod', networkId: 1 }, servers),
    previous,
    servers,
  );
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

const elastic = (start?: number, autoscale = {}) => ({ w: pool(start, { autoscale: { max: 9, ...autoscale } }) });
const grown = ['a', 'b', 'c'].reduce(
  (record, host) => withCountChange(record, 'w', 'added', host),
  applied(elastic(2)),
);
const fiveServers = [...'abcde'].map((name) => server(name, { labels: { 'fleetwright/pool': 'w' } }));

test.each([
  ['starts at min', applied(elastic(undefined, { min: 1 })), 1],
  ['starts at its count', applied(elastic(2), applied({ w: pool(4) })), 2],
  ['starts at the count that it had', applied(elastic(), applied({ w: pool(4) })), 4],
  ['starts at the hosts that it has, if the record is lost', applied(elastic(2), undefined, fiveServers), 5],
  ['keeps its count through an apply', applied(elastic(7), grown), 5],
  [
    'keeps it through a rename',
    applied({ w: { ...elastic(2).w, renamedFrom: 'v' } }, applied({ v: { ...elastic().w, renamedFrom: 'w' } }, grown)),
    5,
  ],
  ['keeps it when its changes are added up', withPurchases(grown, [], [{ host: 'c' }]), 5],
  ['follows a lower max, and does not spring back', applied(elastic(2), applied(elastic(2, { max: 3 }), grown)), 3],
  ['is scaled by hand', withCount(withPurchases(grown, [], []), 'w', 1, 0), 1],
  ['goes by the file again without autoscale', applied({ w: pool(2) }, grown), 2],
  ['has none once it has left the spec', applied({}, applied(elastic(2, { min: 2 })), fiveServers), 0],
])('a pool with autoscale %s', (_, record, expected) => {
  expect(count(record)).toBe(expected);
});

test('nothing takes the count of such a pool past its bounds, and a count that is ignored draws a warning', () => {
  expect(() => withCount(grown, 'w', 10, 0)).toThrow('Pool w cannot have 10 hosts, as its autoscale.max is 9.');
  expect(() => withCountChange(applied(elastic(9)), 'w', 'added', 'a')).toThrow('autoscale.max is 9');
  expect(overwrites(grown, applied(elastic(2), grown))).toEqual([]);
  expect(autoscaleWarnings(applied(elastic(2), grown), grown)).toEqual([]);
  expect(autoscaleWarnings(applied(elastic(7), grown), grown)).toEqual([
    expect.stringMatching(/^Pool w stays at 5 hosts/),
  ]);
});
