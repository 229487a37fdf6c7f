// How far each pool's rollout has come, for `rollout status` and the plan.
import { own } from '../../contract/collections.ts';
import type { RolloutReport } from '../../contract/results.ts';
import { isRolloutStep } from '../../contract/steps.ts';
import { isAhead, isJoining } from '../host/hosts.ts';
import { concurrencyOf } from './batch.ts';
import type { PoolInventory } from './inventory.ts';
import { inventoriesOf } from './planner.ts';
import { soakOf } from './soak.ts';
import type { Plan, PlanInput } from './types.ts';

function reportOf(inventory: PoolInventory, plan: Plan): RolloutReport | undefined {
  const { name, pool, state, replacements } = inventory;
  const steps = plan.steps.filter((step) => step.pool === name && isRolloutStep(step));
  const rollout = plan.rollouts.get(name);
  const ahead = [...replacements].filter(([, { server }]) => isAhead(server));
  if (!rollout && ahead.length === 0) return undefined;

  const locked = new Set(inventory.locks.filter(({ lockedBy }) => lockedBy).map(({ host }) => host));
  const isBooting = (host: string): boolean => ahead.some(([old, { server }]) => old === host && isJoining(server));
  const inFlight = steps.flatMap(({ host = '' }) => (locked.has(host) && !isBooting(host) ? [host] : []));
  const [done, soak] = [rollout?.done ?? 0, soakOf(inventory, rollout)];
  const toReplace = steps.filter(({ action }) => action === 'replace').length;
  const counts = own(plan.pools, name);
  const isStopped = inFlight.length === 0 && steps.every(({ held }) => held && held.type !== 'Locked');
  const { restart } = state;
  return {
    done,
    inFlight,
    left: steps.length - inFlight.length,
    ahead: ahead.filter(([old]) => !inFlight.includes(old)).map(([, replacement]) => replacement.name),
    mostExtra:
      counts && pool.rollout.ahead > 0 && toReplace > 1
        ? Math.min(toReplace, concurrencyOf(pool, counts) + pool.rollout.ahead)
        : undefined,
    estimateMs: rollout && done > 0 ? Math.round((rollout.workedMs / done) * steps.length) : undefined,
    held: isStopped ? steps[0]?.held : undefined,
    soak: soak && { host: soak.host, until: soak.until },
    restart: restart && { by: restart.by, requestedBy: restart.requestedBy, at: restart.at },
  };
}

export function rolloutReports(plan: Plan, input: PlanInput): Record<string, RolloutReport> {
  const reports = inventoriesOf(input).flatMap((inventory) => {
    const report = reportOf(inventory, plan);
    return report ? [[inventory.name, report] as const] : [];
  });
  return Object.fromEntries(reports);
}
