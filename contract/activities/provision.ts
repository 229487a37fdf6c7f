// Payloads of the activities that bring a host into a pool.
import type { Observed } from '../lookup.ts';
import type { Stage } from '../stored/lock.ts';

export type Boot = { is: 'started' } | { is: 'unusable'; reason: string };

export type Diagnosis =
  | { is: 'keep' }
  | { is: 'replace'; reason: string; nextAttempt: number }
  | { is: 'exhausted'; reason: string; attempts: number };

/** What is known of a new host before its server is created or adopted. */
export interface NewHostObservation {
  stage: Stage;
  /** Unchecked unless the journal says that a create was sent. */
  server: Observed<{
    id: number;
    state: 'joining' | 'member';
    location: string;
    /** Whether it still carries the cluster's labels. */
    isOurs: boolean;
    /** How it differs from the pool's template. */
    mismatches: string[];
  }>;
  /** Both are unchecked unless the server is joining, and the token also unless the Node is absent. */
  node: Observed<{ name: string }>;
  joinToken: 'valid' | 'expired' | 'unchecked';
  hasPostJoinHooks: boolean;
  role?: 'control-plane' | undefined;
}

/** `exists`: an earlier attempt has made the server, or has begun to remove it. */
export type OrderResult = { is: 'created'; serverId: number } | { is: 'exists' } | { is: 'name-taken' };
