// Waits until the autoscaler has a step to take, or something new to report. While it has neither, Hetzner is not asked,
// and the run's history does not grow.
import { setTimeout as sleep } from 'node:timers/promises';
import { activityInfo } from '@temporalio/activity';
import type { ScalingWatch, ScalingWatchResult } from '../../contract/activities/autoscale.ts';
import { own } from '../../contract/collections.ts';
import type { Decision } from '../../domain/autoscale/decide.ts';
import { isPending, unschedulableSince } from '../../domain/autoscale/shapes.ts';
import type { Pod } from '../../domain/objects/kubernetes.ts';
import { withAutoscalingStates } from '../../domain/pool/autoscaled.ts';
import { hasCode } from '../../http/api-error.ts';
import type { StoredRecord } from '../../state/store.ts';
import { requireOwnRecord } from '../observe/identity.ts';
import { readUnscheduledPods, UNSCHEDULED } from '../observe/scheduling-state.ts';
import type { Context } from '../runtime/context.ts';
import { type Blocked, blocked, done, type Probe } from '../runtime/waiting.ts';
import { postEvents } from './events.ts';
import { currentObservation } from './last-observation.ts';
import { decideAndSummarize, scalingInput } from './observe.ts';
import { lockFor } from './pool-locks.ts';

/** As Karpenter does: pods that come together are packed together. */
const BATCH_MS = { quiet: 1000, most: 10_000 };
/** How often every pod is listed, to see which hosts are unneeded: five times in the shortest `idle`, within these. */
const SCAN_MS = { least: 1000, most: 30_000 };
/** The watch fires for every pod that is created, pending or not. */
const LEAST_GAP_MS = 200;
const POLL_MS = 5000;
const MOST_EVENTS = 200;

async function readPending(context: Context): Promise<Pod[]> {
  return (await readUnscheduledPods(context)).filter(isPending);
}

/** Returns once no more pods have turned up for a moment. */
async function gather(context: Context, first: readonly Pod[]): Promise<readonly Pod[]> {
  const end = Date.now() + BATCH_MS.most;
  // Kubernetes cuts times to whole seconds.
  const isFresh = (pod: Pod): boolean => Date.now() - unschedulableSince(pod) < BATCH_MS.quiet + 1000;
  for (let seen = first; ;) {
    if (!seen.some(isFresh) || Date.now() >= end) return seen;
    await sleep(BATCH_MS.quiet, undefined, { signal: context.signal });
    const before = new Set(seen.map(({ uid }) => uid));
    seen = await readPending(context);
    if (seen.every(({ uid }) => before.has(uid))) return seen;
  }
}

/** If another run has written meanwhile, the next scan learns the same again. */
async function storeLearnt({ store }: Context, stored: StoredRecord, { states }: Decision): Promise<void> {
  await store.swapRecord(stored, withAutoscalingStates(stored.record, states)).catch((error: unknown) => {
    if (!hasCode(error, 'Conflict')) throw error;
  });
}

export function awaitScaling(context: Context, request: ScalingWatch): Probe<ScalingWatchResult> {
  const reportAt = Date.now() + request.quietMs;
  // Nobody was watching since the error or the worker's end, so no host is known to have been unneeded without a break.
  const isRetry = activityInfo().attempt > 1;
  let clocks = isRetry ? { unneededSince: {} } : request.clocks;
  let seen = { pods: new Set<string>(), version: '' };
  let [scanAt, probedAt] = [0, 0];
  const waiting = (): Blocked =>
    blocked('ObservationFailed', 'Nothing is to be done.', {
      manner: 'quiet',
      watch: [UNSCHEDULED],
      pollMs: Math.min(POLL_MS, scanAt - Date.now()),
    });

  return async (deadline) => {
    await sleep(Math.max(0, probedAt + LEAST_GAP_MS - Date.now()), undefined, { signal: context.signal });
    probedAt = Date.now();
    const first = await readPending(context);
    const hasNewPods = first.some(({ uid }) => !seen.pods.has(uid));
    const pending = hasNewPods ? await gather(context, first) : first;
    const stored = await requireOwnRecord(context);
    const isUrgent = hasNewPods || deadline === 'passed';
    if (!isUrgent && stored.version === seen.version && Date.now() < scanAt) return waiting();

    const began = Date.now();
    const observed = await currentObservation(context, stored, isUrgent ? 'now' : 'may-wait');
    if (!observed) {
      scanAt = Date.now() + SCAN_MS.least;
      return waiting();
    }
    const input = await scalingInput(context, observed, { ...request, clocks });
    const { decision, summary } = decideAndSummarize(input, observed.record);
    ({ clocks } = decision);
    const free = await lockFor(context, decision.steps, request.inFlight);
    if (free.length > 0) return done({ ...summary, is: 'due' });

    await storeLearnt(context, stored, decision);
    await postEvents(
      context,
      { verdicts: decision.verdicts.filter(({ is }) => is !== 'scale-up' && is !== 'scale-down') },
      MOST_EVENTS,
    );
    // The run has to hear of a clock that has stopped, as it gives its clocks to the next wait.
    const hasStopped = Object.keys(request.clocks.unneededSince).some(
      (host) => own(clocks.unneededSince, host) !== own(request.clocks.unneededSince, host),
    );
    const isNews = summary.digest !== request.reported;
    if (isRetry || hasStopped || deadline === 'passed' || (isNews && Date.now() >= reportAt))
      return done({ ...summary, is: 'report' });

    const idle = Math.min(
      ...Object.values(observed.facts.spec.pools).map(({ autoscale }) => autoscale?.idle ?? Infinity),
    );
    const isQueued =
      decision.steps.length > 0 ||
      clocks.upkeepSince !== undefined ||
      (pending.length > 0 && input.purchasesWaitFor.size + input.observation.busy.size > 0);
    const periodMs = isQueued ? SCAN_MS.least : Math.max(SCAN_MS.least, Math.min(SCAN_MS.most, idle / 5));
    // A large cluster is scanned less often, so that the worker has time for other things.
    scanAt = Math.min(Date.now() + Math.max(periodMs, 4 * (Date.now() - began)), isNews ? reportAt : Infinity);
    seen = { pods: new Set(pending.map(({ uid }) => uid)), version: stored.version };
    return waiting();
  };
}
