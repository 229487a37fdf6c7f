// Decides on a fresh observation of both APIs, and locks the hosts of the steps.
import type { ScalingBatch, ScalingRequest } from '../../contract/activities/autoscale.ts';
import { isHostStep, isInline } from '../../contract/steps.ts';
import { decideScaling } from '../../domain/autoscale/decide.ts';
import { dryRunOf } from '../../domain/autoscale/report.ts';
import { withAutoscalingStates, withPurchases } from '../../domain/pool/autoscaled.ts';
import { untilNoConflict } from '../../http/conflict.ts';
import { isInFlight, release } from '../locks/locks.ts';
import { claimSteps, jobFor } from '../plan/jobs.ts';
import type { Context } from '../runtime/context.ts';
import { postEvents } from './events.ts';
import { rememberObservation } from './last-observation.ts';
import { decideAndSummarize, observeForScaling, scalingInput } from './observe.ts';
import { heldSubjects, lockFor, lockSubjectOf } from './pool-locks.ts';

/** The wait sends the rest, so that a purchase does not wait for them. */
const FIRST_EVENTS = 20;

export function planScaling(context: Context, request: ScalingRequest & { round: number }): Promise<ScalingBatch> {
  const { inFlight, round } = request;
  return untilNoConflict(async () => {
    // An earlier attempt may have claimed hosts.
    await release(context, (lock) => lock.kind === 'host' && !isInFlight(lock, inFlight));
    const held = await heldSubjects(context);
    const observed = await observeForScaling(context);
    rememberObservation(context, observed);
    const { decision, summary } = decideAndSummarize(await scalingInput(context, observed, request), observed.record);
    // Another run may have been at work in a pool whose lock came only after the observation.
    const steps = (await lockFor(context, decision.steps, inFlight)).filter((step) => held.has(lockSubjectOf(step)));
    const jobs = steps.filter(isHostStep).map((step) => jobFor(context, step, round));
    const bought = jobs.flatMap(({ step, newcomer: host }) => {
      const shapes = decision.boughtFor.get(step.id);
      return shapes ? [{ pool: step.pool, host, shapes }] : [];
    });
    const record = withPurchases(
      withAutoscalingStates(observed.record, decision.states),
      bought,
      observed.facts.observation.locks,
    );
    // A compare and swap, so the decision was made under the spec and the counts that are stored.
    await context.store.swapRecord(observed.cluster.stored, record);

    const chores = steps.filter(isInline);
    const verdicts = decision.verdicts.filter(({ is, pool, ...verdict }) =>
      steps.some(
        (step) =>
          step.pool === pool &&
          (is === 'scale-up' || (is === 'scale-down' && 'host' in verdict && verdict.host === step.host)),
      ),
    );
    await Promise.all([
      claimSteps(context, { ...observed, record }, chores, jobs),
      postEvents(context, { verdicts }, FIRST_EVENTS),
    ]);
    return { ...summary, chores, jobs };
  });
}

/** The dry run. It knows of no host that has been unneeded for long, so it says when each would go. */
export async function rehearseScaling(context: Context): Promise<string[]> {
  const observed = await observeForScaling(context);
  const request = { clocks: { unneededSince: {}, upkeepSince: 0 }, backOffs: [], inFlight: [] };
  const decision = decideScaling(await scalingInput(context, observed, request));
  const { steps, warnings } = dryRunOf(decision);
  context.warn(...warnings);
  return steps;
}
