// The spec's `limits`, and the checks of them that need only counts.
import { z } from 'zod';
import type { Problem } from '../failures.ts';
import { capped, counted } from '../text/words.ts';

const amountHelp = "expected an amount in the project's currency, such as 900 or 49.50, without quotes or a symbol";

export const limitsSchema = z.strictObject({
  hosts: z.int().min(0).optional().describe('The most hosts that all pools together may ask for.'),
  monthlyCost: z
    .number(amountHelp)
    .min(0, 'must not be negative')
    .optional()
    .describe("The most that those hosts may cost a month, net, in the project's currency."),
  change: z
    .int()
    .min(0)
    .optional()
    .describe('The most hosts by which one apply may move the counts, unless the brakes are released.'),
});

export type Limits = z.output<typeof limitsSchema>;

/** By pool. */
export type Counts = ReadonlyMap<string, number>;

export function raiseAdvice(limit: 'hosts' | 'monthlyCost'): string {
  return `Ask for less, or raise limits.${limit} in the spec, and run \`fleetwright apply -f FILE\`.`;
}

export function tooManyHosts(hosts: number, limits: Limits | undefined): Problem | undefined {
  if (limits?.hosts === undefined || hosts <= limits.hosts) return undefined;
  const message = `The pools' counts come to ${counted(hosts, 'host')}, and limits.hosts is ${limits.hosts}.`;
  return { type: 'LimitExceeded', message, advice: raiseAdvice('hosts') };
}

/**
 * Adds up each pool's change, up or down, so a pool that is renamed without `renamedFrom` counts twice. A new spec without the limit is checked
 * against the stored one: a truncated file would otherwise drop the limit together with a pool.
 */
export function tooLargeChange(
  before: { counts: Counts; limits: Limits | undefined },
  after: { counts: Counts; limits: Limits | undefined },
): Problem | undefined {
  const limit = after.limits?.change ?? before.limits?.change ?? Infinity;
  const moves = [...new Set([...before.counts.keys(), ...after.counts.keys()])]
    .map((pool) => ({ pool, from: before.counts.get(pool) ?? 0, to: after.counts.get(pool) ?? 0 }))
    .filter(({ from, to }) => from !== to);
  const moved = moves.reduce((total, { from, to }) => total + Math.abs(to - from), 0);
  if (moved <= limit) return undefined;
  const pools = capped(moves.map(({ pool, from, to }) => `${pool} from ${from} to ${to}`));
  const whose = limit === after.limits?.change ? 'limits.change' : "the stored spec's limits.change";
  return {
    type: 'LimitExceeded',
    message: `The spec moves the counts by ${counted(moved, 'host')} (${pools}), and ${whose} is ${limit}.`,
    advice:
      'Correct the counts. If they are meant, run `fleetwright apply -f FILE --approve`, or give `approve: true`.',
  };
}

/** Room to double, and a `change` that stops a count of 0 in all but the smallest clusters. */
export function suggestedLimits(hosts: number, monthlyCost: number | undefined): Limits {
  const most = Math.max(2 * hosts, hosts + 5);
  return {
    hosts: most,
    ...(monthlyCost && hosts > 0 && { monthlyCost: Math.ceil((monthlyCost * most) / hosts / 10) * 10 }),
    change: Math.max(2, Math.ceil(hosts / 4)),
  };
}
