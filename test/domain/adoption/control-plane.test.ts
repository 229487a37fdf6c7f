import { describe, expect, test } from 'vitest';
import { effectiveSpec } from '../../../contract/spec/effective.ts';
import { parseSpecFile } from '../../../contract/spec/file.ts';
import { parseSpec } from '../../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../../contract/stored/record.ts';
import { withHostsCounted } from '../../../domain/adoption/count.ts';
import type { Discovery } from '../../../domain/adoption/discovery.ts';
import { draftSpec } from '../../../domain/adoption/draft.ts';
import { planPoolAdoption } from '../../../domain/adoption/host-adoption.ts';
import { type Choice, selectHosts } from '../../../domain/adoption/selection.ts';
import { specText } from '../../../domain/adoption/spec-text.ts';
import { whyUnmanageable } from '../../../domain/control-plane/server-flags.ts';
import type { LoadBalancer } from '../../../domain/disruption/load-balancers.ts';
import { currentCounts } from '../../../domain/pool/count.ts';
import { withSpec } from '../../../domain/pool/record.ts';
import { discovery, EXTRAS, host, UBUNTU } from './hosts.ts';

const [CONTROL_PLANE_ROLE, ETCD_ROLE] = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/etcd'];
const ROLES = { [CONTROL_PLANE_ROLE]: 'true', [ETCD_ROLE]: 'true' };

type Host = ReturnType<typeof host>;
type More = NonNullable<Parameters<typeof host>[1]>;

/** The first is at 10.0.0.2, where every host joined. */
function member(number: number, { args = [], env, ...more }: More = {}) {
  const server = { privateNets: [{ network: 1, ip: `10.0.0.${number + 1}` }], publicIpv4: `203.0.113.${number}` };
  const made = host(`cp-${number}`, {
    env,
    server: { ...server, ...more.server },
    node: { labels: ROLES, ...more.node },
  });
  const start = number === 1 ? ['--cluster-init'] : ['--server', 'https://10.0.0.2:6443'];
  made.node.annotations['k3s.io/node-args'] = JSON.stringify(['server', ...start, ...args]);
  return made;
}

const members = (count: number, more?: More) => Array.from({ length: count }, (_, index) => member(index + 1, more));

function balancer(targets: Host[], more: Partial<LoadBalancer> = {}): LoadBalancer {
  return {
    id: 1,
    name: 'api',
    forService: false,
    privateNets: [{ network: 1, ip: '10.0.0.254' }],
    services: [{ port: 443, targetPort: 6443 }],
    serverTargets: [],
    selectors: [],
    servers: targets.map(({ server }) => ({ id: server.id, healthy: true })),
    ...more,
  };
}

/** Also proves that the text is a spec, from which a server could join. */
function draft(seen: Discovery, balancers: LoadBalancer[] = []) {
  const drafted = draftSpec(seen, { ...EXTRAS, controlPlane: { balancers } });
  const text = specText(drafted);
  const spec = effectiveSpec(parseSpecFile(text, 'draft', 'apply').spec);
  const wanted = { spec, pool: spec.pools['control-plane'] };
  expect(whyUnmanageable(wanted, { ...seen, balancers, hasAgentToken: true })).toBeUndefined();
  return { ...drafted, text, noted: drafted.notes.map((note) => note.text).join('\n') };
}

function stored(seen: Discovery, written: object): Discovery {
  const applied = { written: written as ClusterRecord['spec'], cluster: 'prod', networkId: 1 };
  return { ...seen, record: withSpec(undefined, applied, []) };
}

