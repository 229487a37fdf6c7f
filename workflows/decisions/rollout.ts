// What a converge remembers from batch to batch. Workflow code imports this file, so it stays free of dependencies.
import type { HostJob, PlannedStep, RunFacts } from '../../contract/activities/converge.ts';
import type { Problem } from '../../contract/failures.ts';
import type { ParsedInput } from '../../contract/inputs.ts';
import { reported, type Taken, withTaken } from '../../contract/report.ts';
import type { Overwrite } from '../../contract/results.ts';
import { isInPlace } from '../../contract/steps.ts';

export interface Rollout {
  round: number;
  facts: RunFacts;
  taken: Taken;
  overwrites: Overwrite[];
  /** The last batch, and how often in a row it has been the same. */
  last: { steps: string; times: number };
}

export function newRollout({ approve, releaseBrakes }: ParsedInput<'converge-cluster'>, now: number): Rollout {
  const brakes = approve === true || releaseBrakes ? 'released' : 'on';
  const facts: RunFacts = {
    startedAt: now,
    approved: Array.isArray(approve) ? approve : undefined,
    brakes,
    failed: [],
    proven: [],
  };
  return { round: 1, facts, taken: { steps: [], omitted: 0 }, overwrites: [], last: { steps: '', times: 0 } };
}

const MOST_REPEATS = 3;

/** A step that succeeds and is planned again and again is being undone by somebody, and is given up. */
export function afterBatch(
  rollout: Rollout,
  all: readonly { step: PlannedStep; failure?: Problem | undefined; part?: HostJob['part'] }[],
): Rollout {
  const { facts } = rollout;
  // A step whose replacement has been bought ahead is neither done nor failed.
  const outcomes = all.filter(({ part }) => !part);
  const provisioned = [
    ...(facts.provisioned ?? []),
    ...all.flatMap(({ step, part }) => (part ? [step.id] : [])),
  ].filter((id) => !outcomes.some(({ step }) => step.id === id));
  const steps = outcomes.map(({ step }) => `${step.id} ${step.reason}`).join();
  const times = steps === rollout.last.steps ? rollout.last.times + 1 : 1;
  const undone: Problem = {
    type: 'NotConverged',
    message: `It was done ${MOST_REPEATS} times, and something undid it each time.`,
  };
  const failed = outcomes.flatMap(({ step, failure = times >= MOST_REPEATS ? undone : undefined }) =>
    failure ? [{ id: step.id, failure: { type: failure.type, message: failure.message.slice(0, 300) } }] : [],
  );
  const proven = outcomes.flatMap(({ step, failure }) =>
    (step.action === 'replace' || isInPlace(step)) && !failure ? [step.canary] : [],
  );
  const taken = outcomes.map(({ step, failure }) =>
    failure ? { ...reported(step, 'failed'), failure } : reported(step, 'done'),
  );
  return {
    ...rollout,
    round: rollout.round + 1,
    facts: {
      ...facts,
      provisioned,
      failed: [...facts.failed, ...failed],
      proven: [...new Set([...facts.proven, ...proven])],
    },
    taken: withTaken(rollout.taken, taken),
    last: { steps, times },
  };
}
