// Payloads of the activities with which the manual runs begin.
import type { Timeouts } from '../spec/spec.ts';
import type { InPlaceOperation } from '../values.ts';

export interface Target {
  pool: string;
  host: string;
  node: string;
  /** Known from the start, so that a run that waited for its locks can tell who replaced its host meanwhile. */
  serverId?: number | undefined;
}

export type Located = { timeouts: Timeouts } & ({ is: 'found'; target: Target } | { is: 'nothing'; hint: string });

/** Which hosts a workflow takes. */
export type HostRole = 'worker' | 'control-plane' | 'any';

/** An upgrade is always a step of a plan. */
export type ManualOperation = Exclude<InPlaceOperation, 'upgrade'>;

export type Purpose = { to: 'add'; pool: string } | ({ to: 'replace' | 'remove' | ManualOperation } & Target);

export interface AcquiredLocks {
  /** The name of the new host. Empty unless the purpose is to add or replace one. */
  newcomer: string;
  /** Whether removing the host lowers the pool's count. */
  leavesGap: boolean;
  timeouts: Timeouts;
}
