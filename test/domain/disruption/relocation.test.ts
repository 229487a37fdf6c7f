import { expect, test } from 'vitest';
import { obstaclesToRemoval, obstaclesToReplacement, onceRecovered } from '../../../domain/disruption/relocation.ts';
import { labelsInTheWay } from '../../../domain/disruption/topology-labels.ts';
import { equalTo } from '../../../domain/objects/selectors.ts';
import { removalOf } from '../../../domain/plan/load.ts';
import { plan } from '../../../domain/plan/planner.ts';
import { host, node, NOT_READY, NOW, object, planInput, pod, poolWith, specWith, volume } from '../builders.ts';

const HOSTNAME = 'kubernetes.io/hostname';
const DRIVER = 'csi.hetzner.cloud';
const named = (name, more = {}) => node(name, { labels: { [HOSTNAME]: name }, ...more });
const sized = (name, cpu, more = {}) => pod(name, { requests: { cpu }, ...more });
const attached = (name) => volume(name, { source: { is: 'csi', driver: DRIVER } });
const clusterOf = (pods, more = {}) => ({
  nodes: [named('a'), named('b')],
  pods,
  volumes: [],
  csiNodes: [],
  poolVolumes: () => 0,
  ...more,
});
const leaving = (cluster, ahead = []) => ({
  cluster,
  node: 'a',
  pods: cluster.pods.filter((each) => each.node === 'a'),
  discarded: [],
  ahead,
});
const { drain } = poolWith();
const three = { nodes: ['a', 'b', 'c'].map((name) => named(name)) };
const volumes = (limit, poolVolumes) => ({
  volumes: [attached('x'), attached('y')],
  csiNodes: [{ ...object('b'), drivers: [DRIVER], volumeLimits: { [DRIVER]: limit } }],
  poolVolumes: () => poolVolumes,
});
const mounting = [pod('p', { claims: ['x'] }), pod('q', { node: 'b', claims: ['y'] })];

test('pods that have nowhere to go for one reason share a refusal', () => {
  const { refusals } = obstaclesToRemoval(leaving(clusterOf([sized('p', 9000), sized('q', 9000)])), drain);
  expect(refusals).toEqual([expect.stringMatching(/^pods default\/p, default\/q could run on no other node/)]);
});

test.each([
  ['pods that fit one by one, and not together', [sized('p', 3000), sized('q', 2000)], {}, 'too little cpu'],
  [
    'pods that fit only in one packing',
    [
      sized('p', 2000),
      sized('q', 1500),
      sized('r', 1500),
      sized('s', 1000, { node: 'b' }),
      sized('t', 2000, { node: 'c' }),
    ],
    three,
    undefined,
  ],
  [
    'room that a stopping pod of a StatefulSet will take',
    [sized('p', 3000), sized('q', 3000, { deleteAt: NOW })],
    {},
    'too little cpu',
  ],
  ['a pod that is not ready', [sized('p', 9000, { ready: false })], {}, undefined],
  ['a pod that may preempt', [sized('p', 3000, { priority: 9 }), sized('q', 3000, { node: 'b' })], {}, undefined],
  [
    'a pod that may not',
    [sized('p', 3000, { priority: 9, mayPreempt: false }), sized('q', 3000, { node: 'b' })],
    {},
    'too little cpu',
  ],
  ['a node with one attachment left', mounting, volumes(2, 0), undefined],
  ['a node whose pool volume has that attachment', mounting, volumes(2, 1), 'no room for another volume'],
  [
    'a node that somebody has cordoned',
    [pod('p')],
    { nodes: [named('a'), named('b', { unschedulable: true })] },
    'a cordon',
  ],
  ['a node that is down for now', [pod('p')], { nodes: [named('a'), named('b', NOT_READY)] }, undefined],
])('a removal, with %s', (_, pods, more, why) => {
  const { refusals } = obstaclesToRemoval(leaving(onceRecovered(clusterOf(pods, more), [])), drain);
  expect(refusals).toEqual(why ? [expect.stringContaining(why)] : []);
});

