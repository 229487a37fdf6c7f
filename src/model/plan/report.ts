// A plan as operators read it. Workflow code imports this file, so it stays free of dependencies.
import type { ConvergeReport, ReportedStep, Step } from '../results.ts';
import { capped, counted } from '../words.ts';

export const MOST_REPORTED_STEPS = 200;

export function reported({ id, action, pool, host, reason, held }: Step, state: ReportedStep['state']): ReportedStep {
  const short = held && { type: held.type, message: held.message.slice(0, 600) };
  return { id, action, pool, ...(host && { host }), reason, ...(short && { held: short }), state };
}

export function statusOf(
  left: readonly Step[],
  problems: ConvergeReport['problems'],
  dryRun: boolean,
): ConvergeReport['status'] {
  if (dryRun && left.length > 0) {
    // A host that is down does not make the plan wrong. Anything else leaves it incomplete.
    return problems.every(({ type }) => type === 'NodeNotReady') ? 'Drifted' : 'NotConverged';
  }
  if (problems.length > 0 || left.some((step) => step.held?.type !== 'Deferred')) return 'NotConverged';
  return left.length > 0 ? 'Deferred' : 'Ready';
}

/** The steps that a run has taken, of which only so many are kept. */
export interface Taken {
  steps: ReportedStep[];
  omitted: number;
}

export function withTaken(taken: Taken, more: readonly ReportedStep[]): Taken {
  const all = [...taken.steps, ...more];
  const failed = all.filter((step) => step.state === 'failed');
  const shown = new Set([...failed, ...all.filter((step) => step.state !== 'failed')].slice(0, MOST_REPORTED_STEPS));
  return { steps: all.filter((step) => shown.has(step)), omitted: taken.omitted + all.length - shown.size };
}

export function finalReport(last: ConvergeReport, taken: Taken, warnings: readonly string[]): ConvergeReport {
  const failed = new Set(taken.steps.filter((step) => step.state === 'failed').map((step) => step.id));
  return {
    ...last,
    plan: [...taken.steps, ...last.plan.filter((step) => !failed.has(step.id))],
    omitted: taken.omitted + last.omitted,
    warnings: [...new Set([...last.warnings, ...warnings])],
  };
}

/** What keeps the cluster from converging. A deferred step only waits for its time. */
export function obstaclesOf({ problems, plan }: ConvergeReport): { step?: string; type: string; message: string }[] {
  const ofSteps = plan.flatMap(({ id, failure, held }) => {
    const obstacle = failure ?? held;
    return obstacle && obstacle.type !== 'Deferred' ? [{ ...obstacle, step: id }] : [];
  });
  return [...problems, ...ofSteps];
}

export function whyNotConverged(report: ConvergeReport): string {
  const obstacles = obstaclesOf(report).map(({ step, type, message }) =>
    [step, type, message].filter(Boolean).join(': '),
  );
  const pools = Object.entries(report.pools).map(
    ([name, { ready, desired }]) => `${name} has ${ready} of ${desired} ready`,
  );
  const done = counted(report.plan.filter((step) => step.state === 'done').length, 'step');
  return `The cluster has not converged (${capped(pools)}; ${done} done). ${capped(obstacles, 4, ' ')}`;
}
