// How `adopt` changes the stored counts, and keeps them within the stored limits.
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { CONTROL_PLANE_COUNTS, COUNT_HELP } from '../../contract/spec/control-plane.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { counted } from '../../contract/text/words.ts';
import { type Host, type Identity, isOurs, nodeFinder } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { factsUnder, whyOverLimit } from '../plan/limits.ts';
import type { Observation } from '../plan/types.ts';
import { currentCounts, type Journals, sizeOf, withCountChange } from '../pool/count.ts';
import type { PriceList } from '../pool/offers.ts';
import type { HostAdoption } from './host-adoption.ts';

export interface Fleet {
  identity: Identity;
  servers: readonly Server[];
  nodes: readonly Node[];
  journals: Journals;
  list: PriceList;
  now: number;
}

/** Our hosts, as they will be once these are adopted. */
function hostsAfter(
  { identity, servers, nodes }: Fleet,
  hostAdoptions: readonly HostAdoption[],
): (Host & { after: Server })[] {
  const labelsOf = new Map(hostAdoptions.map(({ host, labels }) => [host.server.id, labels]));
  const nodeOf = nodeFinder(nodes);
  return servers.flatMap((server) => {
    const after = { ...server, labels: { ...server.labels, ...labelsOf.get(server.id) } };
    const pool = after.labels[LABEL.pool];
    if (pool === undefined || !isOurs(after, identity)) return [];
    return [{ name: server.name, pool, server: { is: 'present', value: after } as const, node: nodeOf(server), after }];
  });
}

function observationOf(identity: Identity, hosts: readonly Host[]): Observation {
  const none = { locks: [], tokens: [], volumes: [], groups: [], firewalls: [] };
  return { identity, hosts, ...none, loads: new Map(), createsBlocked: new Map(), busy: new Map() };
}

function assertMemberCount(count: number): void {
  if (CONTROL_PLANE_COUNTS.some((each) => each === count)) return;
  const message = `The stored spec cannot count ${counted(count, 'control-plane host')}; ${COUNT_HELP}.`;
  throw new Failure(
    'InvalidInput',
    `${message} Raise controlPlane.count in the stored spec first, or remove a server.`,
  );
}

/**
 * Counts each new host for which its pool has no room, or the next converge would remove one. A host whose labels are
 * only mended is counted already. Throws if a count is raised past a limit.
 */
export function withHostsCounted(
  record: ClusterRecord,
  hostAdoptions: readonly HostAdoption[],
  fleet: Fleet,
): ClusterRecord {
  const hosts = hostsAfter(fleet, hostAdoptions);
  const raising = [...currentCounts(record)].flatMap(([pool, count]) => {
    const size = sizeOf(
      hosts.filter((host) => host.pool === pool).map(({ after }) => after),
      fleet.journals,
    );
    const adopted = hostAdoptions.filter(({ action, settings }) => action === 'adopt' && settings.poolName === pool);
    const uncounted = size > count ? adopted.slice(count - size) : [];
    if (pool === CONTROL_PLANE && record.spec.controlPlane !== undefined) assertMemberCount(count + uncounted.length);
    return uncounted;
  });
  if (raising.length === 0) return record;
  const raised = raising.reduce(
    (before, { host, settings }) => withCountChange(before, settings.poolName, 'added', host.server.name),
    record,
  );
  const facts = factsUnder(raised, { observation: observationOf(fleet.identity, hosts), now: fleet.now });
  const problem = whyOverLimit(facts, fleet.list);
  if (!problem) return raised;
  const advice =
    problem.type === 'LimitExceeded'
      ? 'Raise that limit in the stored spec first (`fleetwright get spec`, then `apply`), and leave its counts as they are.'
      : problem.advice;
  const message = `The stored spec cannot count ${counted(raising.length, 'more host')}. ${problem.message}`;
  throw new Failure(problem.type, `${message} ${advice}`);
}
