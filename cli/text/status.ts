// What `fleetwright status` prints.
import type { Outcome } from '../../client/history.ts';
import type { ConvergeReport, HistoryEntry, HostReport, Status } from '../../client/index.ts';
import type { Schedule } from '../../client/schedules.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import type { OtherNode } from '../../contract/results.ts';
import { capped, isoTime } from '../../contract/text/words.ts';
import { paint, type Style } from '../output.ts';
import { table } from '../table.ts';
import { parkedLines } from './parked.ts';
import { aheadLines, planLines, problemLine } from './report.ts';
import { outcomeCell } from './result.ts';
import { freezeLines } from './rollout.ts';
import { scheduleTable } from './schedules.ts';
import { money, span } from './units.ts';

export interface OpenRun extends HistoryEntry {
  /** Null if no worker answered. */
  status: Status | null;
}

export interface ClusterStatus extends ConvergeReport {
  cluster: string;
  runs: OpenRun[];
  schedules: ScheduleStatus[];
}

export interface ScheduleStatus extends Schedule {
  /** Of `lastRun`. Null if there is none, or Temporal no longer has it. */
  lastOutcome: Outcome | null;
}

const STATE_STYLES: Record<HostReport['state'], Style> = {
  ready: 'green',
  joining: 'yellow',
  'not-ready': 'red',
  gone: 'red',
  unknown: 'red',
};

/** In a spec without `controlPlane`, a pool of workers may have that name. */
function managesControlPlane({ pools, hosts = [], controlPlane }: ConvergeReport): boolean {
  const inPool = hosts.filter(({ pool }) => pool === CONTROL_PLANE);
  if (inPool.length === 0) return (pools[CONTROL_PLANE]?.desired ?? 0) > 0;
  return inPool.some(({ name }) => controlPlane.includes(name.toLowerCase()));
}

export function statusLines(status: ClusterStatus): string {
  const { cluster, hosts = [], otherNodes = [], problems, runs, schedules, controlPlane, cost } = status;
  const isManaged = managesControlPlane(status);
  const about = [
    `${paint('bold', `Cluster ${cluster}`)} is ${status.status}.`,
    ...(cost ? [`Its ${isManaged ? 'hosts' : 'workers'} cost ${money(cost.before, cost.currency)} a month, net.`] : []),
    ...(controlPlane.length > 0
      ? [`\nControl plane${isManaged ? '' : ', never changed'}: ${controlPlane.join(', ')}`]
      : []),
  ];
  const steps = planLines(status);
  const sections = [
    freezeLines(status).join('\n'),
    about.join(' ').replace(' \n', '\n'),
    poolTable(status),
    hosts.length > 0 && [hostTable(hosts), ...hosts.flatMap(holdLines), ...aheadLines(status)].join('\n'),
    otherNodes.length > 0 && `Nodes that are not ours:\n${otherNodeTable(otherNodes)}`,
    steps.length > 0 && ['The next converge has this to do:', ...steps].join('\n'),
    problems.map(problemLine).join('\n'),
    schedules.length > 0
      ? scheduleLines(schedules)
      : 'No schedule converges this cluster. `fleetwright schedule set --every 10m` makes one.',
    runs.length > 0 ? [runTable(runs), ...runs.flatMap(runNotes)].join('\n') : 'No run is under way.',
  ];
  return sections.filter(Boolean).join('\n\n');
}

function poolTable({ pools, images }: ConvergeReport): string {
  const rows = Object.entries(pools).map(([name, { desired, observed, ready }]) => {
    const pins = Object.entries(images[name] ?? {}).map(([architecture, id]) => `${architecture}=${id}`);
    return [name, desired, observed, ready, pins.join(',') || '-'];
  });
  return table(['POOL', 'DESIRED', 'OBSERVED', 'READY', 'IMAGES'], rows);
}

function hostTable(hosts: HostReport[]): string {
  const rows = hosts
    .toSorted((a, b) => a.pool.localeCompare(b.pool) || a.name.localeCompare(b.name))
    .map((host) => [
      host.name,
      host.pool,
      [
        paint(STATE_STYLES[host.state], host.state),
        host.cordoned && 'cordoned',
        host.holds?.length && 'held',
        host.replaces && 'replacement',
      ]
        .filter(Boolean)
        .join(','),
      host.type ?? '-',
      host.location ?? '-',
      host.image ?? '-',
      host.created === undefined ? '-' : span(Date.now() - (host.rebuilt ?? host.created)),
      host.drift.join(',') || '-',
      host.monthly?.toFixed(2) ?? '-',
      host.version ?? '-',
      host.addresses?.join(',') || '-',
    ]);
  return table(
    ['HOST', 'POOL', 'STATE', 'TYPE', 'LOCATION', 'IMAGE', 'AGE', 'DRIFT', 'MONTHLY', 'VERSION', 'ADDRESSES'],
    rows,
  );
}

function holdLines({ name, holds = [] }: HostReport): string[] {
  return holds.length > 0 ? [`${name} is left alone, as ${capped(holds, 3, '; ')}.`] : [];
}

function otherNodeTable(nodes: OtherNode[]): string {
  const rows = nodes.map(({ name, role, state, version, addresses, created }) => [
    name,
    role,
    paint(STATE_STYLES[state], state),
    span(Date.now() - created),
    version || '-',
    addresses.join(',') || '-',
  ]);
  return table(['NODE', 'ROLE', 'STATE', 'AGE', 'VERSION', 'ADDRESSES'], rows);
}

function scheduleLines(schedules: ScheduleStatus[]): string {
  return scheduleTable(schedules, 'LAST RESULT', ({ lastOutcome }) =>
    lastOutcome ? outcomeCell('converge-cluster', lastOutcome) : '-',
  );
}

function phaseCell({ phase, steps, pauseRequested }: Status): string {
  const pause = pauseRequested && phase !== 'paused' && 'pause requested';
  return [phase, steps?.total && `${steps.done} of ${steps.total} done`, pause].filter(Boolean).join(', ');
}

function runTable(runs: OpenRun[]): string {
  const rows = runs.map(({ id, status, started, startedBy }) => [
    id,
    status ? phaseCell(status) : 'unknown',
    span(Date.now() - Date.parse(started)),
    startedBy,
  ]);
  return table(['RUN', 'PHASE', 'AGE', 'BY'], rows);
}

function runNotes({ id, status }: OpenRun): string[] {
  if (status?.pauseRequested) return [`\nUntil \`fleetwright resume ${id}\`, converges do no voluntary work.`];
  if (!status?.parked) return status?.blocker ? [`\n${id} waits: ${status.blocker}`] : [];
  const { type, message, until } = status.parked;
  return [
    `\n${paint('yellow', `${id} is parked until ${isoTime(until)}.`)} ${type}: ${message}`,
    ...parkedLines(id, status, status.parked),
  ];
}
