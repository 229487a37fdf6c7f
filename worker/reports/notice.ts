// Which events cause a notification, and which of those are repeats.
import type { Problem } from '../../contract/failures.ts';
import { HOST_WORKFLOW } from '../../contract/names.ts';
import { obstaclesOf } from '../../contract/report.ts';
import type { ConvergeReport } from '../../contract/results.ts';
import type { RunEvent, Status } from '../../contract/status.ts';
import type { RunName } from './run-name.ts';

export interface Alert {
  is: 'parked' | 'failed';
  /** What the run was for. The runs of one schedule have one subject. */
  subject: string;
  /** A notification is sent if any of these has not been sent since the subject last succeeded. */
  causes: string[];
  run: RunName;
  status: Status;
  problem: Problem;
}

export type Notice = Alert | { is: 'recovered'; subject: string };

/** Host names, IDs, counts and times change from run to run. The kinds of failure, and the pools that suffer, do not. */
function causesOf({ type }: Problem, report: ConvergeReport | undefined): string[] {
  if (!report) return [type];
  const kinds = obstaclesOf(report).map((obstacle) => obstacle.type);
  const shortPools = Object.entries(report.pools).filter(([, { ready, desired }]) => ready < desired);
  return [...new Set([type, ...kinds, ...shortPools.map(([pool]) => `pool ${pool}`)])];
}

function subjectOf({ workflowType }: RunName, { cluster, pool, node }: Status): string {
  // A new host has another name each time.
  const target = workflowType === 'add-node' || workflowType === 'trial-host' ? pool : node;
  return [cluster, workflowType, target].filter(Boolean).join('/');
}

/** The autoscaler never ends, so what fails in it is told as it happens. */
function scalingNotice(
  run: RunName,
  { status, ended }: RunEvent & { is: 'scaling' },
  subject: string,
): Notice | undefined {
  // A removal that is called off, and a type that is sold out, are part of its work.
  const [failure] = ended.flatMap(({ failure: each }) =>
    each && each.type !== 'Aborted' && each.type !== 'NoCapacity' ? [each] : [],
  );
  const problem = status.autoscaler?.problem ?? failure;
  if (problem) return { is: 'failed', subject, causes: [problem.type], run, status, problem };
  return ended.some(({ state }) => state === 'done') ? { is: 'recovered', subject } : undefined;
}

export function noticeOf(run: RunName, event: RunEvent): Notice | undefined {
  // A child's failure is in its parent's.
  if (event.is === 'observed' || event.status.dryRun || run.workflowType === HOST_WORKFLOW) return undefined;
  const { status } = event;
  const subject = subjectOf(run, status);
  if (event.is === 'scaling') return scalingNotice(run, event, subject);
  if (event.is === 'phase') {
    const { phase, parked } = status;
    if (phase !== 'awaiting-resume' || !parked) return undefined;
    // Each parking has its own deadline, which someone has to meet.
    return { is: 'parked', subject, causes: [`parked until ${parked.until}`], run, status, problem: parked };
  }
  const { failure, report } = event;
  if (failure) return { is: 'failed', subject, causes: causesOf(failure, report), run, status, problem: failure };
  return status.phase === 'completed' ? { is: 'recovered', subject } : undefined;
}
