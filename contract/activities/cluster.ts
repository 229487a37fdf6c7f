// Payloads of the activities that create and destroy a cluster.
import type { Cost, Resource, Retained } from '../results.ts';

/**
 * In this order. `prepared`: no server has been seen. `initialized`: one has run `cluster-init`, and no other ever may.
 * `created`: every host has passed the gate, and the first has been replaced.
 */
export const CREATION_STAGES = ['prepared', 'initialized', 'created', 'destroying'] as const;
export type CreationStage = (typeof CREATION_STAGES)[number];

export interface CreationRequest {
  /** As written. */
  spec: unknown;
}

export interface CreationPlan {
  /** Undefined if the project has nothing of the cluster. */
  stage: Exclude<CreationStage, 'destroying'> | undefined;
  wouldDo: string[];
  cost: Cost | undefined;
}

export interface Destruction {
  /** In the order in which it goes. */
  going: Resource[];
  retained: Retained[];
  currency: string | undefined;
}

export interface MarkedCluster {
  clusterUid: string | undefined;
  /** Its labels now say so. */
  going: Resource[];
}
