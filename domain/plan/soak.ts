// `rollout.soak`: whether a pool's canary has stayed ready for long enough.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import type { Hold } from '../../contract/results.ts';
import type { Canary, RolloutState } from '../../contract/stored/record.ts';
import { isoTime } from '../../contract/text/words.ts';
import { replacedId } from '../host/hosts.ts';
import type { PoolInventory } from './inventory.ts';
import { APPROVE } from './templates.ts';

/** `steps` are those of the pool's rollout that are left. Undefined if the rollout needs a new canary. */
export function judgeCanary(
  canary: Canary | undefined,
  inventory: PoolInventory,
  steps: readonly PlannedStep[],
  now: number,
): Canary | undefined {
  const { presentHosts, pool } = inventory;
  if (!canary || pool.rollout.soak === 0) return undefined;
  if (canary.outcome) return canary;

  const first = presentHosts.find(({ server }) => server.id === canary.serverId);
  if (!canary.soak && steps.some(({ host }) => host === first?.name)) return canary;
  const host = first ?? presentHosts.find(({ server }) => replacedId(server) === canary.serverId);
  const soak = canary.soak ?? (host && { host: host.name, since: now, transition: host.node?.ready.since });
  if (!soak) return undefined;

  const end = soak.since + pool.rollout.soak;
  const ready = host?.node?.ready;
  // The time of the condition's last change shows a break that fell between two looks.
  const hasChanged = !ready?.status || ready.since !== soak.transition;
  if (hasChanged) return { ...canary, soak, outcome: (ready?.since ?? 0) > end ? 'passed' : 'failed' };
  // A dead host reads Ready for most of a minute, so a stale heartbeat puts the verdict off.
  return now >= end && host?.healthy ? { ...canary, soak, outcome: 'passed' } : { ...canary, soak };
}

/** Undefined unless the canary is done and has no verdict yet. */
export function soakOf(
  { pool }: PoolInventory,
  rollout: RolloutState | undefined,
): { host: string; until: number; transition: number | undefined } | undefined {
  const { soak, outcome } = rollout?.canary ?? {};
  return soak && !outcome
    ? { host: soak.host, until: soak.since + pool.rollout.soak, transition: soak.transition }
    : undefined;
}

export function soakBlocker(inventory: PoolInventory, rollout: RolloutState | undefined): Hold | undefined {
  const canary = `canary ${rollout?.canary?.soak?.host} of pool ${inventory.name}`;
  if (rollout?.canary?.outcome === 'failed') {
    return {
      type: 'ApprovalRequired',
      message: `The ${canary} did not stay ready for rollout.soak. The rollout is halted until the spec changes its template, or ${APPROVE} tries again.`,
    };
  }
  const soak = soakOf(inventory, rollout);
  return soak && { type: 'Deferred', message: `It waits until the ${canary} has soaked, at ${isoTime(soak.until)}.` };
}
