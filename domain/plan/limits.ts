// What `limits.hosts` and `limits.monthlyCost` refuse and block. They never keep a pool from shrinking, or from getting
// back a host that it had.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import type { Problem } from '../../contract/failures.ts';
import { type Limits, raiseAdvice, tooManyHosts } from '../../contract/spec/limits.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { assertWithinBounds } from '../pool/count.ts';
import { type Offer, offersFor, type PriceList, sum } from '../pool/offers.ts';
import { specOf, stateOf } from '../pool/record.ts';
import { inventoryOf, type PoolInventory } from './inventory.ts';
import { currentCost, desiredSize, type Size } from './size.ts';
import type { Facts } from './types.ts';

function tooCostly({ monthly }: Size, limits: Limits | undefined): Problem | undefined {
  const limit = limits?.monthlyCost;
  if (limit === undefined) return undefined;
  if (monthly.is === 'unknown') {
    return {
      type: 'ObservationFailed',
      message: `${monthly.cause}, so limits.monthlyCost cannot be checked.`,
      advice: 'Try again later, or take limits.monthlyCost out of the spec and run `fleetwright apply -f FILE`.',
    };
  }
  if (monthly.amount <= limit) return undefined;
  const message = `The pools' hosts come to ${monthly.amount.toFixed(2)} ${monthly.currency} a month, and limits.monthlyCost is ${limit}.`;
  return { type: 'LimitExceeded', message, advice: raiseAdvice('monthlyCost') };
}

export function hasSizeLimit({ spec: { limits } }: Pick<Facts, 'spec'>): boolean {
  return limits?.hosts !== undefined || limits?.monthlyCost !== undefined;
}

/** Why the desired size is not within the limits, or cannot be shown to be. */
export function whyOverLimit(facts: Facts, list: PriceList): Problem | undefined {
  if (!hasSizeLimit(facts)) return undefined;
  const size = desiredSize(facts, list);
  return tooManyHosts(size.hosts.length, facts.spec.limits) ?? tooCostly(size, facts.spec.limits);
}

/** The same observation, with the spec and counts of another record. */
export function factsUnder(record: ClusterRecord, { observation, now }: Pick<Facts, 'observation' | 'now'>): Facts {
  const spec = specOf(record);
  const states = new Map(Object.keys(spec.pools).map((pool) => [pool, stateOf(record, pool)]));
  return { spec, states, observation, now };
}

/** As the facts will be once `add-node` has raised the pool's count. */
export function withOneMore(facts: Facts, pool: string): Facts {
  const state = facts.states.get(pool) ?? stateOf(undefined, pool);
  return { ...facts, states: new Map([...facts.states, [pool, { ...state, added: [...state.added, 'one more'] }]]) };
}

/** By how much the size is over each limit. */
function excessOf({ hosts, monthly }: Size, limits: Limits | undefined): { hosts: number; monthly: number } {
  return {
    hosts: hosts.length - (limits?.hosts ?? Infinity),
    monthly: monthly.is === 'known' ? sum([monthly.amount, -(limits?.monthlyCost ?? Infinity)]) : -Infinity,
  };
}

/** A cluster that is over its stored limits may take any spec that leaves it no further over. */
export function whySpecIsOverLimit(stored: Facts | undefined, given: Facts, list: PriceList): Problem | undefined {
  if (!hasSizeLimit(given)) return undefined;
  const { limits } = given.spec;
  const size = desiredSize(given, list);
  const after = excessOf(size, limits);
  const before = stored && excessOf(desiredSize(stored, list), stored.spec.limits);
  const hosts = before && after.hosts <= before.hosts ? undefined : tooManyHosts(size.hosts.length, limits);
  const toBuy = (of: Size): number => of.hosts.filter(({ origin }) => origin === 'to-buy').length;
  const isNoWorse =
    size.monthly.is === 'known' ? before !== undefined && after.monthly <= before.monthly : toBuy(size) === 0;
  return hosts ?? (isNoWorse ? undefined : tooCostly(size, limits));
}

function inventoryFinder(facts: Facts): (pool: string) => PoolInventory | undefined {
  const inventories = new Map(
    Object.entries(facts.spec.pools).map(([name, pool]) => [name, inventoryOf(name, pool, facts)]),
  );
  return (pool) => inventories.get(pool);
}

