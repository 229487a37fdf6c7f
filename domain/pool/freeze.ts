// A freeze keeps every converge from voluntary work, in the cluster or in one pool.
import type { Freeze, Restriction } from '../../contract/results.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { withState } from './record.ts';

export function isInForce(restriction: Restriction | undefined, now: number): restriction is Restriction {
  return restriction !== undefined && (restriction.until ?? Infinity) > now;
}

/** Those in force, the cluster's first. */
export function freezesIn(record: ClusterRecord, now: number): Freeze[] {
  const all = [
    [null, record.freeze] as const,
    ...Object.entries(record.pools).map(([pool, { freeze }]) => [pool, freeze] as const),
  ];
  return all.flatMap(([pool, freeze]) => {
    if (!isInForce(freeze, now)) return [];
    const { by, at, until, message } = freeze;
    return [{ pool, by, at, until, message }];
  });
}

export function freezesOf(pool: string, freezes: readonly Freeze[] = []): Freeze[] {
  return freezes.filter((freeze) => (freeze.pool ?? pool) === pool);
}

export function withFreeze(
  record: ClusterRecord,
  pool: string | undefined,
  freeze: Restriction | undefined,
): ClusterRecord {
  return pool === undefined ? { ...record, freeze } : withState(record, pool, () => ({ freeze }));
}
