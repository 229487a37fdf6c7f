import { expect, test } from 'vitest';
import { hostPathWarnings, judgeHostData, localityOf } from '../../../domain/disruption/host-data.ts';
import { equalTo } from '../../../domain/objects/selectors.ts';
import { node, object, ownedBy, pod, poolWith, volume } from '../builders.ts';

const HOSTNAME = 'kubernetes.io/hostname';
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const zone = { 'topology.kubernetes.io/zone': 'z' };
const facts = {
  node: node('a', { labels: { [HOSTNAME]: 'a', disk: 'one', ...zone } }),
  pool: poolWith({ drain: { sharedPaths: '/nfs' } }),
  member: true,
  others: [node('b', { labels: { [HOSTNAME]: 'b' } })],
  pods: [],
};
const usedOn = (name) => ({ pods: [pod('p', { node: name, claims: ['c'] })] });
const on = (labels) => ({ affinity: [equalTo(labels)] });
const csi = (driver) => ({ source: { is: 'csi', driver } });
const lastWorker = {
  others: [
    node('cp', {
      labels: { [CONTROL_PLANE]: 'true' },
      taints: [{ key: 'CriticalAddonsOnly', value: '', effect: 'NoExecute' }],
    }),
  ],
};

test.each([
  ['a hostPath in use here', {}, usedOn('a'), 'written'],
  ['a hostPath in use elsewhere', {}, usedOn('b'), 'elsewhere'],
  ['an idle hostPath', {}, {}, 'maybe'],
  ['an idle hostPath, on the last worker', {}, lastWorker, 'written'],
  ['an idle hostPath, on a host that never served', {}, { ...lastWorker, member: false }, 'elsewhere'],
  ['a shared path', { source: { is: 'host', path: '/nfs/c' } }, usedOn('a'), 'elsewhere'],
  ['a path that only begins like a shared one', { source: { is: 'host', path: '/nfs2' } }, usedOn('a'), 'written'],
  ['a disk that a label of its own selects', on({ disk: 'one' }), {}, 'tied'],
  [
    'a disk that two hosts may mount',
    { affinity: [equalTo({ [HOSTNAME]: 'a' }), equalTo({ [HOSTNAME]: 'b' })] },
    usedOn('a'),
    'written',
  ],
  ["another host's disk", on({ [HOSTNAME]: 'b' }), {}, 'elsewhere'],
  ["a driver's volume, by a label of the host's own", { ...csi('lvm'), ...on({ disk: 'one' }) }, {}, 'tied'],
  ["a driver's volume, by zone", { ...csi('ceph'), ...on(zone) }, usedOn('a'), 'elsewhere'],
  ['an NFS volume', { source: { is: 'other' } }, usedOn('a'), 'elsewhere'],
])('%s', (_, given, more, expected) => expect(localityOf(volume('c', given), { ...facts, ...more })).toBe(expected));

test('consent never deletes the claim of a directory that other nodes mount too', () => {
  const judge = (data) =>
    judgeHostData([volume('c')], [{ ...object('c'), volume: 'pv-c' }], { ...facts, ...usedOn('a') }, data);
  expect(judge('keep').atRisk).toMatchObject([{ name: 'default/c' }]);
  expect(judge('discard')).toEqual({
    atRisk: [],
    discardable: [],
    kept: [],
    warnings: [expect.stringContaining('claim is kept')],
  });
});

test.each([
  ['/srv/data', {}, 1],
  ['/var/lib/mysql', {}, 1],
  ['/srv/data', ownedBy('DaemonSet'), 0],
  ['/srv/app.sock', {}, 0],
  ['/var/log/app', {}, 0],
  ['/nfs/uploads', {}, 0],
])('a writable hostPath %s of a pod with %j draws %i warnings', (path, more, count) => {
  expect(hostPathWarnings('a', [pod('p', { writableHostPaths: [path], ...more })], facts.pool)).toHaveLength(count);
});
