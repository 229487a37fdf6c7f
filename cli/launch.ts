// Starts a run, and follows it to its end.
import {
  type ConvergeReport,
  type Fleetwright,
  type Input,
  type Run,
  RunFailed,
  type WorkflowType,
} from '../client/index.ts';
import { followsFromFailure } from '../contract/report.ts';
import { notRetained } from '../contract/text/status-text.ts';
import { clusterName, type ClusterOptions } from './cluster-name.ts';
import { EXIT } from './errors.ts';
import { detachment, follow } from './follow.ts';
import { onInterrupt } from './interrupt.ts';
import { cleaned, type JsonOption, paint, print, say, show, warn } from './output.ts';
import { withClient } from './session.ts';
import { reportLines } from './text/report.ts';
import { type AnyResult, resultLines } from './text/result.ts';

export interface RunOptions extends JsonOption {
  detach?: boolean | undefined;
  /** The workflow ID. Default: a new one. */
  id?: string;
}

export interface LaunchOptions extends RunOptions, ClusterOptions {
  dryRun?: boolean | undefined;
}

/** The whole of a command that is one run. */
export function launch<T extends WorkflowType>(
  type: T,
  input: Omit<Input<T>, 'cluster'>,
  options: LaunchOptions,
): Promise<number> {
  return withClient(async (client) => {
    const whole = { ...input, cluster: await clusterName(client, options), dryRun: options.dryRun } as Input<T>;
    return startAndFinish(client, type, whole, options);
  });
}

export async function startAndFinish<T extends WorkflowType>(
  client: Fleetwright,
  type: T,
  input: Input<T>,
  options: RunOptions,
): Promise<number> {
  // An interrupt waits until the start has returned, so that the run's ID is always printed.
  const started = new AbortController();
  const interrupt = new AbortController();
  onInterrupt(() => interrupt.abort(), started.signal);
  const run: Run<unknown> = await client
    .start<T, boolean>(type, input, options.id ? { id: options.id } : {})
    .finally(() => started.abort());
  if (interrupt.signal.aborted) throw detachment(run.id);
  if (!options.detach && !input.dryRun) say(paint('dim', `Started ${run.id}`));
  return finish(client, run, options);
}

/** Follows a run and prints how it ended; or with `--detach`, prints its ID. */
export async function finish(client: Fleetwright, run: Run<unknown>, options: RunOptions): Promise<number> {
  if (options.detach) {
    show(options, { id: run.id }, ({ id }) => id);
    return EXIT.success;
  }
  try {
    const result = (await follow(client, run)) as AnyResult;
    warn(options.json ? result.warnings : notRetained(result));
    show(options, { id: run.id, ...result }, resultLines);
    return EXIT.success;
  } catch (error) {
    if (error instanceof RunFailed && error.report && !options.json) {
      warn(error.report.warnings);
      print(reportLines(cleaned(withoutRepeats(error.report, error.message))).join('\n'));
    }
    if (error instanceof RunFailed && error.type === 'Cancelled') {
      const outcome = (await run.status().catch(() => undefined))?.outcome;
      if (outcome) error.message += ` ${outcome.next}`;
    }
    throw error;
  }
}

/** The failure's message is printed right after the report. */
function withoutRepeats(report: ConvergeReport, failure: string): ConvergeReport {
  const shortened = <T extends { message: string }>(obstacle: T): T =>
    failure.includes(obstacle.message) ? { ...obstacle, message: 'see below' } : obstacle;
  return {
    ...report,
    problems: report.problems.map(shortened),
    plan: report.plan.map((step) => ({
      ...step,
      ...(step.held && {
        held: followsFromFailure(step.held, report) ? { ...step.held, message: 'see below' } : shortened(step.held),
      }),
      ...(step.failure && { failure: shortened(step.failure) }),
    })),
  };
}

export interface DryRunReport {
  report: ConvergeReport;
  /** Set when the report is `NotConverged`, which is still worth showing. */
  failure?: RunFailed;
}

/** A dry run of converge. */
export async function dryRunConverge(client: Fleetwright, input: Input<'converge-cluster'>): Promise<DryRunReport> {
  const run = await client.start('converge-cluster', { ...input, dryRun: true });
  try {
    return { report: await follow(client, run, { quiet: true }) };
  } catch (error) {
    if (error instanceof RunFailed && error.report) return { report: error.report, failure: error };
    throw error;
  }
}
