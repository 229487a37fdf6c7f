import { expect, it } from 'vitest';
import type { Spec } from '../../../contract/spec/spec.ts';
import { upgradeSnapshot, whatToKeep } from '../../../domain/control-plane/snapshots.ts';
import { installVersion, removedApiWarnings, upgradeFault } from '../../../domain/control-plane/upgrade.ts';
import type { EtcdSnapshot } from '../../../domain/objects/kubernetes.ts';
import { plan } from '../../../domain/plan/planner.ts';
import { host, type HostOptions, type InputOptions, node, NOT_READY, NOW, planInput, VERSION } from '../builders.ts';
import { factsOf, member, spec } from './members.ts';
import type { Host } from '../../../domain/host/hosts.ts';
import { nextBatch } from '../../../domain/plan/batch.ts';

const NEXT = 'v1.35.0+k3s1';
const LOCATIONS = ['fsn1', 'nbg1', 'hel1', 'fsn1', 'nbg1'];
const members = (of: Spec, count: number, options: (index: number) => HostOptions = () => ({})) =>
  LOCATIONS.slice(0, count).map((location, index) =>
    member(of, `m${index}`, { server: { location }, ...options(index) }),
  );

function next(of: Spec, hosts: Host[], options: InputOptions = {}) {
  const input = planInput(of, hosts, { ...options, observation: { controlPlane: factsOf(hosts) } });
  const planned = plan(input);
  const held = Object.fromEntries(planned.steps.flatMap(({ id, held }) => (held ? [[id, held.type]] : [])));
  return { batch: nextBatch(planned, input).hosts.map(({ id }) => id), held, ...planned };
}

it('adds and removes one member at a time', () => {
  expect(next(spec({ count: 5 }), members(spec(), 3)).batch).toEqual(['add:control-plane:1']);
  expect(next(spec(), members(spec(), 5)).batch).toEqual(['remove:m0']);
});

it('drains no worker while it replaces a member, and does not hold the workers back for a member that cannot go', () => {
  const [before, after] = [spec({}, {}, { w: {} }), spec({ serverTypes: 'cx33' }, {}, { w: { serverTypes: 'cx43' } })];
  expect(next(after, [...members(before, 3), host(before, 'w1')]).batch).toEqual(['replace:m0']);
  const held = members(before, 3, () => ({ server: { protected: true } }));
  expect(next(after, [...held, host(before, 'w1')]).batch).toEqual(['replace:w1']);
});

it('removes all dead members but the last before it replaces one', () => {
  const five = spec({ count: 5, repair: {} });
  const hosts = members(five, 5, (index) => (index < 2 ? { node: NOT_READY } : {}));
  expect(next(five, hosts).held).toEqual({ 'remove:m0': 'ApprovalRequired', 'remove:m1': 'ApprovalRequired' });
  expect(next(five, hosts, { run: { brakes: 'released' } }).batch).toEqual(['remove:m0']);
  expect(next(five, hosts.slice(1))).toMatchObject({
    batch: ['replace:m1'],
    held: { 'add:control-plane:1': 'QuorumAtRisk' },
  });
});

it('moves a replacement out of a location that has several members, and never rebuilds a lone one', () => {
  const crowded = members(spec(), 3, () => ({ server: { location: 'fsn1' } }));
  expect(next(spec(), crowded).warnings).toEqual([
    expect.stringContaining('3 of the 3 control-plane hosts are in fsn1'),
  ]);
  expect(next(spec({ serverTypes: 'cx33' }), crowded).steps[0]).toMatchObject({ locations: ['nbg1', 'fsn1', 'hel1'] });
  const lone = spec({ count: 1, maxAge: '1m', rollout: { strategy: 'rebuild' } });
  expect(next(lone, members(lone, 1)).batch).toEqual(['replace:m0']);
});

it('upgrades the control plane, then the pools, and stops all of them for one failed host', () => {
  const k3s = (version: string) => ({ k3s: { version, upgrade: 'in-place' }, rollout: { order: ['w'] } });
  const [before, after] = [VERSION, NEXT].map((version) => spec({}, k3s(version), { w: {}, x: {} }));
  const workers = [host(before, 'w1'), host(before, 'x1', { pool: 'x' })];
  expect(next(after, [...members(before, 3), ...workers])).toMatchObject({
    batch: ['upgrade:m0'],
    held: { 'upgrade:w1': 'Deferred', 'upgrade:x1': 'Deferred' },
  });

  const upgraded = [...members(after, 3, () => ({ node: { kubeletVersion: NEXT } })), ...workers];
  expect(next(after, upgraded).batch).toEqual(['upgrade:w1']);
  const failed = [{ id: 'upgrade:x1', failure: { type: 'UpgradeFailed' as const, message: '' } }];
  expect(next(after, upgraded, { run: { failed } })).toMatchObject({
    batch: [],
    held: { 'upgrade:w1': 'UpgradeFailed' },
  });
});

