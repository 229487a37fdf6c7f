// Which pool's rollout may go on: each waits for its own canary, and for the pools before it in `rollout.order`.
import type { PlannedStep, SoakRequest } from '../../contract/activities/converge.ts';
import { grouped, own } from '../../contract/collections.ts';
import type { Hold } from '../../contract/results.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { isRolloutStep } from '../../contract/steps.ts';
import type { RolloutState } from '../../contract/stored/record.ts';
import { templateDigest } from '../host/drift.ts';
import { isControlPlaneBehind } from './control-plane.ts';
import type { PoolInventory } from './inventory.ts';
import { judgeCanary, soakBlocker, soakOf } from './soak.ts';
import type { Facts } from './types.ts';

/** While a canary's heartbeat is stale after the end of its soak, the plan looks again this often. */
const LEAST_WAIT_MS = 2000;

export interface RolloutOrder {
  /** By pool: what the record should now say of its rollout. */
  rollouts: Map<string, RolloutState | undefined>;
  blockerOf(pool: string): Hold | undefined;
  /** The soaks that keep the steps of these pools waiting. */
  soaksFor(pools: readonly string[]): SoakRequest | undefined;
}

/** The control plane comes first, then the pools of `rollout.order`, and then the rest together. */
export function rankIn({ rollout, pools }: Spec): (pool: string) => number {
  const order = rollout?.order ?? [];
  return (pool) =>
    isControlPlanePool(own(pools, pool)) ? -1 : order.includes(pool) ? order.indexOf(pool) : order.length;
}

export function rolloutOrder(
  inventories: readonly PoolInventory[],
  steps: readonly PlannedStep[],
  facts: Facts,
): RolloutOrder {
  const { spec, now } = facts;
  const rank = rankIn(spec);
  const left = grouped(steps.filter(isRolloutStep), ({ pool }) => pool);

  function stateNow(inventory: PoolInventory): RolloutState | undefined {
    const { name, state, unknownHosts } = inventory;
    if (unknownHosts.length > 0) return state.rollout;
    const template = templateDigest(inventory.template);
    const stored = state.rollout?.template === template ? state.rollout : undefined;
    const rollout = stored ?? (left.has(name) ? { template, done: 0, workedMs: 0 } : undefined);
    // A pool that is done keeps its canary for as long as later pools may have to wait for it.
    const isNeeded = left.has(name) || [...left.keys()].some((pool) => rank(pool) > rank(name));
    return rollout && isNeeded
      ? { ...rollout, canary: judgeCanary(rollout.canary, inventory, left.get(name) ?? [], now) }
      : undefined;
  }
  const rollouts = new Map(inventories.map((inventory) => [inventory.name, stateNow(inventory)]));

  const upTo = (pool: string): PoolInventory[] =>
    inventories
      .filter(({ name }) => name === pool || rank(name) < rank(pool))
      .sort((a, b) => rank(a.name) - rank(b.name));

  function blockerBy(inventory: PoolInventory, pool: string): Hold[] {
    const { name, unknownHosts } = inventory;
    const bySoak = soakBlocker(inventory, rollouts.get(name));
    if (bySoak) return [bySoak];
    // Only an upgrade makes the pools wait for the control plane, or one that cannot be changed would stop them all.
    if (isControlPlanePool(inventory.pool)) {
      const message = `It waits for the control plane to run k3s ${spec.k3s.version}.`;
      return name !== pool && isControlPlaneBehind(facts) ? [{ type: 'Deferred', message }] : [];
    }
    const isUnfinished = name !== pool && (left.has(name) || unknownHosts.length > 0);
    return isUnfinished
      ? [{ type: 'Deferred', message: `It waits for pool ${name}, which comes first in rollout.order.` }]
      : [];
  }

  return {
    rollouts,
    blockerOf: (pool) => upTo(pool).flatMap((inventory) => blockerBy(inventory, pool))[0],
    soaksFor(pools) {
      const firstInLine = pools.flatMap((pool) => upTo(pool).find((each) => blockerBy(each, pool).length > 0) ?? []);
      const soaks = [...new Set(firstInLine)].flatMap((inventory) => {
        const soak = soakOf(inventory, rollouts.get(inventory.name));
        const node = inventory.presentHosts.find(({ name }) => name === soak?.host)?.node?.name;
        return soak && node ? [{ ...soak, node }] : [];
      });
      if (soaks.length === 0) return undefined;
      const until = Math.max(now + LEAST_WAIT_MS, Math.min(...soaks.map((soak) => soak.until)));
      return { canaries: soaks.map(({ node, transition }) => ({ node, transition })), until };
    },
  };
}
