// What `rollout status` and `rollout history` print.
import type { ConvergeReport, RevisionReport, RolloutReport } from '../../contract/results.ts';
import { describeFreeze } from '../../contract/text/restrictions.ts';
import { capped, counted, isoTime } from '../../contract/text/words.ts';
import { paint } from '../output.ts';
import { table } from '../table.ts';
import { changeLine } from './report.ts';
import { span } from './units.ts';

export function freezeLines({ freezes = [] }: Pick<ConvergeReport, 'freezes'>): string[] {
  return freezes.map((freeze) => paint('yellow', describeFreeze(freeze)));
}

function notesOn(pool: string, { restart, inFlight, soak, held }: RolloutReport): string[] {
  return [
    restart && `${restart.requestedBy} asked at ${isoTime(restart.at)} for a restart of ${pool} by ${restart.by}.`,
    inFlight.length > 0 && `In flight in ${pool}: ${capped(inFlight)}.`,
    soak && `The canary ${soak.host} has to stay ready until ${isoTime(soak.until)}.`,
    held && !soak && `Pool ${pool} is held, ${held.type}: ${held.message}`,
  ].filter((note) => typeof note === 'string');
}

export type RolloutStatus = Required<Pick<ConvergeReport, 'freezes' | 'rollouts'>> & {
  /** The IDs of the converges that are open. */
  runs: string[];
};

export function rolloutLines(status: RolloutStatus): string[] {
  const rollouts = Object.entries(status.rollouts);
  if (rollouts.length === 0) return [...freezeLines(status), 'No rollout is under way: every host is up to date.'];
  const rows = rollouts.map(([pool, { done, inFlight, left, ahead, soak, estimateMs }]) => {
    const estimate = soak ? 'after the soak' : estimateMs === undefined ? 'after the first host' : span(estimateMs);
    return [pool, done, inFlight.length, left, ahead.length, left + inFlight.length === 0 ? '-' : estimate];
  });
  const isSaid = (note: string): boolean => status.freezes.some((freeze) => note.endsWith(describeFreeze(freeze)));
  return [
    ...freezeLines(status),
    table(['POOL', 'DONE', 'IN FLIGHT', 'LEFT', 'AHEAD', 'ESTIMATE'], rows),
    ...rollouts.flatMap(([pool, rollout]) => notesOn(pool, rollout)).filter((note) => !isSaid(note)),
    status.runs.length > 0
      ? `To follow it: fleetwright follow ${status.runs[0]}`
      : 'No converge is running. The next scheduled one carries on, or `fleetwright converge`.',
  ];
}

export function revisionLines(revisions: RevisionReport[]): string[] {
  return revisions.flatMap(({ revision, at, by, message, changes, omitted }, index) => {
    const origin = at === undefined ? 'stored at an unknown time' : `${isoTime(at)} by ${by}`;
    const current = index === revisions.length - 1 ? ' (current)' : '';
    return [
      `${paint('bold', `Revision ${revision}${current}`)}, ${origin}${message ? `: ${message}` : ''}`,
      ...changes.map(changeLine),
      ...(omitted > 0 ? [`  and ${counted(omitted, 'more change')}`] : []),
    ];
  });
}
