// The steps that reboot or rebuild a drained host and prove it ready, and where a run takes up an unfinished operation.
import type { OperationObservation } from '../../contract/activities/in-place.ts';
import type { PreflightResult } from '../../contract/activities/retire.ts';
import type { InPlaceOperation } from '../../contract/values.ts';

export interface ActStep {
  do: 'leave-load-balancers' | 'reboot' | 'shut-down' | 'delete-node';
}

export interface ProofStep {
  do: 'await-reboot' | 'rebuild' | 'await-ready' | 'run-hooks';
}

function stepsOf<Name extends string>(...names: (Name | false)[]): { do: Name }[] {
  return names.flatMap((name) => (name ? [{ do: name }] : []));
}

/** Up to the point from which the operation can only be finished. A rebuild's shutdown sees to the load balancers. */
export function actSteps(
  operation: InPlaceOperation,
  { inLoadBalancer }: Pick<PreflightResult, 'inLoadBalancer'>,
): ActStep[] {
  return operation === 'reboot'
    ? stepsOf(inLoadBalancer && 'leave-load-balancers', 'reboot')
    : stepsOf('shut-down', 'delete-node');
}

/** What is left after that, and is safe to repeat: `rebuild` sends its request only if none has been sent. */
export function proofSteps(operation: InPlaceOperation, hasPostJoinHooks: boolean): ProofStep[] {
  const hooks = operation === 'rebuild' && hasPostJoinHooks && 'run-hooks';
  return stepsOf(operation === 'reboot' ? 'await-reboot' : 'rebuild', 'await-ready', hooks);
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
  // Either the reboot was ignored, or the host is on its way.
  if (operation === 'reboot') return seen.node === 'old' && seen.isAlive && seen.isOverdue ? 'drain' : 'proof';
  const hasFailed = !seen.isAlive && seen.isOverdue && pass === 'first';
  return seen.isObsolete || hasFailed ? 'drain' : 'proof';
}
