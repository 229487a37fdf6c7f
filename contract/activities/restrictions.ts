// Payloads of the activities that set and lift a freeze or a hold.
import type { Restriction } from '../results.ts';

export interface RestrictionRequest {
  /** Null lifts it. The activity adds who asked. */
  restriction: Omit<Restriction, 'by'> | null;
  dryRun: boolean;
}
