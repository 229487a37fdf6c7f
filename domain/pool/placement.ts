// Where a new server goes, and what it falls back to.
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Journal } from '../../contract/stored/lock.ts';
import { type Architecture, ARCHITECTURES, type ImageIds } from '../../contract/values.ts';
import type { ServerType } from '../objects/cloud.ts';
import { successorOf } from './server-types.ts';

export type Candidate = NonNullable<Journal['candidate']>;

export function architecturesOf(pool: Pool, types: readonly ServerType[]): Architecture[] {
  const listed = types.filter((type) => pool.serverTypes.includes(type.name));
  return ARCHITECTURES.filter((architecture) => listed.some((type) => type.architecture === architecture));
}

/** The pool's locations with the best one first: `stay` if it is still listed, or else the one with fewest hosts. */
export function preferredLocations(pool: Pool, occupied: readonly string[], stay?: string): string[] {
  const hostsIn = (location: string): number => occupied.filter((each) => each === location).length;
  const emptiest = pool.locations.toSorted((a, b) => hostsIn(a) - hostsIn(b)).slice(0, 1);
  // `occupied` counts the host that goes. A member's replacement moves if that spreads etcd better.
  const isCrowded = (location: string): boolean =>
    isControlPlanePool(pool) && emptiest.some((each) => hostsIn(location) - 1 > hostsIn(each));
  const first = stay !== undefined && pool.locations.includes(stay) && !isCrowded(stay) ? [stay] : emptiest;
  return [...new Set([...first, ...pool.locations])];
}

export interface Placement {
  /** In the order in which they are tried. */
  candidates: Candidate[];
  /** Those of them that Hetzner lists as out of stock. */
  outOfStock: Candidate[];
  /** What cannot be ordered, each with its reason. */
  skipped: string[];
  /** Whether `limits.monthlyCost` is one of those reasons. */
  overLimit: boolean;
}

/** Every type in one location comes before the next location, which keeps the pool spread. */
export function candidatesFor(input: {
  serverTypes: readonly string[];
  locations: readonly string[];
  catalogue: readonly ServerType[];
  images: ImageIds;
  overLimit?: readonly { type: string; location: string }[] | undefined;
  now: number;
}): Placement {
  const likely: Candidate[] = [];
  const unlikely: Candidate[] = [];
  const skipped: string[] = [];
  const tooDear: string[] = [];
  for (const location of input.locations) {
    for (const name of input.serverTypes) {
      const type = input.catalogue.find((each) => each.name === name);
      const offer = type?.offers.find((each) => each.location === location);
      const image = type && input.images[type.architecture];
      if (!type || !offer) skipped.push(`${name} in ${location} (not offered)`);
      else if ((offer.retiredAt ?? Infinity) <= input.now) {
        const successor = successorOf(name, input.catalogue, [location], input.now);
        skipped.push(`${name} in ${location} (retired${successor ? `; try ${successor}` : ''})`);
      } else if (image === undefined) skipped.push(`${name} in ${location} (no ${type.architecture} image)`);
      else if (input.overLimit?.some((each) => each.type === name && each.location === location))
        tooDear.push(`${name} in ${location} (over limits.monthlyCost)`);
      // Hetzner's stock flag is only a hint, so it orders candidates and never rules one out.
      else (offer.inStock ? likely : unlikely).push({ type: name, location, image });
    }
  }
  return {
    candidates: [...likely, ...unlikely],
    outOfStock: unlikely,
    skipped: [...skipped, ...tooDear],
    overLimit: tooDear.length > 0,
  };
}

/** `tried` is each type and location, with the reason why it gave no server. */
export function noServerFor(pool: string, tried: readonly string[], overLimit: boolean): Failure {
  const message = `Hetzner has no server for pool ${pool}. Tried: ${tried.join(', ')}.`;
  return overLimit
    ? new Failure(
        'LimitExceeded',
        message,
        'Try again later, or raise limits.monthlyCost and run `fleetwright apply -f FILE`.',
      )
    : new Failure('NoCapacity', message);
}