/** By step ID: while the size is over a limit, the steps that would grow a pool or swap a healthy host for a dearer. */
export function stepsOverLimit(steps: readonly PlannedStep[], facts: Facts, list: PriceList): Map<string, Problem> {
  const problem = whyOverLimit(facts, list);
  if (!problem) return new Map();
  const inventoryFor = inventoryFinder(facts);
  const growing = Object.keys(facts.spec.pools).flatMap((pool) => {
    const inventory = inventoryFor(pool);
    const lost = Math.max(0, (inventory?.state.reached ?? 0) - (inventory?.countedHosts.length ?? 0));
    return steps.filter((step) => step.pool === pool && step.action === 'add').slice(lost);
  });
  const isDearer = (step: PlannedStep): boolean => {
    const inventory = inventoryFor(step.pool);
    const host = inventory?.countedHosts.find(({ name }) => name === step.host);
    if (step.action !== 'replace' || step.urgency !== 'voluntary' || !inventory || !host) return false;
    const [offer] = offersFor(inventory.template, step.locations, list, facts.now);
    const isSame = offer?.type === host.server.type && offer.location === host.server.location;
    return host.drift.length > 0 && !isSame && (offer?.monthly ?? Infinity) > (currentCost(host, inventory, list) ?? 0);
  };
  const dearer = tooCostly(desiredSize(facts, list), facts.spec.limits) ? steps.filter(isDearer) : [];
  return new Map([...growing, ...dearer].map(({ id }) => [id, problem]));
}

export interface PurchaseRequest {
  pool: string;
  locations: readonly string[];
  /** The ID of the server that it replaces. */
  replaces?: number | undefined;
}

/**
 * Sorts what a new host could be ordered as by `limits.monthlyCost`. It may cost what the desired size counts for it,
 * plus an equal share of the room that is left, since the hosts of a batch fall back without knowing of each other.
 * Over the limit, a lost host comes back at no more than the dearest that its pool still runs.
 */
export function offerJudge(
  facts: Facts,
  list: PriceList,
): (purchase: PurchaseRequest) => { allowed: Offer[]; overLimit: Offer[] } {
  const inventoryFor = inventoryFinder(facts);
  const limit = facts.spec.limits?.monthlyCost;
  const size = limit === undefined ? undefined : desiredSize(facts, list);
  const room = size?.monthly.is === 'known' ? (limit ?? 0) - size.monthly.amount : 0;
  const share = Math.max(0, room) / Math.max(1, size?.hosts.filter(({ origin }) => origin === 'to-buy').length ?? 0);
  return ({ pool, locations, replaces }) => {
    const inventory = inventoryFor(pool);
    const offers = inventory ? offersFor(inventory.template, locations, list, facts.now) : [];
    if (!size || !inventory) return { allowed: offers, overLimit: [] };
    const counted = size.hosts.find(({ current }) => current && current.server.id === replaces);
    const broken = counted?.current?.healthy === false ? currentCost(counted.current, inventory, list) : undefined;
    const cheapest = Math.min(...offers.map(({ monthly }) => monthly ?? Infinity));
    const running = room < 0 ? inventory.countedHosts.flatMap((host) => currentCost(host, inventory, list) ?? []) : [];
    const cap = running.length > 0 ? Math.max(...running) : Infinity;
    const ceiling = Math.max(Math.min(sum([(counted ?? offers[0])?.monthly ?? 0, share]), cap), broken ?? 0, cheapest);
    const isAllowed = ({ monthly }: Offer): boolean => (monthly ?? Infinity) <= ceiling;
    return { allowed: offers.filter(isAllowed), overLimit: offers.filter((offer) => !isAllowed(offer)) };
  };
}

/** For a host's spec snapshot. Undefined if nothing is ruled out. */
export function offersOverLimit(
  facts: Facts,
  list: PriceList,
  purchase: PurchaseRequest,
): Pick<Offer, 'type' | 'location'>[] | undefined {
  if (facts.spec.limits?.monthlyCost === undefined || purchase.locations.length === 0) return undefined;
  const { overLimit } = offerJudge(facts, list)(purchase);
  return overLimit.length > 0 ? overLimit.map(({ type, location }) => ({ type, location })) : undefined;
}

/** Hosts beyond the count that could not be removed yet are under `autoscale.max` too. */
export function assertBelowMax({ name, pool, desired, countedHosts }: PoolInventory): void {
  assertWithinBounds(name, pool, Math.max(desired, countedHosts.length) + 1);
}
