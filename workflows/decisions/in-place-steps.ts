// The steps that reboot, rebuild or upgrade a drained host and prove it ready, and where a run takes up an unfinished one.
import type { OperationObservation } from '../../contract/activities/in-place.ts';
import type { PreflightResult } from '../../contract/activities/retire.ts';
import type { InPlaceOperation } from '../../contract/values.ts';

export interface ActStep {
  do:
    | 'leave-load-balancers'
    | 'snapshot'
    | 'reboot'
    | 'upgrade'
    | 'shut-down'
    | 'leave-etcd'
    | 'keep-snapshots'
    | 'delete-node';
}

export interface ProofStep {
  do: 'await-reboot' | 'await-upgrade' | 'rebuild' | 'await-ready' | 'run-hooks';
}

function stepsOf<Name extends string>(...names: (Name | false)[]): { do: Name }[] {
  return names.flatMap((name) => (name ? [{ do: name }] : []));
}

/** Up to the point from which the operation can only be finished. A rebuild's shutdown sees to the load balancers. */
export function actSteps(
  operation: InPlaceOperation,
  { inLoadBalancer, controlPlane }: Pick<PreflightResult, 'inLoadBalancer' | 'controlPlane'>,
): ActStep[] {
  // A control-plane host has left its load balancers before its drain.
  const leave = inLoadBalancer && !controlPlane && 'leave-load-balancers';
  const snapshot = controlPlane?.isUpgrade === true && operation !== 'reboot' && 'snapshot';
  if (operation !== 'rebuild') return stepsOf(leave, snapshot, operation);
  return [...stepsOf(snapshot, !controlPlane && 'shut-down'), ...stepsOnceOff(controlPlane && 'control-plane')];
}

/** What is left of those for a rebuild whose server is off. A member's removal is what powers it off. */
export function stepsOnceOff(role: OperationObservation['role']): ActStep[] {
  return role ? stepsOf('leave-etcd', 'keep-snapshots', 'delete-node') : stepsOf('delete-node');
}

/** What is left after that, and is safe to repeat: `rebuild` sends its request only if none has been sent. */
export function proofSteps(operation: InPlaceOperation, hasPostJoinHooks: boolean): ProofStep[] {
  const hooks = operation === 'rebuild' && hasPostJoinHooks && 'run-hooks';
  return stepsOf(operation === 'rebuild' ? operation : (`await-${operation}` as const), 'await-ready', hooks);
}

/**
 * `drain` is the whole runbook. `first` is a run's first pass, and `resumed` one after a `resume`, by which an operator
 * says that the host has been repaired.
 */
export function startingPoint(
  operation: InPlaceOperation,
  seen: OperationObservation,
  pass: 'first' | 'resumed',
): 'drain' | 'delete-node' | 'proof' {
  if (seen.stage !== 'sent') return seen.stage === 'prepared' ? 'delete-node' : 'drain';
  // Either the reboot or the upgrade had no effect, or the host is on its way.
  if (operation !== 'rebuild') return seen.node === 'old' && seen.isAlive && seen.isOverdue ? 'drain' : 'proof';
  const hasFailed = !seen.isAlive && seen.isOverdue && pass === 'first';
  return seen.isObsolete || hasFailed ? 'drain' : 'proof';
}
