// The activity behind each compensation that a workflow can list.
import type { CompensationName, CompensationRequest } from '../../contract/activities/compensate.ts';
import { leaveEtcdProbe } from '../control-plane/leave-etcd.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpServer } from '../observe/host.ts';
import { recordServer } from '../provision/adopt.ts';
import { revokeJoinToken } from '../provision/join-token.ts';
import { disposeOfVolumes } from '../provision/volumes.ts';
import { taintOutOfService, uncordon } from '../retire/cordon.ts';
import { deleteLeftoversProbe } from '../retire/leftovers.ts';
import { rejoinLoadBalancers } from '../retire/load-balancers.ts';
import { endSurges } from '../retire/surge.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';

type CompensationActivity = (context: Context, request: CompensationRequest) => Promise<Probe<null>>;

function once(effect: (context: Context, host: LockedHost) => Promise<unknown>): CompensationActivity {
  return untilDone((context, host) => () => effect(context, host).then(() => DONE));
}

function untilDone(probeFor: (context: Context, host: LockedHost) => Probe<null>): CompensationActivity {
  return async (context, { host }) => probeFor(context, await LockedHost.open(context, host));
}

async function powerOn(context: Context, host: LockedHost): Promise<void> {
  // An earlier attempt may have started it.
  const server = await lookUpServer(context, host);
  if (server?.status === 'off') await host.writeProvider(({ servers }) => servers.power(server.id, 'on'));
}

function deleteUnusedVolumes(context: Context, host: LockedHost): Probe<null> {
  const polling = providerPolling(context);
  return async () => {
    const pending = await disposeOfVolumes(context, host);
    if (pending.length > 0)
      return blocked('ObservationFailed', `These volumes are locked: ${pending.join(', ')}.`, polling());
    await host.record({ is: 'preparations-deleted' });
    return DONE;
  };
}

export const COMPENSATIONS: Record<CompensationName, CompensationActivity> = {
  revokeJoinToken: once((context, host) => revokeJoinToken(context, host, host.name)),
  deleteUnusedVolumes: untilDone(deleteUnusedVolumes),
  recordServer: (context, request) => Promise.resolve(() => recordServer(context, request).then(() => DONE)),
  taintOutOfService: once(taintOutOfService),
  powerOn: once(powerOn),
  uncordon: once(uncordon),
  endSurges: once(endSurges),
  recordInService: once((_, host) => host.record({ is: 'back-in-service' })),
  rejoinLoadBalancers: untilDone(rejoinLoadBalancers),
  // The journal already says what becomes of the host.
  finishMemberRemoval: untilDone((context, host) => leaveEtcdProbe(context, host, { afterwards: 'keep' })),
  finishDeletion: untilDone((context, host) => deleteLeftoversProbe(context, host, { data: 'keep', count: 'keep' })),
};
