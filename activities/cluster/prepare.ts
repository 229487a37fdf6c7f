// What a cluster needs before its first server: its keys, firewall, network and load balancer.
import type { CreationRequest } from '../../contract/activities/cluster.ts';
import { Failure } from '../../contract/failures.ts';
import { parseSpec } from '../../contract/spec/spec.ts';
import { balancerChanges, firewallChanges } from '../../domain/cluster/configuration.ts';
import { infrastructureLabels, plannedNetwork, takenNames } from '../../domain/cluster/infrastructure.ts';
import { defaultJoinAddress } from '../../domain/control-plane/access.ts';
import type { Context } from '../runtime/context.ts';
import { type Blocked, blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';
import { createNamed, makeChange, withoutLock } from './changes.ts';
import { openCreation, requireCreation } from './infrastructure.ts';

export async function makeCredentials(context: Context): Promise<null> {
  const { store, credentials } = requireCreation(context);
  if (credentials) return null;
  // The x509 library is slow to load, and most workers never create a cluster.
  const { newCredentials } = await import('../../domain/cluster/certificates.ts');
  await store.add(context.run.cluster, await newCredentials(context.run.cluster));
  return null;
}

/**
 * The firewall comes first, and alone. It is free, so a read-only token is refused before anything is bought. And of
 * two workers with different keys, only the one whose firewall it is goes on.
 */
export function createInfrastructure(context: Context, { spec: written }: CreationRequest): Probe<null> {
  const parsed = parseSpec(written);
  const { infrastructure } = context.provider;
  const polling = providerPolling(context);
  return async () => {
    const { spec, own, all, network, credentials } = await openCreation(context, written);
    const taken = takenNames(parsed, all, []);
    if (taken.length > 0) throw new Failure('AlreadyExists', taken.join(' '));
    const labels = infrastructureLabels(spec.name, { ...own, creation: credentials.id });
    const target = { spec, labels, networkId: network?.id ?? 0, lock: withoutLock(context) };
    const waiting = (what: string, pollMs?: number): Blocked =>
      blocked('ObservationFailed', `Hetzner has not confirmed ${what}.`, { ...polling(), ...(pollMs && { pollMs }) });

    const [change] = [
      ...firewallChanges(spec, own.firewall),
      ...(network ? balancerChanges(spec, own.balancer, []) : []),
    ];
    if (change) {
      await makeChange(context, target, change);
      return waiting(change.subject, change.is.startsWith('create') ? 1 : undefined);
    }
    if (!network) {
      if (parsed.hetzner.network)
        throw new Failure('InvalidSpec', `The project has no network ${parsed.hetzner.network}.`);
      const zone = (await infrastructure.networkZones())[spec.controlPlane?.locations[0] ?? ''] ?? '';
      await createNamed(context, { kind: 'network', name: spec.hetzner.network }, () =>
        infrastructure.createNetwork({ ...plannedNetwork(spec), zone, labels }),
      );
      return waiting(`network ${spec.hetzner.network}`, 1);
    }
    return defaultJoinAddress(own.balancer, [], network.id) ? DONE : waiting('an address for the load balancer');
  };
}
