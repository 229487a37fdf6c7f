import type { Schedule } from '../../client/schedules.ts';
import { isoTime } from '../../contract/text/words.ts';
import { paint } from '../output.ts';
import { table } from '../table.ts';

/** The last column says something of each schedule's latest run. */
export function scheduleTable<T extends Schedule>(
  schedules: T[],
  lastTitle: string,
  lastCell: (schedule: T) => string,
): string {
  const rows = schedules.map((schedule) => {
    const { id, cluster, check, when, paused, next } = schedule;
    const nextCell = paused ? paint('yellow', 'paused') : next ? isoTime(next) : 'never';
    return [id, cluster ?? '-', check ? 'check' : 'converge', when, nextCell, lastCell(schedule)];
  });
  return table(['SCHEDULE', 'CLUSTER', 'DOES', 'WHEN', 'NEXT', lastTitle], rows);
}