const servers = (...versions: string[]) =>
  versions.map((kubeletVersion) => node('a', { kubeletVersion, labels: { 'node-role.kubernetes.io/etcd': 'true' } }));

it.for([
  [['v1.34.3+k3s1'], 'v1.35.2+k3s1', undefined],
  [['v1.34.3+k3s1'], 'v1.34.1+k3s1', undefined],
  [['v1.33.7+k3s3'], 'v1.34.3+k3s1', undefined],
  [['v1.32.1+k3s1'], 'v1.33.2+k3s1', undefined],
  [['v1.33.7+k3s1'], 'v1.34.3+k3s1', /etcd 3.6.*then v1.33.7\+k3s3 or later, then v1.34.3/],
  [['v1.31.1+k3s1'], 'v1.35.0+k3s1', /skips.*then v1.32, then v1.33.7\+k3s3 or later, then v1.34, then v1.35.0/],
  [['v1.34.3+k3s1', NEXT], 'v1.36.0+k3s1', /skips/],
  [['v1.34.3+k3s1', NEXT], 'v1.34.3+k3s1', /minor downgrade from v1.35.0/],
] as const)('servers at %j and the target %s', ([running, to, fault]) => {
  expect(upgradeFault(to, servers(...running))).toEqual(fault && expect.stringMatching(fault));
});

it('refuses to leave a kubelet four minor versions behind', () => {
  expect(upgradeFault(NEXT, [...servers(VERSION), node('old', { kubeletVersion: 'v1.31.9+k3s1' })])).toMatch(
    /leave old more than 3/,
  );
});

it("gives a new agent the oldest server's version, and a new server the spec's", () => {
  const of = spec({}, { k3s: { version: NEXT } }, { w: {} });
  const seen = { apiServerVersion: NEXT, nodes: servers(VERSION, NEXT) };
  expect(Object.values(of.pools).map((pool) => installVersion(of, pool, seen))).toEqual([NEXT, VERSION]);
});

it('warns only of the APIs that the target removes', () => {
  const line = (resource: string, release: string) =>
    `apiserver_requested_deprecated_apis{group="",removed_release="${release}",resource="${resource}",subresource="",version="v1"} 1`;
  const metrics = [line('now', '1.35'), line('later', '1.36'), line('endpoints', '')].join('\n');
  expect(removedApiWarnings(metrics, NEXT)).toEqual([
    `Something still uses APIs that ${NEXT} no longer serves: now of v1.`,
  ]);
});

const copy = (name: string, on: string, taken = NOW) =>
  ({ name, taken, isReady: true, place: on === 's3' ? { is: 's3' } : { is: 'disk', node: on } }) as EtcdSnapshot;
const BEFORE = 'pre-upgrade-v1.35.0-k3s1-a-1';

it.for([
  [[], NEXT, 'nothing'],
  [[copy(BEFORE, 'a'), copy('scheduled', 'b')], NEXT, 'disk-image'],
  [[copy(BEFORE, 'a'), copy(BEFORE, 's3')], NEXT, 'nothing'],
  [[copy(BEFORE, 'a'), { ...copy(BEFORE, 's3'), isReady: false }], NEXT, 'disk-image'],
  [[copy(BEFORE, 'a')], undefined, 'new-snapshot'],
  [[copy('scheduled', 'a'), copy('older', 'gone')], undefined, 'new-snapshot'],
  [[copy('scheduled', 'a'), copy('older', 'b')], undefined, 'nothing'],
] as const)('what keeps the snapshots of a host that goes %#', ([snapshots, upgradingTo, is]) => {
  expect(whatToKeep('a', { snapshots, others: ['b'], upgradingTo })).toMatchObject({ is });
});

it('takes the snapshot anew after an hour, unless a server has been upgraded since', () => {
  const snapshots = [copy(BEFORE, 'a', NOW - 3_600_000)];
  expect(upgradeSnapshot(NEXT, { running: [VERSION], snapshots, now: NOW })).toBeUndefined();
  expect(upgradeSnapshot(NEXT, { running: [VERSION, NEXT], snapshots, now: NOW })).toBe(snapshots[0]);
});
