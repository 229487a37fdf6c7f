// Which hosts go when a pool shrinks.
import type { StepOf, Urgency } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import { isCordonedByOthers } from '../host/hosts.ts';
import { type PoolInventory, type PresentHost, serves } from './inventory.ts';
import type { Removal } from './load.ts';
import type { PlanInput } from './types.ts';

/**
 * Each check runs the scheduling model on the whole cluster, and keeps the activity from its heartbeats meanwhile. So a
 * plan checks every host up to about 140 of them, and 20 of 1,000. The preflight checks the rest, when their turn comes.
 */
function mostJudged({ observation }: PlanInput): number {
  return Math.ceil(20_000 / observation.hosts.length);
}

function removalAfter({ load }: PresentHost, ahead: readonly PresentHost[]): Removal {
  return load.removal?.(ahead.flatMap(({ node }) => node?.name ?? [])) ?? { refusal: undefined, warnings: [] };
}

/** By host: what follows if these go in this order. One that is refused stays, and so takes no room from the rest. */
export function judgeRemovals(going: readonly PresentHost[], input: PlanInput): Map<string, Removal> {
  const [gone, most]: [PresentHost[], number] = [[], mostJudged(input)];
  const unchecked = `The plan has checked the pods and data of ${most} of the ${going.length} hosts that are to go. Each of the rest is checked in its turn.`;
  return new Map(
    going.slice(0, most + 1).map((host, index) => {
      const removal = index < most ? removalAfter(host, gone) : { refusal: undefined, warnings: [unchecked] };
      if (!removal.refusal) gone.push(host);
      return [host.name, removal];
    }),
  );
}

/** The hosts to scale down by, chosen one at a time so that locations stay balanced. */
export function surplus(inventory: PoolInventory, input: PlanInput): PresentHost[] {
  const { run, now } = input;
  let checksLeft = mostJudged(input);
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
    if (inventory.desired > 0 && checksLeft > 0 && !isHardToRemove(first)) {
      const removal = removalAfter(first, chosen);
      judged.set(first, removal);
      // Data at risk shows without the model.
      if (removal.refusal?.type !== 'DataAtRisk') checksLeft--;
    }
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
