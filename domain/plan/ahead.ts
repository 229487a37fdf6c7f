// When a replacement that was bought ahead is taken back.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import { isAhead, isJoining } from '../host/hosts.ts';
import { aheadOf, haltOf, tooManyUnfinished } from './halts.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import type { Need } from './needs.ts';
import { removal } from './surplus.ts';
import type { PlanInput } from './types.ts';

/** A window, a pause or a freeze only delays a rollout, so the replacement stays. */
export function whyTakenBack(
  inventory: PoolInventory,
  host: PresentHost,
  need: Need | undefined,
  { run, spec, now }: PlanInput,
): string | undefined {
  const paired = inventory.replacements.get(host.name);
  if (!paired || !isAhead(paired.server)) return undefined;
  if (need?.by !== 'replace') return 'that no longer has to be replaced';
  if (paired.drift.length > 0) return 'it no longer fits the spec';
  if (!aheadOf(inventory, host.name)) return undefined;

  const halt = haltOf(inventory);
  // The server that halted the rollout is kept for an operator to look at, as any that fails is.
  if (halt?.host === host.name) return undefined;
  if (halt || tooManyUnfinished(inventory, run)) return 'the rollout has halted';
  const isStuck = host.load.blockers.length > 0 || host.server.protected;
  return isStuck && now - paired.server.created >= spec.timeouts.keep
    ? 'that could not go within timeouts.keep'
    : undefined;
}

/** One that has become a member may run pods, so its removal obeys freezes and windows. */
export function takeBackStep(
  inventory: PoolInventory,
  paired: PresentHost,
  host: PresentHost,
  why: string,
): PlannedStep {
  const reason = `it was bought ahead for ${host.name}, and ${why}`;
  return {
    ...removal(inventory, paired, isJoining(paired.server) ? 'upkeep' : 'voluntary', reason),
    boughtFor: host.name,
  };
}
