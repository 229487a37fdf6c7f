// The pool that would make more hosts like the given ones.
import ipaddr from 'ipaddr.js';
import { DEFAULT_IMAGE } from '../../contract/spec/pool.ts';
import { longhornRecipe } from '../../contract/spec/recipes.ts';
import type { WrittenPool } from '../../contract/spec/spec.ts';
import { capped } from '../../contract/text/words.ts';
import type { Network, Server } from '../objects/cloud.ts';
import type { Workload } from '../objects/kubernetes.ts';
import { canRunOn } from '../objects/selectors.ts';
import { keyOf } from './agent.ts';
import { type DiscoveredHost, runsControlPlane } from './candidates.ts';
import { byFrequency, sharedLabels } from './common-values.ts';
import { microOsPreparation } from './microos.ts';
import { HETZNER_K3S_RESOLV_CONF, kubeHetznerSelector, runsLeapMicro, toolOf } from './tools.ts';
import { nodeLabelsOf, serverLabelsOf, startupTaintsOf, taintsOf } from './traits.ts';

export interface Longhorn {
  manager: Workload;
  volumes: 'some' | 'none' | 'unknown';
}

/** Some of a pool's settings, and what the operator should know about them. */
interface Part {
  settings: Partial<WrittenPool>;
  notes: (string | false)[];
}

export function subnetOf({ privateNets }: Server, network: Network): string | undefined {
  const ip = privateNets.find((net) => net.network === network.id)?.ip;
  return network.subnets.find((range) => ip && ipaddr.IPv4.parse(ip).match(ipaddr.IPv4.parseCIDR(range)));
}

function imagePart(servers: readonly Server[]): Part {
  const images = servers.flatMap(({ image }) => (image?.usable ? [image] : []));
  const terraformed = servers.find((server) => toolOf(server) === 'kube-hetzner');
  if (terraformed) return { settings: { image: { selector: kubeHetznerSelector(terraformed) } }, notes: [] };

  const [name, ...otherNames] = byFrequency(images.map((image) => image.name));
  const [id, ...otherIds] = byFrequency(images.map((image) => image.id));
  const { shared: selector } = sharedLabels(images.map((image) => image.labels));
  const chosen = (image: NonNullable<WrittenPool['image']>, isMixed: boolean): Part => ({
    settings: { image },
    notes: [isMixed && 'Its hosts run different images. New ones get the most common.'],
  });
  if (name !== undefined) return chosen({ name }, otherNames.length > 0 || images.some((image) => !image.name));
  if (Object.keys(selector).length > 0) return chosen({ selector }, false);
  if (id !== undefined) return chosen({ id }, otherIds.length > 0);
  return {
    settings: { image: { name: DEFAULT_IMAGE } },
    notes: [`The image of its hosts is deleted or deprecated. New ones get ${DEFAULT_IMAGE}.`],
  };
}

function labelsPart(hosts: readonly DiscoveredHost[]): Part {
  const [onNodes, onServers] = [sharedLabels(hosts.map(nodeLabelsOf)), sharedLabels(hosts.map(serverLabelsOf))];
  const taints = byFrequency(hosts.flatMap(taintsOf)).filter((taint) =>
    hosts.every((host) => taintsOf(host).includes(taint)),
  );
  const startupTaints = startupTaintsOf(hosts);
  const lifted = byFrequency(hosts.flatMap(({ agent }) => agent.taints.map(keyOf))).filter(
    (key) => ![...taints, ...startupTaints].map(keyOf).includes(key),
  );
  const uneven = [...onNodes.uneven, ...onServers.uneven];
  return {
    settings: { labels: onNodes.shared, taints, startupTaints, serverLabels: onServers.shared },
    notes: [
      uneven.length > 0 && `These labels differ from host to host, and new hosts will lack them: ${capped(uneven)}.`,
      lifted.length > 0 &&
        `Its hosts registered with taints that were since lifted. New hosts start without: ${capped(lifted)}. If a controller lifts one, list it under startupTaints.`,
    ],
  };
}

function networkPart(hosts: readonly DiscoveredHost[], network: Network): Part {
  const servers = hosts.map(({ server }) => server);
  const cure = hosts.some(runsControlPlane) ? 'a new server has none' : 'add `volumes` and move the data';
  const [subnet, ...others] = new Set(servers.map((server) => subnetOf(server, network)));
  const [ipv4, ipv6] = [servers.some((each) => each.publicIpv4), servers.some((each) => each.publicIpv6)];
  const attached = servers.filter(({ volumes }) => volumes.length > 0).map(({ name }) => name);
  return {
    settings: {
      ...(subnet && others.length === 0 && network.subnets.length > 1 && { subnet }),
      ...(!(ipv4 && ipv6) && { publicNet: { ipv4, ipv6 } }),
      ...(servers.some((server) => server.placementGroup !== undefined) && { spread: true }),
    },
    notes: [
      others.length > 0 && 'Its hosts are in several subnets, so Hetzner chooses one for each new host.',
      servers.some(({ privateNets }) => privateNets.length > 1) && `New hosts are attached to ${network.name} only.`,
      !ipv4 && 'Its hosts have no public IPv4 address. New ones need a NAT gateway in the network to download k3s.',
      attached.length > 0 &&
        `Volumes are attached to ${capped(attached)}. Those of the CSI driver follow their pods; for any that a host mounts itself, ${cure}.`,
    ],
  };
}

