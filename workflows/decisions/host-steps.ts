// The steps that replace or remove a host, in order. A run executes these lists, and its dry run prints them.
import type { PreflightResult } from '../../contract/activities/retire.ts';
import type { Problem } from '../../contract/failures.ts';
import type { GateStage } from '../../contract/spec/disruption.ts';
import type { InPlaceOperation } from '../../contract/values.ts';

export type RetireStep =
  | { do: 'fail'; problem: Problem }
  /** `data` keeps only the gates about data on the host. */
  | { do: 'await-gates'; before: GateStage; which: 'all' | 'data' }
  | { do: 'fence' }
  | { do: 'cordon' }
  | { do: 'run-hooks'; stage: 'preDrain' | 'preDelete' }
  | { do: 'drain'; how: 'evict' | 'delete' }
  /**
   * Another tool may uncordon the host while its hooks and gates are waited for, and then pods come back. The repeated
   * drain cordons it again, or fails if a person lifted the cordon.
   */
  | { do: 'repeat-if-uncordoned'; steps: RetireStep[] }
  | { do: 'leave-load-balancers' }
  /** It also powers the server off. */
  | { do: 'leave-etcd'; pods: 'drained' | 'any' }
  | { do: 'keep-snapshots' }
  | { do: 'delete-server' }
  | { do: 'delete-leftovers' };

/** A host that keeps its server meets the gates of `delete` before its reboot, rebuild or upgrade. */
export function gateTime(stage: GateStage, operation?: InPlaceOperation): string {
  return `before the ${{ disrupt: 'drain', evict: 'evictions', delete: operation ?? 'deletion' }[stage]}`;
}

const LEAVE_ETCD: RetireStep = { do: 'leave-etcd', pods: 'any' };

function ifUnknown({ server, node }: PreflightResult): RetireStep[] | undefined {
  const unknown = [node, server].find((lookup) => lookup.is === 'unknown');
  return unknown && [{ do: 'fail', problem: unknown.problem }];
}

/** What is done to the old host before its replacement is provisioned. `retireSteps` follows once that is ready. */
export function stepsBeforeReplacement(preflight: PreflightResult): RetireStep[] {
  // A dead host's pods can move at once. One that is alive is not touched until its replacement is ready.
  const { fence, server, controlPlane } = preflight;
  // etcd takes no new member while it counts a dead one.
  const isDeadMember = controlPlane !== undefined && (fence === 'now' || server.is === 'absent');
  return ifUnknown(preflight) ?? only([fence === 'now' && { do: 'fence' }, isDeadMember && LEAVE_ETCD]);
}

/** Rule 2: only an `absent` server leads straight to its leftovers, and `unknown` leads nowhere. */
export function retireSteps(preflight: PreflightResult, gateScope: 'all' | 'data'): RetireStep[] {
  const { server, node, controlPlane } = preflight;
  const leaveEtcd: RetireStep[] = controlPlane ? [{ do: 'leave-etcd', pods: 'drained' }, { do: 'keep-snapshots' }] : [];
  if (node.is === 'unknown') return [{ do: 'fail', problem: node.problem }];
  switch (server.is) {
    case 'unknown':
      return [{ do: 'fail', problem: server.problem }];
    case 'absent':
      return only([controlPlane !== undefined && LEAVE_ETCD, { do: 'delete-leftovers' }]);
    case 'present':
      return [
        ...takeOutOfService(preflight, gateScope),
        ...leaveEtcd,
        { do: 'delete-server' },
        { do: 'delete-leftovers' },
      ];
  }
}

/** What comes before a reboot or a rebuild: the same as before a deletion. */
export function stepsBeforeOperation(preflight: PreflightResult): RetireStep[] {
  const gone: RetireStep = { do: 'fail', problem: { type: 'Aborted', message: 'Its server no longer exists.' } };
  return ifUnknown(preflight) ?? (preflight.server.is === 'absent' ? [gone] : takeOutOfService(preflight, 'all'));
}

function takeOutOfService(preflight: PreflightResult, gateScope: 'all' | 'data'): RetireStep[] {
  const { node, member, fence, orphanedPods, controlPlane, waitingPods = [] } = preflight;
  const hasNode = node.is === 'present';
  const awaitGates = (before: GateStage): RetireStep => ({
    do: 'await-gates',
    before,
    // Pods that wait for the host would keep a gate about their workload closed for as long as it is drained.
    which: member && !(before === 'delete' && waitingPods.length > 0) ? gateScope : 'data',
  });
  const runHooks = (stage: 'preDrain' | 'preDelete'): RetireStep | false =>
    preflight.hooks.includes(stage) && { do: 'run-hooks', stage };

  const leaveBalancers: RetireStep | false = controlPlane !== undefined &&
    preflight.inLoadBalancer && { do: 'leave-load-balancers' };
  const drainAndCheck = only([
    (hasNode || orphanedPods) && { do: 'drain', how: fence === 'no' ? 'evict' : 'delete' },
    runHooks('preDelete'),
    (hasNode || member) && awaitGates('delete'),
  ]);
  if (!hasNode) return only([fence !== 'no' && { do: 'fence' }, ...drainAndCheck]);
  return only([
    // A host that is down, or has been fenced, has nothing left to disrupt.
    fence !== 'now' && awaitGates('disrupt'),
    // A member that is alive leaves etcd before it is fenced, or etcd would count it as dead.
    ...(controlPlane && fence === 'later' ? [leaveBalancers, LEAVE_ETCD] : []),
    fence !== 'no' && { do: 'fence' },
    { do: 'cordon' },
    fence === 'no' && leaveBalancers,
    runHooks('preDrain'),
    fence === 'no' && preflight.gates.includes('evict') && awaitGates('evict'),
    { do: 'repeat-if-uncordoned', steps: drainAndCheck },
  ]);
}

function only(steps: (RetireStep | false)[]): RetireStep[] {
  return steps.filter((step) => step !== false);
}
