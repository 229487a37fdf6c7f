// From a running cluster to its spec.
import { CONTROL_PLANE } from '../../contract/names.ts';
import { suggestedLimits } from '../../contract/spec/limits.ts';
import type { WrittenPool, WrittenSpec } from '../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { runsVersion } from '../control-plane/upgrade.ts';
import type { LoadBalancer } from '../disruption/load-balancers.ts';
import { currentSpec } from '../pool/current-spec.ts';
import { costOf, type PriceList, sum } from '../pool/offers.ts';
import { poolNamesOf } from '../pool/record.ts';
import {
  type Candidates,
  type DiscoveredHost,
  findCandidates,
  findHosts,
  labelledPool,
  type LeftAlone,
  leftBesideControlPlane,
} from './candidates.ts';
import {
  type AddNote,
  firewallsOf,
  joinAddressOf,
  k3sOf,
  nameOf,
  networkOf,
  recordedJoinAddresses,
  sshKeysOf,
  versionOf,
} from './cluster-draft.ts';
import { byFrequency } from './common-values.ts';
import { assertControlPlaneAdoptable } from './control-plane.ts';
import { draftControlPlane, lastingJoinAddress, type RunningControlPlane } from './control-plane-draft.ts';
import { assertRecordNames, type Discovery } from './discovery.ts';
import { DEFAULT_POOL, groupWorkers } from './groups.ts';
import { draftPool, type Longhorn } from './pool-draft.ts';
import { controlPlaneHandoverSteps, handoverSteps, type Tool, toolOf } from './tools.ts';

export interface Extras {
  sshKeys: string[];
  upgradesInPlace: boolean;
  longhorn: Longhorn | undefined;
  /** Left out if it cannot be read. */
  priceList?: PriceList | undefined;
  /** Given if the draft is to have `controlPlane`. */
  controlPlane?: { balancers: readonly LoadBalancer[] } | undefined;
}

/** Something for the operator to check, about the key at `path`. */
export interface Note {
  path: string[];
  text: string;
}

export interface Draft {
  spec: WrittenSpec;
  tool: Tool | undefined;
  /** The names of each pool's hosts. */
  hosts: Record<string, string[]>;
  leftAlone: LeftAlone[];
  notes: Note[];
  handover: string[];
}

function namesOf(hosts: readonly DiscoveredHost[]): string[] {
  return hosts.map(({ node }) => node.name);
}

/** Nothing that is inferred could match the digests on the hosts as well as the spec that they were made from. */
function storedDraft(
  record: ClusterRecord,
  candidates: Candidates,
): Pick<Draft, 'spec' | 'hosts' | 'leftAlone' | 'notes'> {
  const hasControlPlane = record.spec.controlPlane !== undefined;
  const hosts = [...candidates.workers, ...(hasControlPlane ? candidates.controlPlane : [])];
  const leftAlone = hasControlPlane ? leftBesideControlPlane(candidates) : candidates.leftAlone;
  const namesIn = (pool: string | undefined): string[] => namesOf(hosts.filter((host) => labelledPool(host) === pool));
  return {
    spec: currentSpec(record),
    hosts: Object.fromEntries(poolNamesOf(record.spec).map((name) => [name, namesIn(name)])),
    leftAlone: [...leftAlone, ...namesIn(undefined).map((name) => ({ name, reason: 'it has not been adopted' }))],
    notes: [
      {
        path: ['name'],
        text: 'fleetwright already manages this cluster. This is its stored spec, with the counts of today.',
      },
    ],
  };
}

function monthlyCostOf(hosts: readonly DiscoveredHost[], list: PriceList | undefined): number | undefined {
  const costs = hosts.flatMap(({ server }) => (list && costOf(server, list)) ?? []);
  return costs.length === hosts.length ? sum(costs) : undefined;
}

/** The stored spec with `controlPlane`, and with the changes without which applying that would fail or roll hosts. */
function withControlPlane(stored: Draft, candidates: Candidates, running: RunningControlPlane, extras: Extras): Draft {
  const { members } = running;
  const notes = [...stored.notes];
  const note = noteTaker(notes);
  const { pools, ...cluster } = stored.spec;
  const { server: storedServer, ...k3s } = cluster.k3s;
  const controlPlane = draftControlPlane(running, extras.longhorn, note);
  const server = lastingJoinAddress(storedServer === undefined ? [] : [storedServer], running, note);
  if (k3s.version !== 'cluster' && !members.every(({ node }) => runsVersion(node, k3s.version))) {
    note('k3s.version', `The stored spec has ${k3s.version}, which not every server runs, and they would have to.`);
    k3s.version = 'cluster';
  }
  const limits = cluster.limits && { ...cluster.limits };
  if (limits?.hosts !== undefined) limits.hosts += members.length;
  if (limits?.monthlyCost !== undefined) limits.monthlyCost += Math.ceil(monthlyCostOf(members, extras.priceList) ?? 0);
  if (limits) note('limits', 'The control plane counts towards these, so they are raised by what it takes.');
  const changed = { k3s: { ...k3s, ...(server !== undefined && { server }) }, ...(limits && { limits }) };
  const names = namesOf(members);
  return {
    ...stored,
    spec: { ...cluster, ...changed, controlPlane, pools },
    hosts: { [CONTROL_PLANE]: names, ...stored.hosts },
    leftAlone: leftBesideControlPlane({ ...candidates, leftAlone: stored.leftAlone }),
    notes,
    handover: controlPlaneHandoverSteps(stored.tool),
  };
}

