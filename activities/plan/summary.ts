// From an observation to a plan, and from a plan to a report.
import type { PlanSummary, RunFacts } from '../../contract/activities/converge.ts';
import { present } from '../../contract/lookup.ts';
import { MOST_REPORTED_STEPS, reported, statusOf } from '../../contract/report.ts';
import type { ConvergeReport } from '../../contract/results.ts';
import { describeHookFaults } from '../../contract/spec/hook-access.ts';
import { controlPlaneNodes } from '../../domain/control-plane/members.ts';
import { poolDuring } from '../../domain/disruption/gates.ts';
import { spendingOf } from '../../domain/plan/cost.ts';
import { gaugesOf, hostReports, otherNodeReports } from '../../domain/plan/host-report.ts';
import { stepsOverLimit, whyOverLimit } from '../../domain/plan/limits.ts';
import { plan } from '../../domain/plan/planner.ts';
import { rolloutReports } from '../../domain/plan/rollout-report.ts';
import { isDestructive, isDisruptive, type Plan, type PlanInput, withInFlight } from '../../domain/plan/types.ts';
import { controlPlaneWarnings } from '../../domain/plan/warnings.ts';
import { pinnedIds } from '../../domain/pool/images.ts';
import { lookUp } from '../../http/api-error.ts';
import type { Busy } from '../locks/locks.ts';
import { retryPrices } from '../observe/catalogue.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import { observeLoads } from '../observe/loads.ts';
import type { Context } from '../runtime/context.ts';
import { warnOfClosedGates } from './closed-gates.ts';
import { gatesAndHooks } from './would-do.ts';

/** Keeps a report under Temporal's warning size for one payload. */
const MOST_REPORTED_HOSTS = 1200;
const MOST_OTHER_NODES = 200;

export interface Planned {
  input: PlanInput;
  plan: Plan;
}

export async function planFrom(
  context: Context,
  observed: ObservedCluster,
  run: RunFacts,
  { busy = new Map(), withHolds = false }: { busy?: ReadonlyMap<string, Busy>; withHolds?: boolean | undefined } = {},
): Promise<Planned> {
  const { facts, catalogue } = observed;
  const locked = [...busy].map(([pool, { by }]) => [pool, `Pool ${pool} is held by ${by}.`] as const);
  const locks = withInFlight(facts.observation.locks, run.inFlight);
  const observation = { ...facts.observation, locks, busy: new Map([...facts.observation.busy, ...locked]) };
  const first = { ...facts, observation, run };
  const draft = plan(first);
  if (!catalogue.prices && stepsOverLimit(draft.steps, facts, catalogue).size > 0) await retryPrices(context, observed);
  const overLimit = stepsOverLimit(draft.steps, facts, catalogue);
  const needsLoads = withHolds || draft.steps.some(isDisruptive);
  if (!needsLoads && overLimit.size === 0) return { input: first, plan: draft };
  const loads = needsLoads ? await observeLoads(context, facts) : observation.loads;
  const input = { ...first, observation: { ...observation, loads, overLimit } };
  return { input, plan: plan(input) };
}

function gatesAndHooksOf({ input, plan }: Planned): Record<string, string[]> {
  const pools = Object.entries(input.spec.pools).map(([name, pool]) => {
    const steps = plan.steps.filter((step) => step.pool === name);
    const adds = steps.some(({ action }) => action === 'add' || action === 'replace' || action === 'rebuild');
    const applying = poolDuring(adds || steps.some(isDestructive) ? undefined : 'reboot', pool);
    return [name, gatesAndHooks(applying, { adds, removes: steps.some(isDisruptive) })] as const;
  });
  return Object.fromEntries(pools.filter(([, lines]) => lines.length > 0));
}

export async function summarizePlan(
  context: Context,
  observed: ObservedCluster,
  { input, plan }: Planned,
  dryRun: boolean,
): Promise<PlanSummary> {
  for (const [name, pool] of dryRun ? Object.entries(input.spec.pools) : []) {
    if (plan.steps.some((step) => step.pool === name && isDisruptive(step))) await warnOfClosedGates(context, pool);
  }
  // The plan is reported without costs if the price list cannot be read.
  const prices = observed.catalogue.prices ?? present(await lookUp(context.provider.project.prices()));
  const priceList = { prices, types: observed.catalogue.types };
  const hosts = hostReports(input, priceList);
  const spending = spendingOf(plan.steps, input, priceList);
  const overLimit = whyOverLimit(input, priceList);
  const warnings = [
    ...controlPlaneWarnings(observed.cluster),
    ...describeHookFaults(input.spec).map((fault) => `In the stored spec, ${fault}`),
    ...(overLimit ? [`${overLimit.message} No pool grows meanwhile; repairs and removals go on.`] : []),
    ...context.notes.warnings.splice(0),
    ...plan.warnings,
    ...spending.warnings,
  ];
  const report: ConvergeReport = {
    status: statusOf(plan.steps, plan.problems, dryRun),
    plan: plan.steps.slice(0, MOST_REPORTED_STEPS).map((step) => reported(step, 'planned')),
    omitted: Math.max(0, plan.steps.length - MOST_REPORTED_STEPS),
    destructive: plan.steps.filter(isDestructive).map(({ id }) => id),
    images: Object.fromEntries([...input.states].map(([pool, { pins }]) => [pool, pinnedIds(pins)])),
    pools: plan.pools,
    problems: plan.problems.slice(0, 50),
    warnings: warnings.slice(0, 50),
    overwrites: [],
    controlPlane: controlPlaneNodes(observed.cluster.nodes).map(({ name }) => name),
    cost: spending.cost,
    buys: spending.buys,
    freezes: [...(input.observation.freezes ?? [])],
    rollouts: rolloutReports(plan, input),
    ...(dryRun && {
      hosts: hosts.slice(0, MOST_REPORTED_HOSTS),
      otherNodes: otherNodeReports((input.observation.otherNodes ?? []).slice(0, MOST_OTHER_NODES)),
      gatesAndHooks: gatesAndHooksOf({ input, plan }),
    }),
  };
  return { report, gauges: gaugesOf(plan, hosts), timeouts: input.spec.timeouts };
}
