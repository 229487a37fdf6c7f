// The preflight's check of whether a host's pods will find another node.
import {
  leavingNodes,
  type Obstacles,
  obstaclesToRemoval,
  obstaclesToReplacement,
} from '../../domain/disruption/relocation.ts';
import type { Claim, Pod } from '../../domain/objects/kubernetes.ts';
import type { HostView } from '../locks/owned.ts';
import { readRecoveredState } from '../observe/scheduling-state.ts';
import type { Context } from '../runtime/context.ts';

export interface RelocationRequest {
  node: string;
  pods: readonly Pod[];
  discarded: readonly Claim[];
  /** Where a replacement may be bought. None for a removal. */
  locations: readonly string[];
}

export async function relocationObstacles(
  context: Context,
  { spec, pool, snapshot }: HostView,
  { locations, ...request }: RelocationRequest,
): Promise<Obstacles> {
  const cluster = await readRecoveredState(context, spec);
  const removal = { ...request, cluster, ahead: leavingNodes(cluster.nodes), operation: snapshot.operation };
  const alone = obstaclesToRemoval(removal, pool.drain);
  if (locations.length === 0 || alone.refusals.length + alone.warnings.length === 0) return alone;
  // The run has just planned with this list, so it comes from the cache.
  const types = (await context.provider.project.serverTypes()).filter(({ name }) => pool.serverTypes.includes(name));
  const offers = locations.flatMap((location) =>
    types
      .filter((type) => type.offers.some((offer) => offer.location === location))
      .map((type) => ({ type, location })),
  );
  return obstaclesToReplacement(removal, pool, offers);
}
