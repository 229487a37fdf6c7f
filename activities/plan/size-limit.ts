// Keeps `add-node` within the spec's limits and its pool's `autoscale.max`: before it buys, and again when it raises the count.
import { Failure } from '../../contract/failures.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { inventoryOf } from '../../domain/plan/inventory.ts';
import { assertBelowMax, hasSizeLimit, whyOverLimit, withOneMore } from '../../domain/plan/limits.ts';
import { poolNamed, specOf, stateOf } from '../../domain/pool/record.ts';
import { retryPrices } from '../observe/catalogue.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import type { Context } from '../runtime/context.ts';

export function isLimited(record: ClusterRecord | undefined): boolean {
  return record !== undefined && hasSizeLimit({ spec: specOf(record) });
}

/** Gives the observation as it will be with the count raised. An earlier attempt may have counted `host` already. */
export async function assertWithinLimits(
  context: Context,
  observed: ObservedCluster,
  pool: string,
  host?: string,
): Promise<ObservedCluster> {
  if (host !== undefined && stateOf(observed.record, pool).added.includes(host)) return observed;
  assertBelowMax(inventoryOf(pool, poolNamed(observed.record, pool), observed.facts));
  await retryPrices(context, observed);
  const facts = withOneMore(observed.facts, pool);
  const problem = whyOverLimit(facts, observed.catalogue);
  if (!problem) return { ...observed, facts };
  throw new Failure(problem.type, `Pool ${pool} cannot have one more host. ${problem.message}`, problem.advice);
}
