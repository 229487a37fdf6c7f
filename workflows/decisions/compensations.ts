// Rule 5: what is undone or finished on a host after a run has stopped, by how far its journal says that it came.
import type { CompensationCause, CompensationName, InterruptedHost } from '../../contract/activities/compensate.ts';
import type { Problem } from '../../contract/failures.ts';
import { present } from '../../contract/lookup.ts';

export type Compensation =
  | { do: CompensationName; serverId?: number }
  /** Something is left as it is on purpose, and the operator should know. */
  | { do: 'warn'; message: string }
  | { do: 'fail'; problem: Problem };

export function compensations(name: string, host: InterruptedHost, cause: CompensationCause): Compensation[] {
  // A server that runs on after its removal from etcd would join again.
  const removal: Compensation[] = host.etcd === 'leaving' ? [{ do: 'finishMemberRemoval' }] : [];
  return [...removal, ...byStage(name, host, cause)];
}

function byStage(name: string, host: InterruptedHost, cause: CompensationCause): Compensation[] {
  const { server, node } = host;
  if (node.is === 'unknown') return [{ do: 'fail', problem: node.problem }];
  if (server.is === 'unknown') return [{ do: 'fail', problem: server.problem }];
  switch (host.stage) {
    case 'named':
    case 'gone':
      return [];
    case 'preparing':
      return [{ do: 'revokeJoinToken' }, { do: 'deleteUnusedVolumes' }];
    case 'creating':
      if (server.is === 'present') return [{ do: 'recordServer', serverId: server.value.id }];
      // A create that has only just gone unanswered may still take effect.
      return cause === 'closed-run' && server.is === 'absent'
        ? [{ do: 'finishDeletion' }]
        : [warn(`The create of ${name} got no answer. Its name is journalled, and the next converge settles it.`)];
    case 'running':
    case 'stopping':
      return (host.operation && duringOperation(name, host, cause)) ?? returnToService(name, host, cause);
    case 'deleting':
      return server.is === 'absent'
        ? [{ do: 'finishDeletion' }]
        : [
            warn(
              `Server ${name} ${host.etcd ? 'cannot return to etcd' : 'is drained'} but still exists. The next converge finishes its deletion.`,
            ),
          ];
  }
}

/** A host that was rebooted or rebuilt goes back in service only through the readiness gate, or by an operator's abort. */
function duringOperation(
  name: string,
  { operation, server }: InterruptedHost,
  cause: CompensationCause,
): Compensation[] | undefined {
  if (server.is === 'absent') return [{ do: 'finishDeletion' }];
  // A converge plans this only for a host that has ignored its reboot.
  if (operation === 'reboot' && cause !== 'this-run') return undefined;
  const message = `The ${operation} of ${name} has begun, so the host is left as it is. Its pool's rollout waits until a run has finished that.`;
  return [cause === 'abort' ? { do: 'fail', problem: { type: 'NodeNotReady', message } } : warn(message)];
}

function returnToService(name: string, host: InterruptedHost, cause: CompensationCause): Compensation[] {
  const { stage, server, lastHookJob } = host;
  // A hook expects its host to be out of service, and nothing says that stopping it half-way is safe.
  if (lastHookJob?.is === 'running') {
    return [
      warn(
        `The hook of ${name} (Job ${lastHookJob.name}) is still running, so the host is left as it is. The next converge waits for that Job, and then puts it back.`,
      ),
    ];
  }
  const { cordon = 'none', isDeregistered = false } = present(host.node) ?? {};
  const isOff = present(server)?.status === 'off';
  if (cordon === 'fenced' && server.is === 'absent') return [];
  // The run may have stopped between the power-off and the taint.
  if (cordon === 'fenced' && isOff && cause !== 'abort')
    return [{ do: 'taintOutOfService' }, warn(`${name} stays fenced: off, cordoned and tainted out-of-service.`)];

  const uncordons = cordon === 'ours' || cordon === 'fenced';
  const steps: (Compensation | false | undefined)[] = [
    isOff && !host.etcd && { do: 'powerOn' },
    uncordons &&
      cause === 'closed-run' &&
      lastHookJob &&
      warn(
        `${name} is put back in service, although a run that has closed had run hooks on it (the last is Job ${lastHookJob.name}). If it should go, start that run again.`,
      ),
    uncordons && { do: 'uncordon' },
    // With its Node gone there is no cordon, but there may still be a surge.
    host.node.is === 'absent' && host.hasMovedPods && { do: 'endSurges' },
    // Nobody watches the server from here on, so it may start and write to its volumes.
    (stage === 'stopping' || host.areVolumesUnused || host.operation) && { do: 'recordInService' },
    // Last, so that an outage at the provider keeps no host cordoned.
    isDeregistered && cordon !== 'another-run' && { do: 'rejoinLoadBalancers' },
  ];
  return steps.filter((step) => step !== false && step !== undefined);
}

function warn(message: string): Compensation {
  return { do: 'warn', message };
}