function agentPart(hosts: readonly DiscoveredHost[]): Part {
  const agents = hosts.map(({ agent }) => agent);
  const [model] = agents;
  const isKnown = (path: string): boolean =>
    path === HETZNER_K3S_RESOLV_CONF.path && hosts.some(({ server }) => toolOf(server) === 'hetzner-k3s');
  const files = [...new Set(model?.files)];
  const unseen = files.filter((path) => !isKnown(path));
  const withheld = byFrequency(agents.flatMap((agent) => agent.withheld));
  return {
    settings: {
      k3sConfig: model?.config ?? {},
      ...(files.some(isKnown) && { cloudInit: { files: [HETZNER_K3S_RESOLV_CONF] } }),
    },
    notes: [
      agents.some(({ recorded }) => !recorded) &&
        'k3s has not recorded its settings on every Node. Compare k3sConfig with a host.',
      agents.some(({ nodeIps }) => nodeIps.some((ip) => ip.includes(':'))) &&
        'Its hosts have an IPv6 node-ip, which is not copied. A new host gets an address for each IP family of the cluster: its private IPv4 and its public IPv6 address, or what k3s finds if k3s.privateInterface is false.',
      unseen.length > 0 &&
        `k3sConfig names files that cannot be seen from here. Add them to cloudInit.files, or to the worker's secret files: ${unseen.join(', ')}.`,
      withheld.length > 0 &&
        `These settings are secret, differ by host or are unknown, and were left out: ${withheld.join(', ')}.`,
    ],
  };
}

function preparationPart(servers: readonly Server[]): Part {
  const terraformed = servers.find((server) => toolOf(server) === 'kube-hetzner');
  if (!terraformed) return { settings: {}, notes: [] };
  const { cloudInit, notes } = microOsPreparation(runsLeapMicro(terraformed));
  return { settings: { cloudInit }, notes };
}

function longhornPart(hosts: readonly DiscoveredHost[], longhorn: Longhorn | undefined): Part {
  if (!longhorn || !hosts.some(({ node }) => canRunOn(longhorn.manager, node))) return { settings: {}, notes: [] };
  const { namespace = '' } = longhorn.manager;
  const recipe = JSON.parse(
    JSON.stringify(longhornRecipe).replaceAll('longhorn-system', namespace),
  ) as typeof longhornRecipe;
  // kube-hetzner's snapshots have the packages, and a root that is read-only.
  const isPrepared = hosts.some(({ server }) => toolOf(server) === 'kube-hetzner');
  const cloudInit = { ...recipe.cloudInit, ...(isPrepared && { packages: [] }) };
  const gates = [recipe.gates ?? []].flat().filter((gate) => !gate.value || longhorn.volumes !== 'none');
  return {
    settings: { cloudInit, gates, hooks: recipe.hooks ?? {} },
    notes: [
      'It runs Longhorn. The gates and the hook need the RBAC in docs/recipes.md.',
      isPrepared
        ? "Longhorn's packages (open-iscsi, an NFS client, cryptsetup) have to be in the snapshot."
        : "Longhorn's packages cannot be seen from here. cloudInit installs them under Debian's and Ubuntu's names.",
      longhorn.volumes === 'none' &&
        'Longhorn has no volume yet, so the gate on their health is left out: it would be closed. Add it with the first.',
      longhorn.volumes === 'unknown' &&
        "Longhorn's volumes could not be listed. If there is none, take out the `value` gate: it would be closed.",
    ],
  };
}

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && Object.keys(value ?? {}).length === 0;
}

/** Several parts have something for it, and two may want the same command. */
function cloudInitOf(parts: readonly Part[]): object {
  const lists = (['packages', 'files', 'commands'] as const).map((key) => {
    const items = parts.flatMap(({ settings }): unknown[] => [settings.cloudInit?.[key] ?? []].flat());
    return [key, [...new Set(items)]] as const;
  });
  return Object.fromEntries(lists.filter(([, items]) => !isEmpty(items)));
}

export function draftPool(
  hosts: readonly DiscoveredHost[],
  network: Network,
  longhorn: Longhorn | undefined,
): { pool: WrittenPool; notes: string[] } {
  const servers = hosts.map(({ server }) => server);
  const parts = [
    imagePart(servers),
    labelsPart(hosts),
    networkPart(hosts, network),
    agentPart(hosts),
    preparationPart(servers),
    longhornPart(hosts, longhorn),
  ];
  const settings = [...parts.map((part) => part.settings), { cloudInit: cloudInitOf(parts) }]
    .flatMap((each) => Object.entries(each))
    .filter(([, value]) => !isEmpty(value));
  return {
    pool: {
      count: hosts.length,
      serverTypes: byFrequency(servers.map(({ type }) => type)),
      locations: byFrequency(servers.map(({ location }) => location)),
      ...Object.fromEntries(settings),
    },
    notes: parts.flatMap((part) => part.notes).filter((note) => note !== false),
  };
}