describe('the draft of a control plane', () => {
  test.each([
    ['--disable traefik --disable servicelb,local-storage', { disable: ['traefik', 'servicelb', 'local-storage'] }],
    ['--cluster-cidr 10.244.0.0/16 --cluster-cidr fd00::/56', { 'cluster-cidr': '10.244.0.0/16,fd00::/56' }],
    ['--secrets-encryption --flannel-backend none', { 'secrets-encryption': true, 'flannel-backend': 'none' }],
    ['--disable-cloud-controller --disable-etcd false', { 'disable-cloud-controller': true }],
    ['--tls-san 10.0.0.3,api.test --tls-san 203.0.113.1 --tls-san cp-3.test', { 'tls-san': ['api.test'] }],
    ['--etcd-s3 --etcd-s3-config-secret s3', { 'etcd-s3': true, 'etcd-s3-config-secret': 's3' }],
    ['--advertise-address 10.0.0.2 --bind-address 0.0.0.0 --node-ip 10.0.0.2 --token ********', undefined],
  ])('takes %s as %j', (args, k3sConfig) => {
    const { spec, noted } = draft(discovery(...members(3, { args: args.split(' ') })));
    expect(spec.controlPlane!.k3sConfig).toEqual(k3sConfig);
    expect(noted).not.toContain('were left out');
  });

  test.each([
    [{ args: ['--etcd-s3', '--etcd-s3-secret-key', '********'] }, 'name it in etcd-s3-config-secret'],
    [{ args: ['--etcd-s3-session-token', 'hunter2'] }, 'left out: etcd-s3-session-token'],
    [{ args: ['--agent-token-file', '/etc/hunter2'] }, 'FLEETWRIGHT_AGENT_TOKEN'],
    [{ env: { K3S_AGENT_TOKEN: '********', K3S_CLUSTER_INIT: 'true' } }, 'left out: K3S_AGENT_TOKEN.'],
    [{ args: ['--write-kubeconfig', '/k', '--kube-apiserver-arg', 'audit-policy-file=/a'] }, 'secret files: /a.'],
  ])('of servers with %j holds no secret, and says "%s"', (more, words) => {
    const { text, noted } = draft(discovery(...members(1, more)));
    expect(noted).toContain(words);
    expect(text).not.toMatch(/hunter2|\*\*\*/);
  });

  test('names the flags in which the servers differ', () => {
    const odd = member(3, { args: ['--debug', '--tls-san', 'third.test'] });
    const { spec, noted } = draft(discovery(...members(2), odd));
    expect(spec.controlPlane!.k3sConfig).toBeUndefined();
    expect(noted).toMatch(/Only some servers have third\.test.*\n.*differ in debug/);
  });

  test('has what a pool has, less the role labels, and is counted in the limits', () => {
    const taints = [{ key: CONTROL_PLANE_ROLE, value: '', effect: 'NoSchedule' as const }];
    const more = { node: { labels: { ...ROLES, tier: 'core' }, taints }, server: { labels: { role: 'master' } } };
    const { spec, hosts, leftAlone } = draft(discovery(...members(5, more), host('control-plane-1')));
    expect(spec.controlPlane).toEqual({
      count: 5,
      serverTypes: ['cx33'],
      locations: ['fsn1'],
      image: { name: 'ubuntu-24.04' },
      labels: { tier: 'core' },
      taints: [`${CONTROL_PLANE_ROLE}:NoSchedule`],
      serverLabels: { role: 'master' },
    });
    expect(spec.limits).toMatchObject({ hosts: 12 });
    expect([Object.keys(hosts), leftAlone]).toEqual([['control-plane', 'control-plane-2'], []]);
  });

  test.each([
    ['serves the API', {}, 'api', 'https://10.0.0.254:443'],
    ['is in no network', { privateNets: [] }, 'api', undefined],
    ['serves another port', { services: [{ port: 6443, targetPort: 80 }] }, undefined, undefined],
    ['has other targets', { servers: [] }, undefined, undefined],
  ])('joins at no single member, with a load balancer that %s', (_, more, loadBalancer, server) => {
    const three = members(3);
    const { spec } = draft(discovery(...three, host('web-1')), [balancer(three, more)]);
    expect([spec.controlPlane!.loadBalancer, spec.k3s.server]).toEqual([loadBalancer, server]);
  });

  test('keeps a join address that names no member', () => {
    const worker = host('web-1', { args: ['--server', 'https://api.test:6443'] });
    expect(draft(discovery(...members(3), worker)).spec.k3s.server).toBe('https://api.test:6443');
  });

  test('follows the cluster when servers and workers run different versions', () => {
    const worker = host('web-1', { node: { kubeletVersion: 'v1.33.1+k3s1' } });
    expect(draft(discovery(...members(3), worker)).spec.k3s.version).toBe('cluster');
  });

  test('is added to a stored spec that lacks it, with room in the limits', () => {
    const seen = discovery(...members(3), host('web-1', { node: { kubeletVersion: 'v1.33.1+k3s1' } }));
    const before = draftSpec(seen, EXTRAS).spec;
    const { spec } = draft(stored(seen, before));
    expect(spec).toEqual({
      ...before,
      k3s: { version: 'cluster', privateInterface: false },
      limits: { ...before.limits, hosts: 9 },
      controlPlane: expect.objectContaining({ count: 3 }),
    });
    expect(draft(stored(seen, spec)).spec).toEqual(spec);
  });

  test.each([
    ['SQLite', members(1, { node: { labels: { [CONTROL_PLANE_ROLE]: 'true' } } })],
    ['external datastore', members(3, { env: { K3S_DATASTORE_ENDPOINT: '********' } })],
    ['split roles', [...members(2), member(3, { node: { labels: { [ETCD_ROLE]: 'true' } } })]],
    ['split roles', [...members(2), member(3, { args: ['--disable-scheduler'] })]],
    ['has 2 hosts; expected 1, 3, 5 or 7', members(2)],
    ['cp-3 has no server', [...members(2), member(3, { node: { providerId: 'hrobot://1' } })]],
    ['not attached to network', [...members(2), member(3, { server: { privateNets: [] } })]],
    ['No Node is a control-plane host', [host('web-1')]],
    ['Rename the pool', [member(1), host('a', { server: { labels: { 'fleetwright/pool': 'control-plane' } } })]],
  ])('is refused with "%s"', (words, hosts) => {
    expect(() => draft(discovery(...hosts))).toThrow(words);
  });
});

