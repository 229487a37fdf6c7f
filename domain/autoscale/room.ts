// How much the autoscaler may still buy under `autoscale.max` and `limits`. A count is raised only once its host is ready,
// so the hosts that are on their way are taken off here.
import { grouped } from '../../contract/collections.ts';
import type { PoolInventory } from '../plan/inventory.ts';
import { hasSizeLimit } from '../plan/limits.ts';
import { desiredSize } from '../plan/size.ts';
import { isProven, MOST_UNPROVEN_HOSTS } from '../plan/templates.ts';
import { offersFor, sum } from '../pool/offers.ts';
import type { HostKind, Room } from './packing.ts';
import type { AutoscaledPool, ScalingInput } from './types.ts';
import { ordersIn } from './upcoming.ts';

type Uncounted = { pool: string; monthly: number };

function uncountedIn(inventory: PoolInventory, { list, now }: ScalingInput): Uncounted[] {
  const { name, locks, state, template } = inventory;
  // A step that has given a server up holds the lock of each name that it has used.
  const steps = grouped(
    locks.filter(({ isInFlight, order }) => isInFlight && order?.type),
    ({ step }) => step,
  );
  return [...steps.values()]
    .filter((held) => !held.some(({ host }) => state.added.includes(host)))
    .map(([{ order }]) =>
      offersFor(template, [order?.location ?? ''], list, now).find(({ type }) => type === order?.type),
    )
    .map((offer) => ({ pool: name, monthly: offer?.monthly ?? 0 }));
}

/** For the counts. A kept server that is adopted needs this much. */
export function roomInCounts(pools: readonly AutoscaledPool[], input: ScalingInput): Room {
  const { hosts = Infinity, monthlyCost } = input.spec.limits ?? {};
  const size = hasSizeLimit(input) ? desiredSize(input, input.list) : undefined;
  const spent = size?.monthly.is === 'known' ? size.monthly.amount : Infinity;
  const room = {
    hosts: hosts - (size?.hosts.length ?? 0),
    monthly: monthlyCost === undefined ? Infinity : monthlyCost - spent,
    pools: new Map(pools.map(({ name, autoscale, desired }) => [name, autoscale.max - desired])),
  };
  return lessBy(
    room,
    pools.flatMap((pool) => uncountedIn(pool, input)),
  );
}

export function lessBy({ hosts, monthly, pools }: Room, taken: readonly Uncounted[]): Room {
  return {
    hosts: hosts - taken.length,
    monthly: sum([monthly, ...taken.map((each) => -each.monthly)]),
    pools: new Map([...pools].map(([name, room]) => [name, room - taken.filter(({ pool }) => pool === name).length])),
  };
}

/** How many more servers the pool may have: those that failed to join are paid for too. */
export function roomForServers(inventory: AutoscaledPool): number {
  const { autoscale, presentHosts, replacements } = inventory;
  return autoscale.max - (presentHosts.length - replacements.size + ordersIn(inventory).length);
}

/** Rule 7: a template with no ready host is tried on a few. */
export function roomUntilProven(inventory: PoolInventory): number {
  return isProven(inventory) ? Infinity : MOST_UNPROVEN_HOSTS - inventory.kept.length - ordersIn(inventory).length;
}

/** Why a host of this kind is not bought, once `room` is what the purchases have left. */
export function whyNoRoom(
  kind: HostKind,
  inventory: AutoscaledPool,
  room: Room,
  bought: number,
  { spec, list }: ScalingInput,
): string | undefined {
  const { hosts, monthlyCost } = spec.limits ?? {};
  if (bought >= roomUntilProven(inventory) && inventory.autoscale.max > MOST_UNPROVEN_HOSTS)
    return `its template has no ready host yet, so ${MOST_UNPROVEN_HOSTS} come first`;
  if ((room.pools.get(kind.pool) ?? 0) <= 0) return `the pool is at its autoscale.max of ${inventory.autoscale.max}`;
  if (room.hosts <= 0) return `the cluster is at its limits.hosts of ${hosts}`;
  if (kind.monthly <= room.monthly) return undefined;
  return list.prices
    ? `that would pass limits.monthlyCost, which is ${monthlyCost}`
    : "Hetzner's price list cannot be read, so limits.monthlyCost cannot be checked";
}
