// One decision of the autoscaler: from both APIs and the time to steps, and a reason for each pending pod and each host.
import type { ScalingClocks } from '../../contract/activities/autoscale.ts';
import type { PlannedStep } from '../../contract/activities/converge.ts';
import type { ScalingReport } from '../../contract/autoscaling.ts';
import type { Step } from '../../contract/results.ts';
import type { AutoscalingState } from '../../contract/stored/record.ts';
import { nextBatch } from '../plan/batch.ts';
import { blockerAcrossPools, blockersIn } from '../plan/blockers.ts';
import { clusterBrake } from '../plan/brakes.ts';
import type { PoolInventory } from '../plan/inventory.ts';
import { inventoriesOf, plan } from '../plan/planner.ts';
import type { Plan } from '../plan/types.ts';
import { adoptions } from './adoptions.ts';
import { withLearntSizes, withPurchasesJudged } from './learning.ts';
import { settleWithoutBuying } from './pending.ts';
import { roomForServers, roomInCounts } from './room.ts';
import { scaleDown } from './scale-down.ts';
import { type Purchases, scaleUp } from './scale-up.ts';
import { groupsOf, isPending } from './shapes.ts';
import { keepOnlySettledNodes, simulate } from './simulate.ts';
import type { AutoscaledPool, BlockerOf, ScalingInput } from './types.ts';
import { ordersIn } from './upcoming.ts';

/** What a converge would do in an autoscaled pool is left to one for this long, so that an apply does its own work. */
const UPKEEP_MS = 10_000;
const UPKEEP_ACTIONS: Step['action'][] = ['add', 'remove', 'forget', 'update', 'tidy', 'sweep'];

export interface Decision extends Pick<Purchases, 'boughtFor' | 'verdicts'> {
  /** Those that begin now. */
  steps: PlannedStep[];
  pools: ScalingReport['pools'];
  clocks: ScalingClocks;
  /** By pool: what the record should now say. */
  states: Map<string, AutoscalingState | undefined>;
}

function blockersFor(inventories: readonly PoolInventory[], { steps }: Plan, input: ScalingInput): BlockerOf {
  const brake = clusterBrake(inventories, input.observation.otherNodes ?? [], input.now);
  const inPool = new Map(inventories.map((inventory) => [inventory.name, blockersIn(inventory, input, brake)]));
  const [unknownHost] = inventories.flatMap(({ unknownHosts }) => unknownHosts);
  const stuckAdds = steps.filter(({ action, held }) => action === 'add' && held);
  return (step) =>
    unknownHost ?? inPool.get(step.pool)?.(step) ?? blockerAcrossPools(step, unknownHost, stuckAdds, input);
}

/** Hosts that another run has yet to order may be all that the pods need. */
function forPurchases(inventories: readonly PoolInventory[], input: ScalingInput): ScalingInput {
  const filling = inventories.flatMap((inventory) => {
    const { name, desired, countedHosts, kept } = inventory;
    const other = input.observation.busy.get(name);
    return other && countedHosts.length + kept.length + ordersIn(inventory).length < desired
      ? [[name, other] as const]
      : [];
  });
  return { ...input, observation: { ...input.observation, busy: new Map([...filling, ...input.purchasesWaitFor]) } };
}

export function decideScaling(input: ScalingInput): Decision {
  const { run, clocks, now } = input;
  const inventories = inventoriesOf(input).map((inventory) => withLearntSizes(inventory, now));
  const autoscaled = inventories.flatMap((each): AutoscaledPool[] =>
    each.pool.autoscale ? [{ ...each, autoscale: each.pool.autoscale }] : [],
  );
  const planned = plan(input);
  const purchaseBlockerOf = blockersFor(inventories, planned, forPurchases(inventories, input));
  const isIdle = (run.inFlight ?? []).length === 0;
  const upkeep = planned.steps.filter(
    ({ pool, action, held }) =>
      isIdle && !held && UPKEEP_ACTIONS.includes(action) && autoscaled.some(({ name }) => name === pool),
  );
  const missing = upkeep.filter((step) => step.action === 'add');
  const upkeepSince = upkeep.length > 0 ? (clocks.upkeepSince ?? now) : undefined;

  const groups = autoscaled.length > 0 ? groupsOf(input.cluster.pods.filter(isPending)) : [];
  const adopted = adoptions(autoscaled, roomInCounts(autoscaled, input), groups.length > 0, purchaseBlockerOf, input);
  const seen = simulate(inventories, [...missing, ...adopted.steps], input);
  const pools = autoscaled.map((pool) => ({
    ...pool,
    state: { ...pool.state, autoscaling: withPurchasesJudged(pool, groups, { ...seen, now }) },
  }));
  const simulated = { ...seen, pools };

  const settled = settleWithoutBuying(groups, simulated, input);
  const room = {
    ...adopted.room,
    pools: new Map(
      pools.map((pool) => [pool.name, Math.min(adopted.room.pools.get(pool.name) ?? 0, roomForServers(pool))]),
    ),
  };
  const bought = scaleUp(groups, simulated, room, purchaseBlockerOf, input);
  const adds = [...adopted.steps, ...bought.steps];

  keepOnlySettledNodes(simulated, inventories, input);
  const waitsFor = !isIdle || adds.length + upkeep.length > 0 ? "the autoscaler's other steps" : undefined;
  const removals = scaleDown(simulated, blockersFor(inventories, planned, input), waitsFor, input);
  const isUpkeepDue = now - (upkeepSince ?? now) >= UPKEEP_MS || (missing.length > 0 && groups.length > 0);
  // The planner's batch keeps to `rollout.concurrency`.
  const { inlineSteps, hosts } = nextBatch({ ...planned, steps: isUpkeepDue ? upkeep : removals.steps }, input);
  return {
    steps: adds.length > 0 ? [...adds, ...hosts.filter(({ action }) => action === 'add')] : [...inlineSteps, ...hosts],
    boughtFor: bought.boughtFor,
    verdicts: [...bought.verdicts, ...settled, ...removals.verdicts],
    pools: Object.fromEntries(
      pools.map(({ name, desired, autoscale: { min, max } }) => [name, { min, max, count: desired }]),
    ),
    clocks: { unneededSince: removals.unneededSince, upkeepSince },
    states: new Map(pools.map(({ name, state }) => [name, state.autoscaling])),
  };
}
