import fc from 'fast-check';
import { expect, it } from 'vitest';
import { whyNeeded } from '../../../domain/control-plane/access.ts';
import { judgeQuorum, type MemberAction } from '../../../domain/control-plane/quorum.ts';
import { mayPowerOff } from '../../../domain/control-plane/removal.ts';
import { whyUnmanageable } from '../../../domain/control-plane/server-flags.ts';
import { membersOf } from '../../../domain/control-plane/members.ts';
import { node, NOT_READY, NOW, server } from '../builders.ts';
import { factsOf, member, NO_ACCESS, spec } from './members.ts';

const three = spec();
/** A letter for each member: healthy, dead or a learner. The first is the one acted on. */
function judge(states: string, action: MemberAction) {
  const hosts = [...states].map((state, index) => member(three, `m${index}`, { node: state === 'd' ? NOT_READY : {} }));
  const learners = hosts.filter((_, index) => states[index] === 'l').map(({ name }) => name);
  return judgeQuorum(factsOf(hosts, learners), { host: action === 'join' ? 'new' : 'm0' }, action);
}

it.for([
  ['hhh', 'replace', 'allowed'],
  ['hhh', 'restart', 'allowed'],
  ['hhh', 'rebuild', 'warned'],
  ['hhh', 'remove', 'warned'],
  ['hhhh', 'remove', 'allowed'],
  ['hhd', 'replace', 'refused'],
  ['hhd', 'join', 'refused'],
  ['hhhhd', 'restart', 'refused'],
  ['hhhl', 'replace', 'refused'],
  ['lhhh', 'remove', 'allowed'],
  ['dhh', 'replace', 'warned'],
  ['dhh', 'stop', 'allowed'],
  ['ddh', 'remove', 'refused'],
  ['ddhhh', 'remove', 'allowed'],
  ['ddhhh', 'replace', 'refused'],
  ['hh', 'restart', 'refused'],
  ['hh', 'stop', 'refused'],
  ['hh', 'remove', 'allowed'],
  ['h', 'restart', 'warned'],
  ['h', 'replace', 'warned'],
  ['h', 'join', 'warned'],
  ['h', 'rebuild', 'refused'],
  ['h', 'remove', 'refused'],
] as const)('with members %s, %s is %s', ([states, action, verdict]) => {
  const { refusal, warnings } = judge(states, action);
  expect(refusal ? 'refused' : warnings.length > 0 ? 'warned' : 'allowed').toBe(verdict);
});

