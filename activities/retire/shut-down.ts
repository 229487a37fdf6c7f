// Shuts a drained server down, after checking once more its pods, its data and its replacement.
import type { DataConsent, ShutdownRequest, ShutdownResult } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { hasReturned } from '../../domain/disruption/drain.ts';
import { drainScope } from '../../domain/disruption/pinned-pods.ts';
import { cordonOf, isJoining } from '../../domain/host/hosts.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpNode, lookUpServer } from '../observe/host.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, done, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { assertDeletable } from './delete-server.ts';
import { assertNoDataAtRisk, readHostData } from './local-data.ts';
import { placeOf, podsOfHost } from './pods.ts';

/** Hooks and gates may have taken hours since the drain. */
export async function assertStillDrained(
  context: Context,
  host: LockedHost,
  node: Node | undefined,
  data: DataConsent,
): Promise<void> {
  const place = placeOf(host, node);
  const cordon = node?.unschedulable ? cordonOf(node) : undefined;
  if (node && !cordon) throw new Failure('DrainBlocked', `${node.name} is not cordoned, so it was not shut down.`);
  const { movable, pinned, awaited } = drainScope(
    place,
    await podsOfHost(context, host, node),
    host.pool.drain,
    cordon?.at,
  );
  // Without a Node the cordon's time is lost, so a pod that came back because it tolerates the cordon is recognised by
  // its toleration alone.
  const pods = [...movable, ...pinned, ...awaited].filter((pod) => node !== undefined || !hasReturned(pod, 0));
  if (pods.length > 0)
    throw new Failure(
      'DrainBlocked',
      `Pods have come to ${place.name} since its drain: ${capped(pods.map(qualified))}.`,
    );
  if (node) assertNoDataAtRisk(node.name, await readHostData(context, host, node, data));
}

/** A server that ignores the signal is deleted all the same: it has been drained. */
export async function shutDown(
  context: Context,
  { host: name, data, replacement, ifTarget = 'proceed' }: ShutdownRequest,
): Promise<Probe<ShutdownResult>> {
  const host = await LockedHost.open(context, name);
  const polling = providerPolling(context);
  let hasAsked = false;

  async function ask(): Promise<'asked' | 'needless' | 'is-target'> {
    const node = await lookUpNode(context, host);
    await assertStillDrained(context, host, node, data);
    // A Node outlives its server by some seconds, so the last check of the replacement is with Hetzner.
    const [server, successor] = await Promise.all([
      lookUpServer(context, host, node),
      replacement &&
        context.mustLookUp(`server ${replacement.name}`, context.provider.servers.get(replacement.serverId)),
    ]);
    if (replacement && successor?.status !== 'running' && successor?.status !== 'migrating') {
      throw new Failure(
        'NodeNotReady',
        `The server of the replacement ${replacement.name} is ${successor?.status ?? 'gone'}.`,
      );
    }
    if (server) assertDeletable(host, server, node);
    if (server?.status !== 'running' || (isJoining(server) && !node) || host.journal.stage === 'deleting')
      return 'needless';
    if (ifTarget === 'return' && server.loadBalancers.length > 0) return 'is-target';
    await host.writeProvider(({ servers }) => servers.power(server.id, 'shutdown'), {
      is: 'shutting-down',
      at: Date.now(),
    });
    return 'asked';
  }

  return async (deadline) => {
    if (hasAsked) {
      const server = await lookUpServer(context, host);
      if (!server) return DONE;
      assertDeletable(host, server);
      if (server.status === 'off') return done({ serverId: server.id, at: Date.now() });
    } else {
      const outcome = await ask();
      if (outcome !== 'asked') return outcome === 'needless' ? DONE : done(outcome);
    }
    hasAsked = true;
    if (deadline === 'ahead') return blocked('ObservationFailed', `Server ${name} is shutting down.`, polling());
    context.warn(`Server ${name} had not shut down within timeouts.shutdown.`);
    return DONE;
  };
}
