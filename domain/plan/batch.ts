// Which steps of a plan are taken next.
import type { HostStep, InlineStep, StepInFlight } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import type { PoolCounts } from '../../contract/results.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { isHostStep, isInline, isInPlace, isRolloutStep } from '../../contract/steps.ts';
import { fittingTogether } from './operations.ts';
import { MOST_UNPROVEN_HOSTS } from './templates.ts';
import { isDisruptive, type Plan, type PlanInput } from './types.ts';

/** Keeps one workflow task, and the burst of requests to Hetzner, small. */
export const MOST_HOSTS = 50;
const MOST_INLINE_STEPS = 100;

function hostsAtOnce(concurrency: number | string, hosts: number): number {
  return typeof concurrency === 'number'
    ? concurrency
    : Math.max(1, Math.floor((hosts * parseInt(concurrency, 10)) / 100));
}

function largerSize({ desired, observed }: PoolCounts): number {
  return Math.max(desired, observed);
}

export function concurrencyOf(pool: Pool, counts: PoolCounts): number {
  return hostsAtOnce(pool.rollout.concurrency, largerSize(counts));
}

function firstOf<T>(items: readonly T[], most: number): T[] {
  return items.slice(0, Math.max(0, most));
}

export interface NextBatch {
  inlineSteps: InlineStep[];
  hosts: HostStep[];
  /** Of these `replace` steps, only the replacement is bought now. */
  ahead: HostStep[];
}

type PoolBatch = Pick<NextBatch, 'hosts' | 'ahead'>;

/** `due` are the pool's steps that may begin, and `inFlight` those that have. */
function poolBatch(
  name: string,
  due: readonly HostStep[],
  inFlight: readonly StepInFlight[],
  plan: Plan,
  { spec, run }: PlanInput,
): PoolBatch {
  const [pool, counts] = [own(spec.pools, name), own(plan.pools, name)];
  if (!pool || !counts) return { hosts: [], ahead: [] };
  const isFinishing = (step: HostStep): boolean => isInPlace(step) && step.urgency !== 'voluntary';
  const disruptive = due.filter((step) => isDisruptive(step) && !isFinishing(step));
  // Removals and replacements never share a batch, or the pods of a replaced host could move to one that is about to
  // go.
  const action = (inFlight[0] ?? disruptive.find((step) => step.action === 'remove') ?? disruptive[0])?.action;
  const alike = disruptive.filter((step) => step.action === action);

  const awaitsSoak = pool.rollout.soak > 0 && plan.rollouts.get(name)?.canary?.outcome !== 'passed';
  const needsCanary = alike.some(
    (step) => ('canary' in step && !run.proven.includes(step.canary ?? '')) || (awaitsSoak && isRolloutStep(step)),
  );
  const concurrency = needsCanary ? 1 : concurrencyOf(pool, counts);

  const bootsAhead = (step: HostStep): boolean =>
    pool.rollout.ahead > 0 &&
    !needsCanary &&
    step.action === 'replace' &&
    step.urgency === 'voluntary' &&
    !plan.withReplacement.includes(step.host) &&
    !run.provisioned?.includes(step.id);
  const [unbought, ready] = [alike.filter(bootsAhead), alike.filter((step) => !bootsAhead(step))];

  const adds = due.filter((step) => step.action === 'add');
  return {
    hosts: [
      ...adds.slice(0, plan.unproven.includes(name) ? MOST_UNPROVEN_HOSTS : undefined),
      ...due.filter((step) => step.action === 'forget' || isFinishing(step)),
      ...firstOf(ready, concurrency - inFlight.filter(({ part }) => !part).length),
    ],
    ahead: firstOf(unbought, concurrency + pool.rollout.ahead - inFlight.length - ready.length),
  };
}

/** Rule 6: one control-plane host at a time. What has died or begun to go is dealt with before another joins. */
function oneAtATime({ hosts }: PoolBatch): PoolBatch {
  const first = hosts.find(({ action }) => action !== 'add') ?? hosts[0];
  return { hosts: first ? [first] : [], ahead: [] };
}

/** The spec's own `rollout.concurrency` counts voluntary steps only, so that a repair never waits for it. */
function withinClusterLimit(steps: readonly HostStep[], plan: Plan, { spec, run }: PlanInput): HostStep[] {
  const concurrency = spec.rollout?.concurrency;
  if (concurrency === undefined) return [...steps];
  const size = Object.values(plan.pools).reduce((total, counts) => total + largerSize(counts), 0);
  const taken = run.inFlight?.filter(({ urgency, part }) => urgency === 'voluntary' && !part).length ?? 0;
  const allowed = firstOf(
    steps.filter(({ urgency }) => urgency === 'voluntary'),
    hostsAtOnce(concurrency, size) - taken,
  );
  return steps.filter((step) => step.urgency !== 'voluntary' || allowed.includes(step));
}

/** Inline steps are quick, and go first. Then comes lost capacity, and only after that any voluntary work. */
export function nextBatch(plan: Plan, input: PlanInput): NextBatch {
  const { inFlight = [] } = input.run;
  const runnable = plan.steps.filter((step) => !step.held);
  const work = runnable.filter(isHostStep);
  const isPressed = [...work, ...inFlight].some((step) => step.urgency !== 'voluntary');
  const due = work.filter((step) => !isPressed || step.urgency !== 'voluntary');

  const ofPools = Object.keys(plan.pools).flatMap((name) => {
    const isInPool = ({ pool }: { pool: string }): boolean => pool === name;
    const begun = inFlight.filter(isInPool);
    // A pool changes under the plan while children work in it, so only its rollout goes on. Any other step waits until
    // they have ended, and is then planned again.
    const overlaps =
      !isPressed && own(input.spec.pools, name)?.rollout.ahead && !runnable.filter(isInPool).some(isInline);
    if (begun.length > 0 && !overlaps) return [];
    const batch = poolBatch(name, due.filter(isInPool), begun, plan, input);
    if (!isControlPlanePool(own(input.spec.pools, name))) return [{ ...batch, isAlone: false }];
    return inFlight.length === 0 ? [{ ...oneAtATime(batch), isAlone: !isPressed && batch.hosts.length > 0 }] : [];
  });
  // An election interrupts the API, so no worker is drained meanwhile unless it has to be.
  const batches = ofPools.some(({ isAlone }) => isAlone) ? ofPools.filter(({ isAlone }) => isAlone) : ofPools;
  const hosts = withinClusterLimit(
    batches.flatMap((batch) => batch.hosts),
    plan,
    input,
  ).slice(0, MOST_HOSTS);
  const inlineSteps = runnable.filter(isInline).filter((step) => !inFlight.some(({ pool }) => pool === step.pool));
  return {
    inlineSteps: inlineSteps.slice(0, MOST_INLINE_STEPS),
    hosts: fittingTogether(hosts, input.observation),
    ahead: firstOf(
      batches.flatMap((batch) => batch.ahead),
      MOST_HOSTS - hosts.length,
    ),
  };
}