test('the pods of a host that goes first take their room first, and the setting turns a refusal into a warning', () => {
  const cluster = clusterOf([sized('p', 3000), sized('q', 3000, { node: 'c' })], three);
  expect(obstaclesToRemoval(leaving(cluster), drain).refusals).toEqual([]);
  expect(obstaclesToRemoval(leaving(cluster, ['c']), drain).refusals).toHaveLength(1);
  expect(obstaclesToRemoval(leaving(cluster, ['c']), { ...drain, unschedulable: 'evict' })).toEqual({
    refusals: [],
    warnings: [expect.stringContaining('will stay Pending')],
  });
});

test('a replacement has the taints of the spec, and a doubt about its labels only warns', () => {
  const offers = [{ type: { name: 'cx33', architecture: 'x86' }, location: 'fsn1' }];
  const cluster = clusterOf([pod('picky', { affinity: [equalTo({ gpu: 'yes' })] })], {
    nodes: [node('a', { labels: { gpu: 'yes' } })],
  });
  expect(obstaclesToReplacement(leaving(cluster), poolWith(), offers)).toEqual({
    refusals: [],
    warnings: ['Pod default/picky selects labels that the pool does not declare.'],
  });
  expect(obstaclesToReplacement(leaving(cluster), poolWith({ taints: 'db:NoSchedule' }), offers).refusals).toEqual([
    expect.stringContaining('the replacement has the taint db:NoSchedule'),
  ]);
});

test.each([
  [2, []],
  [4, [HOSTNAME]],
])('with %i replicas spread over two hosts, the labels in the way are %j', (replicas, keys) => {
  const spread = [
    {
      selector: equalTo({ app: 'dns' }),
      matchLabelKeys: [],
      topologyKey: HOSTNAME,
      maxSkew: 2,
      minDomains: 1,
      nodeAffinityPolicy: 'Honor',
      nodeTaintsPolicy: 'Ignore',
    },
  ];
  const pods = Array.from({ length: replicas }, (_, index) =>
    pod(`p${index}`, { node: 'ab'[index % 2], labels: { app: 'dns' }, spread }),
  );
  const old = named('a', { unschedulable: true });
  const cluster = clusterOf(pods, { nodes: [old, named('b')] });
  expect(labelsInTheWay(cluster, old, leaving(cluster).pods)).toEqual(keys);
});

test('a shrinking pool loses the host whose pods can move, and blocks the removal that would strand one', () => {
  const steps = (count) => {
    const spec = specWith({ w: { count } });
    const hosts = ['a', 'b'].map((name) => host(spec, name));
    const nodes = hosts.map((each) => ({ ...each.node!, labels: { disk: each.name } }));
    const pods = [pod('db', { affinity: [[{ key: 'disk', operator: 'NotIn', values: ['b'] }]] })];
    const cluster = clusterOf(pods, { nodes });
    const load = (each) => ({
      pods: 0,
      blockers: [],
      removal: (ahead) => removalOf({ cluster, claims: [], node: each, pool: spec.pools.w, ahead }),
    });
    const loads = new Map(nodes.map((each) => [each.name, load(each)]));
    return plan(planInput(spec, hosts, { observation: { loads } })).steps.map(({ id, held }) => [id, held?.type]);
  };
  expect(steps(1)).toEqual([['remove:b', undefined]]);
  expect(steps(0)).toEqual([
    ['remove:a', 'DrainBlocked'],
    ['remove:b', undefined],
  ]);
});

test('a plan for 1,000 hosts runs the model for few of those that go and says so, but passes over all with data', () => {
  const spec = specWith({ w: { count: 900 } });
  const hosts = Array.from({ length: 1000 }, (_, index) => host(spec, `h${index}`));
  const withData = hosts.slice(0, 50).map(({ name }) => name);
  const modelled = new Set();
  const loadOf = (name) => ({
    pods: withData.includes(name) ? 0 : 1,
    blockers: [],
    removal() {
      if (withData.includes(name)) return { refusal: { type: 'DataAtRisk', message: '' }, warnings: [] };
      modelled.add(name);
      return { refusal: undefined, warnings: [] };
    },
  });
  const loads = new Map(hosts.map(({ name }) => [name, loadOf(name)]));
  const { steps, warnings } = plan(planInput(spec, hosts, { observation: { loads } }));

  expect(steps.filter(({ action, held }) => action === 'remove' && !held)).toHaveLength(100);
  expect(steps.filter((step) => withData.includes(step.host))).toEqual([]);
  expect(modelled.size).toBe(20);
  expect(warnings).toEqual([expect.stringContaining('20 of the 100 hosts')]);
});
