import type { ScalingRequest } from '../../contract/activities/autoscale.ts';
import type { PlannedStep } from '../../contract/activities/converge.ts';
import type { Hold } from '../../contract/results.ts';
import type { Autoscale } from '../../contract/spec/pool.ts';
import type { Budget, Pod, Workload } from '../objects/kubernetes.ts';
import type { PoolInventory } from '../plan/inventory.ts';
import type { PlanInput } from '../plan/types.ts';
import type { PriceList } from '../pool/offers.ts';
import type { ClaimFacts } from '../scheduling/claims.ts';
import type { ClusterState } from '../scheduling/snapshot.ts';

export interface ScalingInput extends PlanInput, Omit<ScalingRequest, 'inFlight'>, ClaimFacts {
  /** Makes the IDs of new steps differ from those of earlier ones. */
  round: number;
  cluster: ClusterState;
  daemonSets: readonly Workload[];
  budgets: readonly Budget[];
  list: PriceList;
  /** By pool. It takes the place of `observation.busy` for a purchase, which needs no pool's lock. */
  purchasesWaitFor: ReadonlyMap<string, string>;
}

export type AutoscaledPool = PoolInventory & { autoscale: Autoscale };

/** A decision with all that it is about. Its `reason` does not name those, so that like ones can be reported as one. */
export type ScalingVerdict = { pool: string | null; reason: string } & (
  | { is: 'scale-up' | 'awaiting-host' | 'no-scale-up'; pods: readonly Pod[] }
  | { is: 'scale-down' | 'unneeded' | 'no-scale-down'; host: string; node: string | undefined }
);

/** The planner's blockers, for a step that it has not planned itself. */
export type BlockerOf = (step: PlannedStep) => Hold | undefined;
