// Whether what a run reported was true at some moment of it.
import { isDeepStrictEqual } from 'node:util';
import { isFailureType } from '../../contract/failures.ts';
import type { ConvergeReport, Resource } from '../../contract/results.ts';
import { POOL_LABEL, STATE_LABEL } from '../harness/world.ts';
import type { History, Moment, Operation } from './history.ts';
import { freezeAt, holdAt, isReadyAt } from './invariants.ts';

type Claim = [what: string, holdsAt: (moment: Moment) => unknown];

const serverAt = ({ servers }: Moment, name: string) => servers.find((each) => each.name === name);
const nodeAt = ({ nodes }: Moment, name: string) => nodes.find(({ metadata }) => metadata.name === name);

const inService = (name: string, id?: number): Claim[] => [
  [`${name} is Ready`, (moment) => isReadyAt(moment, name) && !nodeAt(moment, name)!.spec?.unschedulable],
  [`${name} is a member`, (moment) => serverAt(moment, name)?.labels[STATE_LABEL] === 'member'],
  [`${name} is server ${id}`, (moment) => id === undefined || serverAt(moment, name)?.id === id],
];
const gone = (name: string): Claim[] => [
  [`server ${name} is gone`, (moment) => !serverAt(moment, name)],
  [`Node ${name} is gone`, (moment) => !nodeAt(moment, name) || nodeAt(moment, name)!.metadata.deletionTimestamp],
];

function ready({ status, pools }: Pick<ConvergeReport, 'status' | 'pools'>): Claim[] {
  return Object.entries(status === 'Ready' ? pools : {}).flatMap(([pool, counts]): Claim[] => {
    const members = ({ servers }: Moment) =>
      servers.filter(({ labels }) => labels[POOL_LABEL] === pool && labels[STATE_LABEL] === 'member');
    const readyNodes = (moment: Moment) =>
      moment.nodes.filter(({ metadata: { name } }) => name.includes(`-${pool}-`) && isReadyAt(moment, name));
    return [
      [`${pool} is Ready with ${JSON.stringify(counts)}`, () => new Set(Object.values(counts)).size === 1],
      [`${pool} has ${counts.ready} members`, (moment) => members(moment).length === counts.ready],
      [`${pool} has ${counts.ready} Ready Nodes`, (moment) => readyNodes(moment).length >= counts.ready],
    ];
  });
}

function claimsOf({ type, input, end }: Operation, first: Moment): Claim[] {
  const result = end!.value;
  const { node, pool, spec } = input;
  if (type === 'converge-cluster') {
    const isStored = ({ record }: Moment) => input.dryRun || !spec || isDeepStrictEqual(record.spec?.pools, spec.pools);
    return [...ready(result), ['the spec is stored', isStored]];
  }
  if (input.dryRun) return [];
  const info = (moment: Moment, name = node) => nodeAt(moment, name)?.status?.nodeInfo;
  switch (type) {
    case 'add-node':
      return inService(result.node, result.serverId);
    case 'roll-worker':
    case 'roll-control-plane':
      return [...inService(result.added, result.serverId), ...gone(node)];
    case 'delete-host':
      return node ? gone(node) : [];
    case 'trial-host':
      return [[`${result.node} is Ready`, (moment) => isReadyAt(moment, result.node)], ...gone(result.node)];
    case 'reboot-host':
      return [...inService(node), [`it has boot ID ${result.bootId}`, (at) => info(at)?.bootID === result.bootId]];
    case 'rebuild-host': {
      const hasImage = (moment: Moment) => serverAt(moment, node)?.labels['fleetwright/image'] === `${result.image}`;
      return [...inService(node, serverAt(first, node)?.id), [`it has image ${result.image}`, hasImage]];
    }
    case 'upgrade-cluster':
      return result.hosts.map((name) => [
        `${name} runs ${result.to}`,
        (at) => info(at, name)?.kubeletVersion === result.to,
      ]);
    case 'pause-rollout':
    case 'resume-rollout':
      return [['the freeze is as asked', (moment) => !freezeAt(moment, pool) === (type === 'resume-rollout')]];
    case 'hold-host':
    case 'release-host':
      return [['the hold is as asked', (moment) => !holdAt(moment, node) === (type === 'release-host')]];
    default:
      return [];
  }
}

/** For a run that has ended. Also one that failed lists what it deleted. */
export function falseClaims(operation: Operation, history: History, exists: (resource: Resource) => boolean) {
  const { id, start, end } = operation;
  const { at, outcome, value } = end!;
  const moments = history.between(start, at);
  const claims = outcome === 'ok' ? claimsOf(operation, moments[0]) : [];
  const isKnown = isFailureType(outcome) || ['ok', 'lost', 'CancelledFailure', 'TerminatedFailure'].includes(outcome);
  const { deleted = [] } = (value ?? {}) as { deleted?: Resource[] };
  return [
    ...(isKnown ? [] : [`${id} failed as ${outcome}, which is no failure type`]),
    ...deleted.filter(exists).map(({ kind, name }) => `${id} says that it deleted ${kind} ${name}, which exists`),
    ...claims
      .filter(([, holdsAt]) => !moments.some(holdsAt))
      .map(([what]) => `${id} says that ${what}, which was not so at any time while it ran`),
  ];
}
