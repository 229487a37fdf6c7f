// Freezes and holds in words. Workflow code imports this file.
import type { Freeze, Restriction } from '../results.ts';
import { isoTime } from './words.ts';

/** Follows "paused" or "held". */
export function describeRestriction({ by, at, until, message }: Restriction): string {
  return `by ${by} since ${isoTime(at)}, ${describeEnd(until)}${message ? `: "${message}"` : ''}`;
}

export function describeEnd(until: number | undefined): string {
  return until === undefined ? 'until it is lifted' : `until ${isoTime(until)}`;
}

export function freezeScope(pool: string | null | undefined): string {
  return pool ? `pool ${pool}` : 'the cluster';
}

export function resumeCommand(pool: string | null | undefined): string {
  return `\`fleetwright rollout resume${pool ? ` ${pool}` : ''}\``;
}

export function describeFreeze(freeze: Freeze): string {
  return `Rollouts in ${freezeScope(freeze.pool)} are paused ${describeRestriction(freeze)}. ${resumeCommand(freeze.pool)} lifts that.`;
}
