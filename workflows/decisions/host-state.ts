// What a run knows of each host that it has locked, and what that means when the run fails.
import type { FailureType, Problem } from '../../contract/failures.ts';

export interface HostState {
  name: string;
  /**
   * `old` is the host that the run sets out to remove, reboot or rebuild. A new host is a `candidate` until it has a server, and is then
   * `kept`: whatever fails, the server stays for a resume or the next run. It ends as a `member`, or is `discarded`.
   */
  role: { is: 'old' | 'candidate' | 'member' | 'discarded' } | { is: 'kept'; serverId: number };
  preflight: 'unchecked' | 'checking' | 'finished';
  readiness: 'unchecked' | 'waiting' | 'passed' | 'failed';
}

export interface HostStates {
  oldHost: HostState | undefined;
  newHost: HostState | undefined;
}

/** An operator can mend these while the run waits. */
const GATE_FAILURES: FailureType[] = ['NodeNotReady', 'NoCapacity', 'ClusterUnhealthy', 'DrainBlocked', 'QuorumAtRisk'];

function isAtGate(host: HostState | undefined): boolean {
  return host?.readiness === 'waiting' || host?.readiness === 'failed';
}

/** For a manual run. The child of a converge never parks. */
export function onFailure({ oldHost, newHost }: HostStates, { type }: Problem): 'park' | 'fail' {
  // A preflight has refused the request, which is no gate that timed out.
  if (oldHost?.preflight === 'checking' || newHost?.preflight === 'checking') return 'fail';
  if (GATE_FAILURES.includes(type)) return 'park';
  // Readiness that cannot be read is not readiness, and the server is kept as if the gate had timed out.
  return type === 'ObservationFailed' && (isAtGate(newHost) || isAtGate(oldHost)) ? 'park' : 'fail';
}

/** A converge halts a rollout whose new host, boot or system fails, and backs off from an old host that will not go. */
export function failedHost({ oldHost, newHost }: HostStates): 'new' | 'old' {
  if (isAtGate(oldHost)) return 'new';
  return newHost && newHost.role.is !== 'member' ? 'new' : 'old';
}
