// How many hosts a pool should have, and which of its hosts count towards that.
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import type { Overwrite } from '../../contract/results.ts';
import { CONTROL_PLANE_COUNTS, COUNT_HELP, isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Counts } from '../../contract/spec/limits.ts';
import { type Pool, withinBounds } from '../../contract/spec/pool.ts';
import { digest } from '../../contract/stored/digest.ts';
import type { Journal, SpecSnapshot } from '../../contract/stored/lock.ts';
import type { ClusterRecord, PoolState } from '../../contract/stored/record.ts';
import { counted } from '../../contract/text/words.ts';
import { isJoining, replacedId } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import { poolNamed, specOf, stateOf, withState } from './record.ts';

type Counted = Pick<Pool, 'count' | 'autoscale'>;

/** The count before its manual changes. */
function baseCount({ count, autoscale }: Counted, { autoscaling }: PoolState): number {
  return autoscale && autoscaling ? autoscaling.count : count;
}

export function desiredCount(pool: Counted, state: PoolState): number {
  return withinBounds(baseCount(pool, state) + state.added.length - state.removed.length, pool.autoscale);
}

/** Sets the desired count of a pool with `autoscale`, whose manual changes are then those given. */
export function autoscaledTo(
  count: number,
  { autoscaling, added, removed }: Pick<PoolState, 'autoscaling' | 'added' | 'removed'>,
): Partial<PoolState> {
  const base = count - added.length + removed.length;
  return { added, removed, autoscaling: { boughtFor: {}, unhelped: {}, ...autoscaling, count: base } };
}

export function assertWithinBounds(name: string, { autoscale }: Counted, count: number): void {
  if (!autoscale || withinBounds(count, autoscale) === count) return;
  const bound = count > autoscale.max ? 'max' : 'min';
  throw new Failure(
    'LimitExceeded',
    `Pool ${name} cannot have ${counted(count, 'host')}, as its autoscale.${bound} is ${autoscale[bound]}.`,
    `Change autoscale.${bound} in the spec, and run \`fleetwright apply -f FILE\`.`,
  );
}

export function withCountChange(
  record: ClusterRecord,
  pool: string,
  entry: 'added' | 'removed',
  host: string,
): ClusterRecord {
  const settings = own(specOf(record).pools, pool);
  return withState(record, pool, (state) => {
    if (state[entry].includes(host)) return {};
    const desired = settings ? desiredCount(settings, state) : 0;
    // A removal at the least count is not recorded, or it would cancel out the next add-node.
    if (entry === 'removed' && desired === (settings?.autoscale?.min ?? 0)) return {};
    if (entry === 'added' && settings) assertWithinBounds(pool, settings, desired + 1);
    return { [entry]: [...state[entry], host] };
  });
}

const SCALED = 'scale:';

/**
 * Stored as so many manual changes, which an apply then asks about before it undoes them. `at` makes the keys differ
 * from those of an earlier `scale`.
 */
export function withCount(record: ClusterRecord, pool: string, count: number, at: number): ClusterRecord {
  const settings = poolNamed(record, pool);
  if (isControlPlanePool(settings) && !CONTROL_PLANE_COUNTS.some((each) => each === count))
    throw new Failure('InvalidInput', `The control plane cannot have ${counted(count, 'host')}; ${COUNT_HELP}.`);
  assertWithinBounds(pool, settings, count);
  const change = count - baseCount(settings, stateOf(record, pool));
  const keys = Array.from({ length: Math.abs(change) }, (_, index) => `${SCALED}${at.toString(36)}:${index}`);
  return withState(record, pool, () => ({ added: change > 0 ? keys : [], removed: change < 0 ? keys : [] }));
}

export function withoutCountChange(
  record: ClusterRecord,
  pool: string,
  entry: 'added' | 'removed',
  host: string,
): ClusterRecord {
  return withState(record, pool, (state) => ({ [entry]: state[entry].filter((name) => name !== host) }));
}

/**
 * The pool's desired count, if a spec or `scale` has changed it since `then`; undefined if not, or if the run for `host` has
 * made its own change already. Applying a spec shows in its count, or in manual changes that it has reset.
 */
export function countSetSince(
  record: ClusterRecord,
  pool: string,
  then: { inSpec: number; desired?: number; changes?: string[] },
  host: string,
): number | undefined {
  const { count = 0, autoscale } = own(specOf(record).pools, pool) ?? {};
  // No spec sets the count of such a pool, and several hosts change it at once.
  if (autoscale) return undefined;
  const state = stateOf(record, pool);
  const changes = [...state.added, ...state.removed];
  const desired = desiredCount({ count }, state);
  const wasScaled = changes.some((name) => name.startsWith(SCALED) && !then.changes?.includes(name));
  const wasApplied = wasScaled || count !== then.inSpec || then.changes?.some((name) => !changes.includes(name));
  const isCounted = changes.filter((name) => name === host).length > Number(then.changes?.includes(host) ?? false);
  return wasApplied && desired !== then.desired && !isCounted ? desired : undefined;
}

