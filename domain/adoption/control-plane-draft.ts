// The `controlPlane` that would make more servers like the running ones.
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE_COUNTS, COUNT_HELP } from '../../contract/spec/control-plane.ts';
import { isControlPlaneLabel } from '../../contract/spec/pool.ts';
import type { WrittenSpec } from '../../contract/spec/spec.ts';
import { digest } from '../../contract/stored/digest.ts';
import { capped, counted } from '../../contract/text/words.ts';
import { defaultJoinAddress, servesApi } from '../control-plane/access.ts';
import { usesAgentToken } from '../control-plane/server-flags.ts';
import { hasServer, type LoadBalancer } from '../disruption/load-balancers.ts';
import type { Network } from '../objects/cloud.ts';
import { hostOfUrl } from '../objects/url.ts';
import { type Agent, namesHost } from './agent.ts';
import type { DiscoveredHost } from './candidates.ts';
import type { AddNote } from './cluster-draft.ts';
import { byFrequency, pickLabels } from './common-values.ts';
import { draftPool, type Longhorn } from './pool-draft.ts';

export interface RunningControlPlane {
  members: readonly DiscoveredHost[];
  network: Network;
  /** All of the project's. */
  balancers: readonly LoadBalancer[];
}

function namesMember(value: string, members: readonly DiscoveredHost[]): boolean {
  const names = [value, value.replace(/\..*/, '')].map((name) => name.toLowerCase());
  return members.some(({ server, node }) => names.includes(node.name) || namesHost(value, server, node));
}

function certificateNamesOf({ agent }: DiscoveredHost): string[] {
  return [agent.config['tls-san'] ?? []].flat().map(String);
}

/** Those that serve the members' API. One in the network comes first, as hosts can join through it. */
function apiBalancers({ members, network, balancers }: RunningControlPlane): LoadBalancer[] {
  const isInNetwork = ({ privateNets }: LoadBalancer): number =>
    Number(privateNets.some((each) => each.network === network.id));
  return balancers
    .filter((each) => servesApi(each) && !each.forService && members.some(({ server }) => hasServer(each, server.id)))
    .sort((a, b) => isInNetwork(b) - isInNetwork(a));
}

/** The first member's settings, against which a converge checks the spec, with the certificate names that all share. */
function sharedConfig(members: readonly DiscoveredHost[], note: AddNote): Agent['config'] {
  const recorded = members.filter(({ agent }) => agent.recorded);
  const names = byFrequency(recorded.flatMap(certificateNamesOf)).filter((name) => !namesMember(name, members));
  const shared = names.filter((name) => recorded.every((host) => certificateNamesOf(host).includes(name)));
  const uneven = names.filter((name) => !shared.includes(name));
  if (uneven.length > 0)
    note('controlPlane', `Only some servers have ${capped(uneven)} in tls-san. Add any that all of them answer to.`);

  const configs = recorded.map(({ agent }) => agent.config);
  const keys = byFrequency(configs.flatMap((config) => Object.keys(config))).filter((key) => key !== 'tls-san');
  const differing = keys.filter((key) => new Set(configs.map((config) => digest([config[key] ?? []]))).size > 1);
  if (differing.length > 0)
    note('controlPlane', `The servers differ in ${capped(differing)}. k3sConfig follows ${recorded[0]?.node.name}.`);
  const settings = Object.entries(configs[0] ?? {}).filter(([key]) => key !== 'tls-san');
  return { ...Object.fromEntries(settings), ...(shared.length > 0 && { 'tls-san': shared }) };
}

function noteCredentials(members: readonly DiscoveredHost[], note: AddNote): void {
  const advice = [
    "The worker needs FLEETWRIGHT_SERVER_TOKEN, from a server's /var/lib/rancher/k3s/server/token.",
    usesAgentToken(members.map(({ node }) => node)) &&
      'The servers have an agent token, which was left out. Give it to the worker as FLEETWRIGHT_AGENT_TOKEN.',
    members.some(({ agent }) => agent.withheld.some((name) => name.startsWith('etcd-s3-'))) &&
      'The S3 keys were left out, so a new server could send no snapshot. Move them and the other etcd-s3-* settings into a Secret in kube-system, and name it in etcd-s3-config-secret.',
  ];
  for (const text of advice) if (text) note('controlPlane', text);
}

function balancerName(running: RunningControlPlane, note: AddNote): string | undefined {
  const [balancer, ...others] = apiBalancers(running);
  if (!balancer) {
    note(
      'controlPlane',
      'No Hetzner load balancer serves port 6443 of these servers. A kubeconfig or a DNS record that names one of them stops working once that is replaced.',
    );
  } else if (others.length > 0) {
    const names = capped(others.map(({ name }) => name));
    note('controlPlane.loadBalancer', `The API is also behind ${names}, which has to select on serverLabels.`);
  }
  return balancer?.name;
}

export function draftControlPlane(
  running: RunningControlPlane,
  longhorn: Longhorn | undefined,
  note: AddNote,
): NonNullable<WrittenSpec['controlPlane']> {
  const { members, network } = running;
  const count = CONTROL_PLANE_COUNTS.find((each) => each === members.length);
  if (count === undefined) {
    const message = `The control plane has ${counted(members.length, 'host')}; ${COUNT_HELP}.`;
    throw new Failure('InvalidInput', `${message} Add or remove a server first, or leave controlPlane out.`);
  }
  const config = sharedConfig(members, note);
  const files = members.find(({ agent }) => agent.recorded)?.agent.files ?? [];
  const alike = members.map(({ server, node, agent }) => ({
    server,
    // k3s sets the role labels itself, once a server has that role.
    node: { ...node, labels: pickLabels(node.labels, (key) => !isControlPlaneLabel(key)) },
    agent: { ...agent, config, files },
  }));
  const { pool, notes } = draftPool(alike, network, longhorn);
  for (const text of notes) note('controlPlane', text);
  noteCredentials(members, note);
  const loadBalancer = balancerName(running, note);
  return { ...pool, count, ...(loadBalancer !== undefined && { loadBalancer }) };
}

/**
 * A `k3s.server` that outlives every member: the first such of `known`, or else the load balancer's. Without either,
 * it is left out, and each new host gets a member's.
 */
export function lastingJoinAddress(
  known: readonly string[],
  running: RunningControlPlane,
  note: AddNote,
): string | undefined {
  const { members, network } = running;
  const lasting = known.find((address) => !namesMember(hostOfUrl(address), members));
  if (lasting !== undefined) return lasting;
  const [balancer] = apiBalancers(running);
  const address = defaultJoinAddress(balancer, [], network.id);
  if (known.length > 0) {
    const instead = address ? `load balancer ${balancer?.name}` : 'any member, so k3s.server is left out';
    note('k3s', `Hosts joined at ${known[0]}, which goes with that member. New ones join through ${instead}.`);
  }
  const ip = address && hostOfUrl(address);
  if (ip && !members.every((host) => certificateNamesOf(host).includes(ip)))
    note('k3s.server', `Not every server has ${ip} in tls-san. Add it there, or a join may fail on the certificate.`);
  return address;
}
