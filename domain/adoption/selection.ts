// Which hosts `adopt` takes, and into which pools.
import { byName, own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { type Identity, isOurs } from '../host/hosts.ts';
import type { Network } from '../objects/cloud.ts';
import {
  type Candidates,
  type DiscoveredHost,
  findCandidates,
  findHosts,
  labelledPool,
  type LeftAlone,
  leftBesideControlPlane,
} from './candidates.ts';
import { assertControlPlaneAdoptable } from './control-plane.ts';
import { assertSameCluster, type Discovery } from './discovery.ts';
import { groupWorkers } from './groups.ts';
import { matchPools } from './matching.ts';

export interface Choice {
  /** Names of Nodes or servers. None means all. */
  hosts: readonly string[];
  /** With `hosts`, where they go. Alone, the only pool to fill. */
  pool: string | undefined;
  /** Whether to take control-plane hosts too. Naming their pool says the same. */
  controlPlane?: boolean | undefined;
}

export interface Selection {
  identity: Identity;
  network: Network;
  chosen: { host: DiscoveredHost; pool: string }[];
  /** Every control-plane host, if they may be taken. */
  members: DiscoveredHost[];
  leftAlone: LeftAlone[];
  /** Workers for which the file has no pool, or no single one. */
  unmatched: LeftAlone[];
}

function networkOf({ networks }: Discovery, spec: Spec): Network {
  const wanted = spec.hetzner.network;
  const network = networks.find(({ name }) => name === wanted);
  if (network) return network;
  const names = networks.map(({ name }) => name);
  throw new Failure('InvalidSpec', `The project has no network ${wanted}.${didYouMean(wanted, names)}`);
}

function named(name: string, adoptable: DiscoveredHost[], leftAlone: LeftAlone[], seen: Discovery): DiscoveredHost {
  const host = adoptable.find(({ server, node }) => node.name === name.toLowerCase() || server.name === name);
  if (host) return host;
  const reason =
    leftAlone.find((each) => each.name === name.toLowerCase())?.reason ??
    (seen.servers.some((server) => server.name === name) ? 'it has no Node in this cluster' : undefined);
  if (reason) throw new Failure('InvalidInput', `${name} cannot be adopted: ${reason}.`);
  const names = adoptable.map(({ node }) => node.name);
  throw new Failure('InvalidInput', `There is no host ${name}.${didYouMean(name, names)}`);
}

function withPointerToFlag({ leftAlone, controlPlane }: Candidates): LeftAlone[] {
  return leftAlone.map(({ name, reason }) => ({
    name,
    reason: controlPlane.some(({ node }) => node.name === name) ? `${reason}, and those take --control-plane` : reason,
  }));
}

export function selectHosts(seen: Discovery, spec: Spec, choice: Choice): Selection {
  const hosts = findHosts(seen.servers, seen.nodes);
  assertSameCluster(seen, spec.name);
  const [identity, network] = [{ cluster: spec.name, clusterUid: seen.clusterUid }, networkOf(seen, spec)];
  const namesControlPlane = choice.pool === CONTROL_PLANE && !own(spec.pools, CONTROL_PLANE);
  const takesControlPlane = choice.controlPlane === true || namesControlPlane;
  if (takesControlPlane && !spec.controlPlane) {
    throw new Failure(
      'InvalidInput',
      'The file has no controlPlane. `fleetwright init --control-plane` writes one from the running servers.',
    );
  }
  if (choice.pool !== undefined && !namesControlPlane && !own(spec.pools, choice.pool)) {
    throw new Failure(
      'InvalidInput',
      `The file has no pool ${choice.pool}.${didYouMean(choice.pool, Object.keys(spec.pools))}`,
    );
  }
  const candidates = findCandidates(hosts, seen.nodes, identity, network);
  if (takesControlPlane) assertControlPlaneAdoptable(seen, candidates, identity, network);
  const members = takesControlPlane ? candidates.controlPlane : [];
  const leftAlone = takesControlPlane
    ? leftBesideControlPlane(candidates)
    : spec.controlPlane
      ? withPointerToFlag(candidates)
      : candidates.leftAlone;
  const groups = groupWorkers(candidates.workers, spec.controlPlane ? [CONTROL_PLANE] : []);
  const pools = matchPools(groups, spec, network);
  const asked = new Set(choice.hosts.map((name) => named(name, [...candidates.workers, ...members], leftAlone, seen)));

  const chosen: Selection['chosen'] = [];
  const unmatched: LeftAlone[] = [];
  const isAsked = (host: DiscoveredHost): boolean => asked.size === 0 || asked.has(host);
  for (const host of members.filter(isAsked)) {
    if (asked.size === 0 || choice.pool === undefined || namesControlPlane) chosen.push({ host, pool: CONTROL_PLANE });
    else unmatched.push({ name: host.node.name, reason: `it is a control-plane host, and ${choice.pool} has workers` });
  }
  for (const [group, workers] of groups) {
    for (const host of workers.filter(isAsked)) {
      const { name } = host.node;
      if (namesControlPlane) {
        if (asked.size > 0) unmatched.push({ name, reason: 'it is a worker' });
        continue;
      }
      const pool = (asked.size > 0 ? choice.pool : undefined) ?? pools.get(group);
      const current = labelledPool(host);
      // The stored spec would make up for the host in its old pool, and find one too many in the new.
      const isBound = current !== undefined && current !== pool && seen.record && own(seen.record.pools, current);
      if (isBound && isOurs(host.server, identity))
        unmatched.push({ name, reason: `it is a member of pool ${current}` });
      else if (pool === undefined)
        unmatched.push({ name, reason: 'no one pool of the file is like it; name one with --host and --pool' });
      else if (pool === (choice.pool ?? pool)) chosen.push({ host, pool });
    }
  }
  const [refused] = asked.size > 0 ? unmatched : [];
  if (refused) throw new Failure('InvalidInput', `${refused.name} cannot be adopted: ${refused.reason}.`);
  chosen.sort((a, b) => byName(a.host.node, b.host.node));
  return { identity, network, chosen, members, leftAlone: asked.size > 0 ? [] : leftAlone, unmatched };
}
