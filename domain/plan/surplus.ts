// Which hosts go when a pool shrinks.
import type { StepOf, Urgency } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import { isCordonedByOthers } from '../host/hosts.ts';
import { type PoolInventory, type PresentHost, serves } from './inventory.ts';
import type { Removal } from './load.ts';
import type { PlanInput } from './types.ts';

function removalAfter({ load }: PresentHost, ahead: readonly PresentHost[]): Removal {
  return load.removal?.(ahead.flatMap(({ node }) => node?.name ?? [])) ?? { refusal: undefined, warnings: [] };
}

/** By host: what follows if these go in this order. One that is refused stays, and so takes no room from the rest. */
export function judgeRemovals(going: readonly PresentHost[]): Map<string, Removal> {
  const gone: PresentHost[] = [];
  return new Map(
    going.map((host) => {
      const removal = removalAfter(host, gone);
      if (!removal.refusal) gone.push(host);
      return [host.name, removal];
    }),
  );
}

/** The hosts to scale down by, chosen one at a time so that locations stay balanced. */
export function surplus(inventory: PoolInventory, { run, now }: PlanInput): PresentHost[] {
  const staying = new Set(inventory.countedHosts);
  const chosen: PresentHost[] = [];
  const judged = new Map<PresentHost, Removal>();
  const isHardToRemove = (host: PresentHost): boolean =>
    judged.get(host)?.refusal !== undefined ||
    host.load.blockers.length > 0 ||
    host.server.protected ||
    host.lock?.lockedBy !== undefined ||
    (own(inventory.state.backoff, host.name)?.until ?? 0) > now ||
    run.failed.some(({ id }) => id === `remove:${host.name}`);
  const approved = new Set(run.approved);
  while (staying.size > inventory.desired) {
    const hostsIn = new Map<string, number>();
    for (const { server } of staying) hostsIn.set(server.location, (hostsIn.get(server.location) ?? 0) + 1);
    const rank = (host: PresentHost): number[] => [
      Number(serves(inventory, host)),
      Number(!approved.has(`remove:${host.name}`)),
      Number(isHardToRemove(host)),
      Number(host.load.isOptedOut ?? false),
      Number(!inventory.state.removed.includes(host.name)),
      Number(!isCordonedByOthers(host.node)),
      Number(inventory.replacements.has(host.name)),
      Number((judged.get(host)?.warnings.length ?? 0) > 0),
      Number(host.drift.length === 0),
      -(hostsIn.get(host.server.location) ?? 0),
      host.load.pods,
      host.server.created,
    ];
    const ranked = [...staying].map((host) => ({ host, rank: rank(host) }));
    const first = ranked.reduce((best, next) => (precedes(next.rank, best.rank) ? next : best)).host;
    // Running the scheduling model is slow, so only the best-ranked host is checked. If that lowers its rank, choose
    // again.
    const before = rank(first);
    if (inventory.desired > 0 && !isHardToRemove(first)) judged.set(first, removalAfter(first, chosen));
    if (precedes(before, rank(first))) continue;
    staying.delete(first);
    chosen.push(first);
  }
  return chosen;
}

export function precedes(a: readonly number[], b: readonly number[]): boolean {
  return (a.map((value, index) => value - (b[index] ?? 0)).find((difference) => difference !== 0) ?? 0) < 0;
}

export function removal(
  inventory: PoolInventory,
  host: PresentHost,
  urgency: Urgency,
  reason: string,
): StepOf<'remove'> {
  return { id: `remove:${host.name}`, action: 'remove', pool: inventory.name, host: host.name, urgency, reason };
}
