// Observes a host on which a run has stopped working, so that the workflow can list its compensations.
import type { InterruptedHost } from '../../contract/activities/compensate.ts';
import type { Waits } from '../../contract/activities/index.ts';
import { present, UNCHECKED } from '../../contract/lookup.ts';
import { sameHolder } from '../../contract/stored/lock.ts';
import { qualified } from '../../contract/text/words.ts';
import { deregisteredOf } from '../../domain/disruption/load-balancers.ts';
import { cordonOf } from '../../domain/host/hosts.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { runningHookJob } from '../locks/hook-jobs.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode, lookUpServer } from '../observe/host.ts';
import { forWorkflow } from '../runtime/activity.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, done, type Probe, providerPolling } from '../runtime/waiting.ts';

/** It first waits for what is in flight: a host that is put back while it shuts down would take pods and then go off. */
export async function observeInterruptedHost(
  context: Context,
  { host: name, cause }: Waits['observeInterruptedHost']['args'],
): Promise<Probe<InterruptedHost>> {
  const host = await LockedHost.open(context, name);
  const { stage, etcd, hookJob, moved, blank, operation, shutDownAt = 0 } = host.journal;
  const polling = providerPolling(context);
  const mayBeInService = stage === 'running' || stage === 'stopping';

  function cordonOn(node: Node): 'none' | 'ours' | 'fenced' | 'another-run' {
    const cordon = cordonOf(node);
    if (!cordon) return 'none';
    if (cause === 'this-run' && !sameHolder(cordon.owner, context.run.holder)) return 'another-run';
    return cordon.fenced ? 'fenced' : 'ours';
  }

  async function whatIsInFlight(server: Server, isFenced: boolean): Promise<string | undefined> {
    if (stage === 'deleting' && server.status === 'deleting') return `Hetzner is still deleting server ${name}.`;
    if (isFenced && (await context.provider.servers.isPoweringOff(server)))
      return `Server ${name} is still powering off.`;
    const isShuttingDown =
      stage === 'stopping' && server.status !== 'off' && Date.now() < shutDownAt + host.spec.timeouts.shutdown;
    return isShuttingDown ? `Server ${name} is still shutting down.` : undefined;
  }

  return async () => {
    const job = mayBeInService ? await runningHookJob(context, host.journal) : undefined;
    const fromJournal: InterruptedHost = {
      stage,
      server: UNCHECKED,
      node: UNCHECKED,
      lastHookJob: hookJob && { name: qualified(hookJob), is: job ? 'running' : 'ended' },
      operation: operation?.is,
      etcd,
      hasMovedPods: moved !== undefined,
      areVolumesUnused: blank === true,
    };
    // A run that is ending has only seconds, so it does not wait for the Job.
    if (job && cause === 'this-run') return done(fromJournal);
    if (job)
      return blocked(
        'HookFailed',
        `The hook of ${name} (Job ${qualified(job)}) is still running, so the host is left as it is.`,
      );

    const node = mayBeInService ? await context.orUnknown(lookUpNode(context, host)) : UNCHECKED;
    const isFenced = node.is === 'present' && cordonOn(node.value) === 'fenced';
    const needsServer =
      isFenced ||
      (operation !== undefined && cause !== 'this-run') ||
      ['creating', 'stopping', 'deleting'].includes(stage);
    const server = needsServer ? await context.orUnknown(lookUpServer(context, host, present(node))) : UNCHECKED;
    const inFlight = server.is === 'present' && (await whatIsInFlight(server.value, isFenced));
    if (inFlight) return blocked('ObservationFailed', inFlight, polling());
    return done({
      ...fromJournal,
      server: forWorkflow(server, ({ id, status }) => ({ id, status })),
      node: forWorkflow(node, (each) => ({
        cordon: cordonOn(each),
        isDeregistered: deregisteredOf(each) !== undefined,
      })),
    });
  };
}
