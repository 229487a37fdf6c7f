// The settings of a draft that all its pools share.
import { Failure } from '../../contract/failures.ts';
import { specSchema, type WrittenSpec } from '../../contract/spec/spec.ts';
import { CLUSTER_NAME_LENGTH } from '../../contract/spec/values.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped } from '../../contract/text/words.ts';
import type { Network } from '../objects/cloud.ts';
import type { Candidates, DiscoveredHost } from './candidates.ts';
import { byFrequency } from './common-values.ts';
import type { Discovery } from './discovery.ts';
import { asName } from './groups.ts';

const k3sFields = specSchema.shape.k3s.shape;

export type AddNote = (path: string, text: string) => void;

export function networkOf(hosts: readonly DiscoveredHost[], { networks, record }: Discovery): Network {
  const used = byFrequency(hosts.flatMap(({ server }) => server.privateNets.map((net) => net.network)));
  const network = networks.find(({ id }) => id === (record?.networkId ?? used[0]));
  if (network) return network;
  throw new Failure('InvalidSpec', "The cluster's servers are in no Hetzner network, and fleetwright needs one.");
}

export function nameOf(hosts: readonly DiscoveredHost[], network: Network): string {
  const labelled = (key: string): string[] => byFrequency(hosts.map(({ server }) => server.labels[key]));
  const [name = network.name] = [...labelled(LABEL.cluster), ...labelled('cluster')];
  return asName(name, CLUSTER_NAME_LENGTH) ?? 'cluster';
}

export function versionOf(models: readonly DiscoveredHost[], upgradesInPlace: boolean, note: AddNote): string {
  const [version = '', ...others] = byFrequency(models.map(({ node }) => node.kubeletVersion));
  if (!upgradesInPlace && others.length === 0 && k3sFields.version.safeParse(version).success) return version;
  const cause = upgradesInPlace
    ? 'system-upgrade-controller upgrades hosts in place'
    : `The hosts run ${capped([version, ...others])}`;
  note('k3s.version', `${cause}, so new ones join at the control plane's version.`);
  return 'cluster';
}

/** The workers' first, and the most frequent first. */
export function recordedJoinAddresses({ workers, controlPlane }: Candidates): string[] {
  return [workers, controlPlane]
    .flatMap((hosts) => byFrequency(hosts.map(({ agent }) => agent.joinAddress)))
    .filter((each) => k3sFields.server.safeParse(each).success && URL.canParse(each));
}

export function joinAddressOf(candidates: Candidates, network: Network, note: AddNote): string {
  const { controlPlane } = candidates;
  const [address] = recordedJoinAddresses(candidates);
  if (address !== undefined) return address;
  const ip = controlPlane.flatMap(({ server }) => server.privateNets).find((net) => net.network === network.id)?.ip;
  note('k3s.server', `No Node records where it joined. ${ip ? 'This is a control-plane host.' : 'Fill this in.'}`);
  return `https://${ip ?? 'control-plane.invalid'}:6443`;
}

export function k3sOf(
  version: string,
  server: string | undefined,
  models: readonly DiscoveredHost[],
): WrittenSpec['k3s'] {
  return {
    version,
    ...(server !== undefined && { server }),
    ...(!models.some(({ agent }) => agent.externalCloudProvider) && { cloudProvider: 'none' }),
    ...(!models.some(({ agent }) => agent.privateInterface) && { privateInterface: false }),
  };
}

/** The spec's firewalls go on every pool, so only those that every host has are taken. */
export function firewallsOf(models: readonly DiscoveredHost[], { firewalls }: Discovery, note: AddNote): string[] {
  const exposed = models.map(({ server }) => server).filter((server) => server.publicIpv4 ?? server.publicIpv6);
  const used = firewalls.filter(({ id }) => exposed.some((server) => server.firewalls?.includes(id)));
  const shared = used.filter(({ id }) => exposed.every((server) => server.firewalls?.includes(id)));
  const uneven = used.filter((firewall) => !shared.includes(firewall)).map(({ name }) => name);
  if (uneven.length > 0) {
    note(
      'hetzner.firewalls',
      `Only some hosts have ${capped(uneven)}. List them here, or let them select on serverLabels.`,
    );
  } else if (exposed.length > 0 && used.length === 0) note('hetzner.firewalls', 'No firewall covers the hosts.');
  return shared.map(({ name }) => name);
}

/** Both tools name their key after the cluster. Any other key might let in somebody who has no access today. */
export function sshKeysOf(names: readonly (string | undefined)[], sshKeys: string[], note: AddNote): string[] {
  const keys = sshKeys.length === 1 ? sshKeys : sshKeys.filter((key) => names.includes(key));
  const advice = keys.length > 0 ? 'This is a guess' : 'Without one, Hetzner mails a root password for each new server';
  note(
    'hetzner.sshKeys',
    `Hetzner does not tell which keys a server has. ${advice}. The project has: ${capped(sshKeys) || 'none'}.`,
  );
  return keys;
}