/** The manual count changes that storing `next` would undo. */
export function overwrites(record: ClusterRecord | undefined, next: ClusterRecord): Overwrite[] {
  if (!record) return [];
  const counts = currentCounts(next);
  return Object.entries(specOf(record).pools).flatMap(([pool, settings]) => {
    const current = desiredCount(settings, stateOf(record, pool));
    const file = counts.get(pool) ?? 0;
    // The autoscaler's count was never the file's to keep.
    return !settings.autoscale && current !== settings.count && file !== current ? [{ pool, current, file }] : [];
  });
}

/** With what `add-node`, `delete-host`, `scale`, `adopt` and the autoscaler have changed. */
export function currentCounts(record: ClusterRecord): Counts {
  const pools = Object.entries(specOf(record).pools);
  return new Map(pools.map(([name, pool]) => [name, desiredCount(pool, stateOf(record, name))]));
}

interface HostWithServer {
  name: string;
  server: Server;
}

/** The journals of a pool's hosts. */
export type Journals = readonly { host: string; journal: Journal }[];

export interface Membership<Host extends HostWithServer> {
  /** The members that count. A replacement does not until its old host has gone. */
  countedHosts: Host[];
  /** By the name of the host that they replace. */
  replacements: ReadonlyMap<string, Host>;
  /** Joining servers that replace nothing. */
  kept: Host[];
  /** Hosts whose deletion was sent, and has not happened yet. */
  deleting: Host[];
}

export function membershipOf<Host extends HostWithServer>(
  hosts: readonly Host[],
  journals: Journals,
): Membership<Host> {
  const members = new Map(hosts.filter((host) => !isJoining(host.server)).map((host) => [host.server.id, host]));
  const replacements = new Map<string, Host>();
  // Of two replacements for one host, a member is preferred, and the other counts on its own.
  for (const host of hosts.toSorted((a, b) => Number(isJoining(b.server)) - Number(isJoining(a.server)))) {
    const old = members.get(replacedId(host.server) ?? 0);
    if (old) replacements.set(old.name, host);
  }
  const paired = new Set(replacements.values());
  const deleteSent = new Set(journals.filter(({ journal }) => journal.stage === 'deleting').map(({ host }) => host));
  const isDeleting = ({ name }: Host): boolean => deleteSent.has(name) && !replacements.has(name);
  const single = hosts.filter((host) => !paired.has(host) && !isDeleting(host));
  return {
    countedHosts: single.filter((host) => !isJoining(host.server)),
    replacements,
    kept: single.filter((host) => isJoining(host.server)),
    deleting: hosts.filter(isDeleting),
  };
}

/** How many of one pool's servers count. */
export function sizeOf(servers: readonly Server[], journals: Journals): number {
  const hosts = servers.map((server) => ({ name: server.name, server }));
  return membershipOf(hosts, journals).countedHosts.length;
}

export function hasMemberReplacement({ replacements }: Membership<HostWithServer>, host: string): boolean {
  const replacement = replacements.get(host);
  return replacement !== undefined && !isJoining(replacement.server);
}

/**
 * Deleting a host lowers the count only if the pool would otherwise come up short. Lowering it for a surplus host,
 * or for either half of a finished pair, would have the next converge remove one more.
 */
export function lowersCount(
  pool: Membership<HostWithServer> & { desired: number; vanished: readonly { name: string }[] },
  host: string,
): boolean {
  const counts = pool.countedHosts.some(({ name }) => name === host) && !hasMemberReplacement(pool, host);
  const didCount = [...pool.vanished, ...pool.deleting].some(({ name }) => name === host);
  return (counts || didCount) && pool.countedHosts.length - Number(counts) < pool.desired;
}

/** Under `limits`, buying up to the size that a pool has reached is repair, and buying more is growth. */
export function sizeReached(pool: Counted, state: PoolState, size: number): number {
  return Math.min(desiredCount(pool, state), Math.max(state.reached ?? 0, size));
}

/** Changes when a spec or `scale` does, but not with the hosts that the autoscaler adds and removes. */
export function countBasis(record: ClusterRecord): string {
  const scaled = Object.values(record.pools).flatMap(({ added }) => added.filter((key) => key.startsWith(SCALED)));
  return digest([record.spec, scaled]);
}

/** An apply takes no lock, so the count that a removal was planned for may have changed before the host is drained. */
export function whyWantedAgain(
  record: ClusterRecord,
  { pool, forCount, scaleDownAt }: Pick<SpecSnapshot, 'pool' | 'forCount' | 'scaleDownAt'>,
): string | undefined {
  const settings = own(specOf(record).pools, pool);
  if (!settings || forCount === undefined) return undefined;
  const desired = desiredCount(settings, stateOf(record, pool));
  if (desired > forCount) return `the count of pool ${pool} has been raised to ${desired}`;
  const isAtMin = scaleDownAt !== undefined && desired === settings.autoscale?.min;
  return isAtMin ? `pool ${pool} is now at its autoscale.min` : undefined;
}
