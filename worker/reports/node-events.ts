// What `kubectl describe node` shows of a run.
import { hasEnded, type Phase, PHASES, type RunEvent } from '../../contract/status.ts';
import type { RunName } from './run-name.ts';

const LONGEST_MESSAGE = 1000;

const REASONS: Partial<Record<Phase, string>> = {
  creating: 'CreatingServer',
  'awaiting-ready': 'AwaitingReady',
  fencing: 'Fencing',
  draining: 'Draining',
  'shutting-down': 'ShuttingDown',
  deleting: 'Deleting',
  'leaving-etcd': 'LeavingEtcd',
  upgrading: 'Upgrading',
  rebooting: 'Rebooting',
  rebuilding: 'Rebuilding',
  'awaiting-return': 'AwaitingReady',
  'awaiting-resume': 'RunParked',
  aborting: 'RunAborting',
  completed: 'RunCompleted',
  failed: 'RunFailed',
  cancelled: 'RunCancelled',
};

export type NodeEvent = {
  metadata: { namespace: string; generateName: string };
  involvedObject: { apiVersion: 'v1'; kind: 'Node'; name: string; uid: string };
} & Record<string, unknown>;

export function nodeEventOf(run: RunName, event: RunEvent, now: Date): NodeEvent | undefined {
  if (event.is === 'observed' || event.is === 'scaling') return undefined;
  const { dryRun, pool, phase, parked } = event.status;
  const node = event.status.takingBack ?? event.status.node;
  const reason = REASONS[phase];
  // Without a pool, the node is only a name that someone typed.
  if (dryRun || !node || !pool || !reason) return undefined;
  // The `ended` event that follows tells this phase, and has the failure.
  if (event.is === 'phase' && hasEnded(phase)) return undefined;
  const problem = event.is === 'ended' ? event.failure : parked;
  const why = problem ? ` ${problem.type}: ${problem.message}` : '';
  return {
    metadata: { namespace: 'default', generateName: `${node}.fleetwright-` },
    // The name stands for the UID, as in the kubelet's events. So the Node need not exist yet, or any more.
    involvedObject: { apiVersion: 'v1', kind: 'Node', name: node, uid: node },
    type: problem ? 'Warning' : 'Normal',
    reason,
    message: `Run ${run.workflowId}: ${PHASES[phase]}.${why}`.slice(0, LONGEST_MESSAGE),
    source: { component: 'fleetwright' },
    firstTimestamp: now.toISOString(),
    lastTimestamp: now.toISOString(),
    count: 1,
  };
}