function noteTaker(notes: Note[]): AddNote {
  return (path, text) => void notes.push({ path: path.split('.'), text });
}

export function draftSpec(seen: Discovery, extras: Extras, givenName?: string): Draft {
  const hosts = findHosts(seen.servers, seen.nodes);
  const network = networkOf(hosts, seen);
  const name = givenName ?? seen.record?.cluster ?? nameOf(hosts, network);
  assertRecordNames(seen.record, name);
  const identity = { cluster: name, clusterUid: seen.clusterUid };
  const candidates = findCandidates(hosts, seen.nodes, identity, network);
  const [tool] = byFrequency(hosts.map(({ server }) => toolOf(server)));
  const running =
    extras.controlPlane && seen.record?.spec.controlPlane === undefined
      ? { members: candidates.controlPlane, network, balancers: extras.controlPlane.balancers }
      : undefined;
  if (running) assertControlPlaneAdoptable(seen, candidates, identity, network);
  if (seen.record) {
    const stored = { ...storedDraft(seen.record, candidates), tool, handover: [] };
    return running ? withControlPlane(stored, candidates, running, extras) : stored;
  }

  const notes: Note[] = [];
  const note = noteTaker(notes);
  const members = running?.members ?? [];
  const managed = [...candidates.workers, ...members];
  const models = [managed, candidates.controlPlane].find((each) => each.length > 0) ?? hosts;
  const version = versionOf(models, extras.upgradesInPlace, note);
  const server = running
    ? lastingJoinAddress(recordedJoinAddresses(candidates), running, note)
    : joinAddressOf(candidates, network, note);
  const k3s = k3sOf(version, server, models);
  const hetzner = {
    network: network.name,
    firewalls: firewallsOf(models, seen, note),
    sshKeys: sshKeysOf([name, ...hosts.map(({ server }) => server.labels.cluster)], extras.sshKeys, note),
  };
  note(
    'pools',
    'What was done on the hosts themselves cannot be seen from here: packages, sysctls, mounts, /etc/rancher/k3s/registries.yaml. Put it in cloudInit.',
  );
  if (managed.some((host) => labelledPool(host) !== undefined)) {
    note(
      'pools',
      'Some hosts are adopted already. They are replaced if this differs from the spec that they were adopted with.',
    );
  }

  const controlPlane = running && draftControlPlane(running, extras.longhorn, note);
  const groups = [...groupWorkers(candidates.workers, running ? [CONTROL_PLANE] : [])];
  const pools = groups.map(([pool, workers]): [string, WrittenPool] => {
    const drafted = draftPool(workers, network, extras.longhorn);
    for (const text of drafted.notes) notes.push({ path: ['pools', pool], text });
    return [pool, drafted.pool];
  });
  if (pools.length === 0) {
    const { serverTypes, locations } = draftPool(models, network, undefined).pool;
    pools.push([DEFAULT_POOL, { count: 0, serverTypes, locations }]);
    note(`pools.${DEFAULT_POOL}`, 'The cluster has no worker to go by. Choose a count and the server types.');
  }
  const limits = suggestedLimits(managed.length, monthlyCostOf(managed, extras.priceList));
  return {
    spec: {
      apiVersion: 'fleetwright/v1',
      name,
      k3s,
      hetzner,
      limits,
      ...(controlPlane && { controlPlane }),
      pools: Object.fromEntries(pools),
    },
    tool,
    hosts: {
      ...(running && { [CONTROL_PLANE]: namesOf(members) }),
      ...Object.fromEntries(groups.map(([pool, workers]) => [pool, namesOf(workers)])),
    },
    leftAlone: running ? leftBesideControlPlane(candidates) : candidates.leftAlone,
    notes,
    handover: [...(groups.length > 0 ? handoverSteps(tool) : []), ...(running ? controlPlaneHandoverSteps(tool) : [])],
  };
}
