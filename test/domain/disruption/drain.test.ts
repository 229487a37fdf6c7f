import { expect, test } from 'vitest';
import { doNotDisruptReasons } from '../../../domain/disruption/do-not-disrupt.ts';
import {
  baselineOf,
  nextWave,
  podsToMove,
  refusalFor,
  shortfallOf,
  workloadOf,
} from '../../../domain/disruption/drain.ts';
import { node, NOW, ownedBy, pod, poolWith } from '../builders.ts';

const names = (pods) => pods.map(({ name }) => name);

test('DaemonSet, mirror and finished pods are not moved', () => {
  const mirror = { annotations: { 'kubernetes.io/config.mirror': 'x' } };
  expect(
    names(
      podsToMove([pod('ds', ownedBy('DaemonSet')), pod('static', mirror), pod('done', { finished: true }), pod('web')]),
    ),
  ).toEqual(['web']);
});

test.each([
  [{ emptyDir: true }, {}, undefined],
  [{ emptyDir: true }, { emptyDir: 'block' }, 'pod default/p has an emptyDir volume, and drain.emptyDir is block'],
  [{ owners: [] }, {}, 'pod default/p has no controller to recreate it, and drain.ownerless is block'],
  [{ owners: [] }, { ownerless: 'evict' }, undefined],
  [{ owners: [], deleteAt: NOW }, {}, undefined],
])('a pod with %j under %j: %s', (given, drain, expected) => {
  expect(refusalFor(pod('p', given), poolWith({ drain }).drain)).toBe(expected);
});

test('critical pods wait until the others have gone', () => {
  const dns = pod('dns', { priority: 2_000_000_000 });
  expect(names(nextWave([dns, pod('web', { deleteAt: NOW })]))).toEqual(['web']);
  expect(names(nextWave([dns]))).toEqual(['dns']);
});

test('do-not-disrupt blocks unless it is "false", and not for a pod on a dead host', () => {
  const marked = (value) => ({ annotations: { 'fleetwright/do-not-disrupt': value } });
  const pods = [pod('yes', marked('')), pod('no', marked('false')), pod('done', { ...marked('true'), finished: true })];
  expect(doNotDisruptReasons(node('a'), pods)).toEqual(['pod default/yes is annotated fleetwright/do-not-disrupt']);
  expect(doNotDisruptReasons(node('a', { ...marked('true'), heartbeat: false }), pods)).toEqual([
    'node a is annotated fleetwright/do-not-disrupt',
  ]);
});

test('a workload is back when it has as many ready pods as it had, or as it now wants', () => {
  const replica = (name, hash, more = {}) =>
    pod(name, { ...ownedBy('ReplicaSet', `web-${hash}`), labels: { 'pod-template-hash': hash }, ...more });
  const before = [
    replica('here', 'v1', { ready: false }),
    replica('there', 'v1', { node: 'b' }),
    replica('broken', 'v1', { node: 'b', ready: false }),
  ];
  const moved = baselineOf(workloadOf(before[0])!, before, 'a');
  expect(moved).toEqual({ kind: 'Deployment', namespace: 'default', name: 'web', ready: 2 });

  const pending = replica('new', 'v2', { ready: false, waiting: '0/2 nodes are available' });
  expect(shortfallOf(moved, 3, [before[1], pending])).toBe(
    'Deployment default/web has 1 of 2 pods ready (0/2 nodes are available)',
  );
  expect(shortfallOf(moved, 1, [before[1]])).toBeUndefined();
  expect(shortfallOf(moved, 3, [before[1], replica('new', 'v2')])).toBeUndefined();
  expect(workloadOf(pod('job', { ...ownedBy('Job'), longRunning: false }))).toBeUndefined();
});

test('a pod that is starting draws no reason, and one that never was ready on a live host is not expected back', () => {
  const starting = pod('p', { ready: false, containersReady: true, waiting: 'ContainerCreating' });
  const workload = workloadOf(starting)!;
  expect(shortfallOf({ ...workload, ready: 1 }, 1, [starting])).toBe('StatefulSet default/owner has 0 of 1 pods ready');
  expect(baselineOf(workload, [starting]).ready).toBe(0);
});