it('whatever is allowed leaves a majority, if the host never comes back', () => {
  const states = fc.array(fc.constantFrom('h', 'h', 'h', 'd', 'l'), { minLength: 2, maxLength: 8 });
  const actions = fc.constantFrom<MemberAction>('remove', 'rebuild', 'restart', 'stop');
  const property = fc.property(states, actions, ([own, ...rest], action) => {
    const voters = rest.filter((state) => state !== 'l').length;
    fc.pre(own !== 'l' && voters > 0 && !judge(own + rest.join(''), action).refusal);
    const stillCounted = Number(action === 'restart' || action === 'stop');
    return 2 * rest.filter((state) => state === 'h').length > voters + stillCounted;
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it.for([
  [{ node: null }, 'it has no Node'],
  [{ is: 'absent' }, 'its server is gone'],
  [{ server: { status: 'off' } }, 'its server is off'],
  [{ node: { heartbeat: false } }, "its kubelet's heartbeat has stopped"],
  [{ node: { etcdVoter: undefined } }, 'its Node has no condition EtcdIsVoter'],
  [
    { node: { etcdVoter: { status: false, reason: 'Unhealthy', heartbeat: NOW } } },
    'its condition EtcdIsVoter is False (Unhealthy)',
  ],
  [
    { node: { etcdVoter: { status: true, reason: '', heartbeat: NOW - 360_000 } } },
    'its condition EtcdIsVoter is over six minutes old',
  ],
  [{ node: { annotations: { 'etcd.k3s.cattle.io/node-name': 'a-ffffffff' } } }, 'its Node has another member now'],
] as const)('a member with %j is not healthy', ([options, fault]) => {
  expect(factsOf([member(three, 'a', options)]).members).toMatchObject([{ host: 'a', fault }]);
});

it('a named member is not taken for the server that has its address now', () => {
  const servers = [server('new', { privateNets: [{ network: 1, ip: '10.0.0.3' }] })];
  const listed = ['old-0a1b2c3d', ''].map((name) => ({ name, address: '10.0.0.3', isLearner: false }));
  expect(membersOf(listed, { nodes: [], servers, now: NOW }).map(({ host }) => host)).toEqual(['old', 'new']);
});

const voter = { name: 'a', address: '', isLearner: false };
const learner = { ...voter, isLearner: true };

it.for([
  [{ own: [voter], otherVoters: 4 }, false],
  [{ own: [learner], otherVoters: 2 }, true],
  [{ own: [learner], otherVoters: 1 }, false],
  [{ own: [learner], otherVoters: 1, isStalled: true }, true],
  [{ own: [], otherVoters: 2, listedAgoMs: 8000 }, true],
  [{ own: [], otherVoters: 1, listedAgoMs: 500 }, true],
  [{ own: [], otherVoters: 1, listedAgoMs: 8000 }, false],
  [{ own: [], otherVoters: 1, listedAgoMs: 90_000 }, true],
] as const)('a server with %j may be powered off: %s', ([facts, may]) => {
  expect(mayPowerOff({ listedAgoMs: 0, isStalled: false, ...facts })).toBe(may);
});

it.for([
  [{ kubeconfig: ['192.0.2.1'] }, 'replace', /kubeconfig names only a/],
  [{ kubeconfig: ['2001:db8::1'] }, 'rebuild', /kubeconfig names only a/],
  [{ kubeconfig: ['192.0.2.1', '192.0.2.2'] }, 'replace', undefined],
  [{ kubeconfig: ['192.0.2.1'] }, 'restart', undefined],
  [{ join: ['192.0.2.1'] }, 'remove', /k3s.server names only a/],
  [{ workers: ['a', 'a'] }, 'restart', /Every fleetwright worker runs on a/],
  [{ workers: ['a', 'laptop'] }, 'restart', undefined],
] as const)('with %j, %s', ([access, action, why]) => {
  const subject = { spec: three, server: server('a', { publicIpv6: '2001:db8::/64' }), node: node('a') };
  expect(whyNeeded({ ...NO_ACCESS, ...access }, subject, action)?.message).toEqual(why && expect.stringMatching(why));
});

const withArgs = (args: string[], env = {}, labels: object = { 'node-role.kubernetes.io/etcd': 'true' }) =>
  node('a', {
    labels: { 'node-role.kubernetes.io/control-plane': 'true', 'fleetwright/pool': 'control-plane', ...labels },
    annotations: { 'k3s.io/node-args': JSON.stringify(['server', ...args]), 'k3s.io/node-env': JSON.stringify(env) },
  });

it.for([
  [withArgs(['--disable', 'traefik,servicelb', '--flannel-backend=vxlan']), { disable: ['servicelb'] }, undefined],
  [
    withArgs(['--service-cidr', '10.96.0.0/12', '--cluster-dns', '10.96.0.10']),
    { 'service-cidr': '10.96.0.0/12' },
    undefined,
  ],
  [withArgs(['--secrets-encryption']), {}, /secrets-encryption is true there, and false in the spec/],
  [withArgs([]), { disable: 'servicelb' }, /servicelb is false there/],
  [withArgs([], {}, {}), {}, /SQLite/],
  [withArgs([], { K3S_DATASTORE_ENDPOINT: '********' }, {}), {}, /external datastore/],
  [withArgs(['--agent-token', '********']), {}, /agent token/],
] as const)('server flags %#', ([running, k3sConfig, why]) => {
  const of = spec({ k3sConfig });
  const seen = { nodes: [running], servers: [], balancers: [], hasAgentToken: false };
  expect(whyUnmanageable({ spec: of, pool: of.pools['control-plane'] }, seen)?.message).toEqual(
    why && expect.stringMatching(why),
  );
});
