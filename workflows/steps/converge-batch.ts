// Carries out the batches of a converge. A step that fails does not stop its siblings.
import {
  CancellationScope,
  CancelledFailure,
  defineSignal,
  executeChild,
  setHandler,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type {
  Batch,
  HostJob,
  HostWork,
  InlineStep,
  PlannedStep,
  StepFailure,
  StepInFlight,
} from '../../contract/activities/converge.ts';
import type { Problem } from '../../contract/failures.ts';
import { HOST_WORKFLOW } from '../../contract/names.ts';
import type { Status } from '../../contract/status.ts';
import { isRolloutStep } from '../../contract/steps.ts';
import { escapeMarkdown } from '../../contract/text/status-text.ts';
import { failedHostOfLegacyChild } from '../legacy/failed-host.ts';
import { compensateHost } from '../runtime/compensate.ts';
import { detailsOf, problemOf } from '../runtime/failure.ts';
import type { FailedStatus } from '../runtime/outcome.ts';
import type { Run } from '../runtime/run.ts';

export const CHILD_CANCELLED = defineSignal<[Status]>('childCancelled');

export type Outcome = { step: PlannedStep; failure?: undefined; part?: HostJob['part'] } | StepFailure;

function runInlineStep(run: Run, step: InlineStep, compensate: typeof compensateHost): Promise<unknown> {
  if (step.action === 'sweep')
    return run.step('sweep', { pool: step.pool, target: step.target }, `Sweep: ${step.reason}`);
  if (step.action === 'configure')
    return run.wait('configure', { subject: step.subject }, run.timeouts.ready, `Mend ${step.subject}`);
  const { host } = step;
  if (step.action === 'update') return run.step('updateHost', { host }, `Update ${host} in place`);
  return compensate(run, host, 'closed-run');
}

function wordsFor({ step, newcomer: newHost, part }: HostJob): string[] {
  return part ? [part, newHost] : [step.action, step.action === 'add' ? newHost : step.host];
}

function childId(job: HostJob, round: number): string {
  return `${workflowInfo().workflowId}/${round}-${wordsFor(job).join('-')}`;
}

function stepFailure(step: PlannedStep, error: unknown, side: StepFailure['side'], cause?: Problem): StepFailure {
  if (!(error instanceof TemporalFailure)) throw error;
  const problem = cause ?? problemOf(error);
  return { step, side, failure: { ...problem, message: problem.message.slice(0, 2500) } };
}

function mergeChildStatus({ progress }: Run, child: Status): void {
  progress.mergeNotes({ ...child, lookups: {} });
  progress.addSearchableHosts(
    child.created.flatMap(({ kind, name }) => (kind === 'server' ? [name] : [])),
    'a-child',
  );
}

function countDone({ progress }: Run, step: PlannedStep): Outcome {
  const { steps } = progress.status;
  if (steps && step.action !== 'sweep') progress.update({ steps: { ...steps, done: steps.done + 1 } });
  return { step };
}

async function runChild(run: Run, job: HostJob, round: number, index: number): Promise<Outcome> {
  const { step } = job;
  const { steps } = run.progress.status;
  const position = job.part
    ? ` ahead, for ${step.host}`
    : steps
      ? `, step ${steps.done + index + 1} of ${steps.total}`
      : '';
  try {
    const status = await executeChild<(work: HostWork) => Promise<Status>>(HOST_WORKFLOW, {
      workflowId: childId(job, round),
      args: [{ ...job, run: run.ref, ...run.progress.registration }],
      staticSummary: escapeMarkdown(`${wordsFor(job).join(' ')}${position}`),
      staticDetails: escapeMarkdown(`Because ${step.reason}.`),
    });
    mergeChildStatus(run, status);
    if (job.part) return { step, part: job.part };
    return countDone(run, step.action === 'add' ? { ...step, host: status.node ?? job.newcomer } : step);
  } catch (error) {
    const status = detailsOf(error).at(-1) as FailedStatus | undefined;
    if (status) mergeChildStatus(run, status);
    return stepFailure(step, error, status?.failedHost ?? failedHostOfLegacyChild(status), status?.cause);
  }
}

/** The work that a converge has begun. Under `rollout.ahead`, the children of several batches overlap. */
export class Batches {
  readonly #run: Run;
  readonly #compensate: typeof compensateHost;
  /** By the child's workflow ID. Each stays until its outcome has been collected. */
  readonly #children = new Map<string, { job: HostJob; ended: Promise<void>; outcome?: Outcome }>();
  #inline: Outcome[] = [];
  /** Up to this time, the record has been told how long the rollouts have been worked on. */
  #countedUntil = 0;

  constructor(run: Run, compensate = compensateHost) {
    this.#run = run;
    this.#compensate = compensate;
  }

  get inFlight(): StepInFlight[] {
    return [...this.#children.values()].map(
      ({
        job: {
          step: { id, action, pool, urgency },
          part,
        },
      }) => ({ id, action, pool, urgency, part }),
    );
  }

  get hasBegun(): boolean {
    return this.#countedUntil > 0;
  }

  /** Whether `finish` has something to collect at once. */
  get hasOutcome(): boolean {
    return this.#inline.length > 0 || [...this.#children.values()].some(({ outcome }) => outcome);
  }

  get isIdle(): boolean {
    return this.#children.size === 0;
  }

  /** Steps that are quick run inline, as activities. Each other step runs as a child workflow, and is not waited for. */
  async start({ chores: inlineSteps, jobs }: Pick<Batch, 'chores' | 'jobs'>, round: number): Promise<void> {
    const run = this.#run;
    const { progress } = run;
    if (this.isIdle) this.#countedUntil = Date.now();
    setHandler(CHILD_CANCELLED, (child) => mergeChildStatus(run, child), {
      description: 'Not for operators: a child reports its work.',
    });
    progress.enter('converging', { children: [...this.#children.keys(), ...jobs.map((job) => childId(job, round))] });
    progress.addSearchableHosts(
      jobs.flatMap(({ step, newcomer: newHost }) => [step.host ?? '', newHost]).filter(Boolean),
      'a-child',
    );
    progress.addSearchableHosts(inlineSteps.flatMap(({ host }) => host ?? []));

    const attempt = (step: InlineStep): Promise<Outcome> =>
      runInlineStep(run, step, this.#compensate).then(
        () => countDone(run, step),
        (error: unknown) => stepFailure(step, error, 'old'),
      );
    this.#inline = await Promise.all(inlineSteps.map(attempt));
    for (const [index, job] of jobs.entries()) {
      const ended = runChild(run, job, round, index).then((outcome) => void Object.assign(child, { outcome }));
      const child = { job, ended };
      this.#children.set(childId(job, round), child);
    }
  }

  /** Waits for any child or for all, and collects. */
  async finish(which: 'any' | 'all', round: number): Promise<Outcome[]> {
    const endings = [...this.#children.values()].map(({ ended }) => ended);
    await (which === 'any' && endings.length > 0 ? Promise.race(endings) : Promise.all(endings));
    return this.collect(round);
  }

  /** Records what was learnt from the steps that have ended, and releases the locks that the rest do not need. */
  async collect(round: number, beforeRecording?: (outcomes: Outcome[]) => void): Promise<Outcome[]> {
    if (CancellationScope.current().consideredCancelled) {
      await this.settle();
      throw new CancelledFailure('The run was cancelled.');
    }

    const rolling = new Set(this.inFlight.filter(isRolloutStep).map(({ pool }) => pool));
    const outcomes = this.#inline.splice(0);
    for (const [id, { outcome }] of this.#children) if (outcome && this.#children.delete(id)) outcomes.push(outcome);
    this.#run.progress.update({ children: [...this.#children.keys()] });

    beforeRecording?.(outcomes);

    const done = outcomes.filter((outcome) => !outcome.failure && !outcome.part && isRolloutStep(outcome.step));
    const workedMs = Date.now() - this.#countedUntil;
    this.#countedUntil += workedMs;
    const pools = [...rolling].map((pool) => ({
      pool,
      workedMs,
      done: done.filter(({ step }) => step.pool === pool).length,
    }));
    const setbacks = outcomes.filter((outcome) => outcome.failure !== undefined);
    await this.#run.step(
      'endBatch',
      { setbacks, inFlight: this.inFlight, progress: { round, pools } },
      'Record what was learnt, and release the locks',
    );
    return outcomes;
  }

  /** A converge that ends terminates its children, so it first lets each finish, or run its compensations. */
  async settle(): Promise<void> {
    await Promise.all([...this.#children.values()].map(({ ended }) => ended));
    this.#run.progress.update({ children: [] });
  }
}
