import { expect, test } from 'vitest';
import { destructionOf, marksFor } from '../../../domain/cluster/destruction.ts';
import { infrastructureOf } from '../../../domain/cluster/infrastructure.ts';

const OURS = { 'fleetwright/cluster': 'prod', 'fleetwright/cluster-uid': 'uid' };
const MADE = { ...OURS, 'fleetwright/creation': 'id', 'fleetwright/stage': 'created' };
const ofService = { 'hcloud-ccm/service-uid': 'service' };

const server = { id: 1, name: 'ours', labels: OURS, firewalls: [10] };
const stranger = { id: 2, name: 'stranger', labels: {}, firewalls: [] };
const balancer = (more) => ({ kind: 'load-balancer', id: 30, name: 'web', labels: ofService, servers: [], ...more });
const volume = (more) => ({ id: 40, name: 'data', size: 10, labels: { 'fleetwright/made-for': 'uid' }, ...more });
const volumeWith = (reclaimPolicy) => ({ reclaimPolicy, source: { is: 'csi', handle: '40' } });
const api = (more = {}) => ({ serviceUids: [], volumes: [], claims: [], ...more });

function project({ network = {}, ...more }) {
  const contents = {
    servers: [server],
    firewalls: [{ kind: 'firewall', id: 10, name: 'prod-api', labels: MADE }],
    networks: [{ kind: 'network', id: 20, name: 'prod', labels: MADE, servers: [1], loadBalancers: [], ...network }],
    ...{ balancers: [], volumes: [], certificates: [], groups: [], images: [] },
    ...more,
  };
  return { ...contents, own: infrastructureOf('prod', contents) };
}

const ALL = 'ours prod prod-api';

test.each([
  ['a plain cluster', {}, undefined, ALL, ''],
  [
    'a server with the name and another UID',
    { servers: [server, { ...stranger, labels: { ...OURS, 'fleetwright/cluster-uid': 'x' } }] },
    undefined,
    ALL,
    '',
  ],
  [
    'a network that a stranger is in',
    { servers: [server, stranger], network: { servers: [1, 2] } },
    undefined,
    'ours prod-api',
    'prod',
  ],
  ['a network that names a deleted server', { network: { servers: [1, 99] } }, undefined, ALL, ''],
  ['a protected network', { network: { protected: true } }, undefined, 'ours prod-api', 'prod'],
  [
    'a firewall that a stranger uses',
    { servers: [server, { ...stranger, firewalls: [10] }] },
    undefined,
    'ours prod',
    'prod-api',
  ],
  [
    'a Service that the API has',
    { balancers: [balancer({})] },
    api({ serviceUids: ['service'] }),
    'ours web prod prod-api',
    '',
  ],
  [
    'a Service whose targets are ours',
    { balancers: [balancer({ servers: [{ id: 1 }] })] },
    undefined,
    'ours web prod prod-api',
    '',
  ],
  [
    'a Service with a foreign target',
    { balancers: [balancer({ servers: [{ id: 1 }, { id: 2 }] })] },
    undefined,
    ALL,
    '',
  ],
  ['a Service without targets, elsewhere', { balancers: [balancer({})] }, undefined, ALL, ''],
  [
    'a load balancer made by hand',
    { balancers: [balancer({ labels: {}, servers: [{ id: 1 }] })], network: { loadBalancers: [30] } },
    undefined,
    'ours prod-api',
    'prod',
  ],
  [
    'a volume under Delete',
    { volumes: [volume({})] },
    api({ volumes: [volumeWith('Delete')] }),
    'ours data prod prod-api',
    '',
  ],
  ['one under Retain', { volumes: [volume({})] }, api({ volumes: [volumeWith('Retain')] }), ALL, 'data'],
  ['one without a PersistentVolume', { volumes: [volume({})] }, api(), ALL, 'data'],
  ['one of a dead API', { volumes: [volume({})] }, undefined, ALL, 'data'],
  [
    'one on a stranger',
    { servers: [server, stranger], volumes: [volume({ attachedTo: 2 })] },
    api({ volumes: [volumeWith('Delete')] }),
    ALL,
    'data',
  ],
  ["another cluster's", { volumes: [volume({ labels: { 'fleetwright/made-for': 'x' } })] }, api(), ALL, ''],
])('with data discarded: %s', (_, more, inCluster, going, retained) => {
  const names = (resources) => resources.map(({ name }) => name).join(' ');
  const result = destructionOf('prod', project(more), { data: 'discard', inCluster });
  expect([names(result.going), names(result.retained)]).toEqual([going, retained]);
});

test('after the marks, the labels alone say what the API said', () => {
  const inCluster = api({ serviceUids: ['service'], volumes: [volumeWith('Delete')] });
  const contents = project({ balancers: [balancer({})], volumes: [volume({})] });
  const told = destructionOf('prod', contents, { data: 'discard', inCluster });
  for (const { object, labels } of marksFor('prod', contents, inCluster)) object.labels = labels;
  expect(destructionOf('prod', contents, { data: 'discard', inCluster: undefined })).toEqual(told);
  expect(marksFor('prod', contents, inCluster)).toEqual([]);
});

test('a policy that an abandoned destroy left is not believed', () => {
  const stale = volume({ labels: { 'fleetwright/made-for': 'uid', 'fleetwright/reclaim-policy': 'Delete' } });
  expect(marksFor('prod', project({ volumes: [stale] }), undefined).map(({ labels }) => labels)).toEqual([
    volume({}).labels,
  ]);
});
