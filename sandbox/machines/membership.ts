import { ClusterNodes, type ClusterOptions, type Fleet } from './cluster-nodes.ts';
import type { Machine } from './machine.ts';

/** Which cluster each machine of a project belongs to. */
export interface Membership {
  /** Those whose programs run. */
  all(): ClusterNodes[];
  of(machine: Machine): ClusterNodes | undefined;
  /** Does what is due on a machine that has booted, and returns the milliseconds until more is. */
  step(machine: Machine): Promise<number | void>;
  /** Its server was deleted or rebuilt. */
  leave(machine: Machine): void;
}

/** For a project whose one cluster was there before any machine. */
export function singleCluster(fleet: Fleet, options: ClusterOptions): Membership & { start(): Promise<void> } {
  const cluster = new ClusterNodes(fleet, options);
  return {
    start: () => cluster.start(),
    all: () => [cluster],
    of: () => cluster,
    step: (machine) => cluster.step(machine),
    leave: (machine) => cluster.forget(machine),
  };
}
