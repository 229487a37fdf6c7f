import { expect, test } from 'vitest';
import { whyCalledOff } from '../../../domain/autoscale/call-off.ts';
import { dueAt } from '../../../domain/autoscale/scale-down.ts';
import { equalTo } from '../../../domain/objects/selectors.ts';
import { HOUR, node, NOT_READY, NOW, object } from '../builders.ts';
import { autoscaled, decide, HOSTNAME, member, pending, reasons, running } from './scenes.ts';

const MINUTE = 60_000;
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const spec = autoscaled();
const [BUSY, LIGHT] = [1, 2].map((index) => member(spec, index).name);
const since = (ms) => ({ clocks: { unneededSince: { [LIGHT]: NOW - ms } } });
const light = (more = {}) => running('light', LIGHT, 500, { labels: { app: 'a' }, ...more });
const removed = ({ steps }) => steps.map(({ id }) => id);

function judge({ on = [light()], host = {}, using = spec, ...more }: Record<string, never> | object = {}) {
  const hosts = [member(using, 1), member(using, 2, host)];
  return decide(using, {
    hosts,
    pods: [running('busy', BUSY, 3000, { labels: { app: 'a' } }), ...on],
    ...since(10 * MINUTE),
    ...more,
  });
}

test('a host goes once it has been unneeded for idle, and not before', () => {
  expect(removed(judge())).toEqual([`remove:${LIGHT}`]);
  expect(judge(since(9 * MINUTE))).toMatchObject({ steps: [], ...since(9 * MINUTE) });
  expect(removed(judge({ on: [light({ owners: [], annotations: { [SAFE_TO_EVICT]: 'true' } })] }))).toEqual([
    `remove:${LIGHT}`,
  ]);
});

const closedBudget = { ...object('a'), selector: equalTo({ app: 'a' }), allowed: 0, expected: 2 };
const apart = [
  { selector: equalTo({ app: 'a' }), namespaces: [], namespaceSelector: undefined, topologyKey: HOSTNAME },
];

test.each([
  [{ on: [light({ requests: { cpu: 1001 } })] }, /pod default.light fits no other node/],
  [{ on: [light(), running('job', LIGHT, 600, { ready: false, longRunning: false })] }, /fits no other node/],
  [{ on: [light({ podAntiAffinity: apart })] }, /fits no other node/],
  [
    { on: [light({ podAntiAffinity: [{ ...apart[0], namespaceSelector: equalTo({ team: 'a' }) }] })] },
    /fits no other node/,
  ],
  [{ on: [light({ schedulerName: 'volcano' })] }, /scheduler volcano/],
  [{ on: [light({ owners: [] })] }, /no controller to recreate it/],
  [
    { on: [light({ annotations: { [SAFE_TO_EVICT]: 'false' } })] },
    /annotated cluster-autoscaler.kubernetes.io.safe-to-evict=false/,
  ],
  [
    { host: { node: { annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' } } } },
    /scale-down-disabled/,
  ],
  [{ host: { node: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } } } }, /Node is annotated karpenter.sh/],
  [{ host: { node: { annotations: { 'fleetwright/do-not-disrupt': 'true' } } } }, /fleetwright.do-not-disrupt/],
  [{ host: { server: { protected: true } } }, /protected/],
  [{ host: { node: NOT_READY } }, /not ready/],
  [{ budgets: [closedBudget] }, /budget default.a allows no disruption/],
  [{ using: autoscaled({ autoscale: { min: 2, max: 5 } }) }, /autoscale.min of 2/],
])('case %# keeps the host, and its clock stops', (scene, reason) => {
  const decision = judge(scene);
  expect(decision).toMatchObject({ steps: [] });
  expect(decision.clocks.unneededSince).toEqual({});
  expect(reasons(decision, 'no-scale-down')).toMatch(reason);
});

test.each([
  [{ observation: { freezes: [{ pool: null, by: 'ops', at: NOW }] } }, /not removed now.*paused/],
  [{ observation: { busy: new Map([['w', 'Pool w is held by run x.']]) } }, /held by run x/],
  [{ host: { server: { created: NOW - MINUTE } } }, /removed at 2026-06-03T12:09:00Z/],
  [{ on: [light(), pending('big', 3900)] }, /removed after the autoscaler's other steps/],
])('case %# puts the removal off', (scene, reason) => {
  const decision = judge(scene);
  expect(decision.steps.filter(({ action }) => action === 'remove')).toEqual([]);
  expect(reasons(decision, 'unneeded')).toMatch(reason);
});

test('two hosts do not count on the same room, and one that cannot go takes none', () => {
  const hosts = [1, 2, 3, 4].map((index) => member(spec, index));
  const stuck = { affinity: [equalTo({ nowhere: 'else' })] };
  const pods = [
    running('busy', hosts[0].name, 3000),
    running('a', hosts[1].name, 900),
    running('stuck', hosts[1].name, 0, stuck),
    running('b', hosts[2].name, 900),
    running('c', hosts[3].name, 900),
  ];
  for (const { node: each } of hosts.slice(1)) each!.taints = [{ key: 'closed', value: '', effect: 'NoSchedule' }];
  const clocks = { unneededSince: { [hosts[1].name]: NOW - 2, [hosts[2].name]: NOW - 1 } };
  expect(Object.keys(decide(spec, { hosts, pods, clocks }).clocks.unneededSince)).toEqual([hosts[2].name]);
});

test.each([
  [20, 30],
  [40, 55],
  [47, 57],
])('unneeded from minute %i of its paid hour, a host goes in minute %i', (minute, expected) => {
  expect(dueAt(HOUR + minute * MINUTE, 0, 10 * MINUTE)).toBe(HOUR + expected * MINUTE);
});

const turnedUp = (ms) => [pending('late', 1, { unschedulableSince: NOW - ms })];

test.each([
  [{ unscheduled: turnedUp(0) }, 'Aborted'],
  [{ unscheduled: turnedUp(HOUR) }, undefined],
  [{ pods: [light({ created: NOW })] }, 'Aborted'],
  [{ freezes: [{}] }, 'Aborted'],
  [{ hasEvicted: true, freezes: [{}], unscheduled: turnedUp(5000) }, undefined],
  [{ hasEvicted: true, unscheduled: turnedUp(30_000) }, 'DrainBlocked'],
  [{ hasEvicted: true, pods: [light({ annotations: { [SAFE_TO_EVICT]: 'false' } })] }, 'Aborted'],
])('case %# of a removal under way', (facts, type) => {
  const usual = {
    host: 'a',
    decidedAt: NOW - MINUTE,
    hasEvicted: false,
    node: node('a'),
    pods: [],
    unscheduled: [],
    freezes: [],
    now: NOW,
  };
  expect(whyCalledOff({ ...usual, ...facts })?.type).toBe(type);
});