describe('adopting a control plane', () => {
  const seen = discovery(...members(3), host('web-1'));
  const written = draftSpec(seen, { ...EXTRAS, controlPlane: { balancers: [] } }).spec;
  const select = (choice: Partial<Choice>, file = written, from = seen) =>
    selectHosts(from, parseSpec(file), { hosts: [], pool: undefined, ...choice });

  function plan(choice: Partial<Choice>, from = seen) {
    const spec = effectiveSpec(parseSpec(written));
    const [name, selection] = ['control-plane', select(choice, written, from)];
    const request = { seen: from, spec, selection, name, pool: spec.pools[name], images: [UBUNTU], journals: [] };
    return { ...planPoolAdoption(request), identity: selection.identity };
  }

  test.each([
    [{}, 'web-1'],
    [{ controlPlane: true }, 'cp-1 cp-2 cp-3 web-1'],
    [{ controlPlane: true, pool: 'web' }, 'cp-1 cp-2 cp-3 web-1'],
    [{ controlPlane: true, hosts: ['cp-2'] }, 'cp-2'],
    [{ pool: 'control-plane' }, 'cp-1 cp-2 cp-3'],
    [{ pool: 'control-plane', hosts: ['cp-2'] }, 'cp-2'],
  ])('with %j takes %s', (choice, names) => {
    expect(select(choice).chosen.map(({ host }) => host.node.name)).toEqual(names.split(' '));
  });

  test.each([
    [{ hosts: ['cp-1'] }, '--control-plane'],
    [{ pool: 'control-plane', hosts: ['web-1'] }, 'it is a worker'],
    [{ controlPlane: true, pool: 'web', hosts: ['cp-1'] }, 'web has workers'],
  ])('with %j is refused: %s', (choice, words) => {
    expect(() => select(choice)).toThrow(words);
  });

  test('needs the block, and points to the flag only with it', () => {
    const without = draftSpec(seen, EXTRAS).spec;
    expect(() => select({ controlPlane: true }, without)).toThrow('The file has no controlPlane');
    expect(select({}, without).leftAlone[0].reason).toBe('it is a control-plane host');
    expect(select({}).leftAlone[0].reason).toContain('--control-plane');
  });

  test('gives the role label, and warns of members that are left', () => {
    expect(plan({ pool: 'control-plane', hosts: ['cp-2'] })).toMatchObject({
      hostAdoptions: [{ labels: { 'fleetwright/role': 'control-plane' }, pending: [] }],
      warnings: [expect.stringContaining('until it has adopted cp-1, cp-3')],
    });
  });

  test('raises a stored count to an odd one only', () => {
    const countAfter = (size: number) => {
      const from = stored(discovery(...members(size)), { ...written, limits: undefined });
      const { hostAdoptions, identity } = plan({ controlPlane: true }, from);
      const fleet = { ...from, identity, journals: [], list: { types: [], prices: undefined }, now: 0 };
      return currentCounts(withHostsCounted(from.record!, hostAdoptions, fleet)).get('control-plane');
    };
    expect([2, 3, 5].map(countAfter)).toEqual([3, 3, 5]);
    expect(() => countAfter(4)).toThrow('cannot count 4 control-plane hosts');
  });
});
