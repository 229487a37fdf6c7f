// A control-plane host gets the API's traffic only once it votes. A health check sees only that its port is open.

import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Labels } from '../../contract/values.ts';
import { apiBalancer, balancerFaults } from '../../domain/control-plane/access.ts';
import { deselect, isSelected } from '../../domain/disruption/load-balancers.ts';
import { hasReason } from '../../providers/errors.ts';
import { requireServer } from '../in-place/observe.ts';
import { type HostView, LockedHost } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { type Blocked, blocked, DONE, type Probe, providerPolling } from '../runtime/waiting.ts';

/** The labels of a new server, without one by which the API's load balancer would select it. */
export async function labelsUntilItVotes(
  { provider }: Context,
  { spec, pool }: HostView,
  labels: Labels,
): Promise<Labels> {
  if (!isControlPlanePool(pool) || !spec.controlPlane?.loadBalancer) return labels;
  const selectors = apiBalancer(spec, await provider.loadBalancers.list())?.selectors ?? [];
  return selectors.length > 0 ? deselect(labels, selectors, await provider.project.firewallSelectors()).kept : labels;
}

/** Done once the load balancer calls the host healthy. */
export async function enterLoadBalancer(context: Context, args: { host: string }): Promise<Probe<null>> {
  const host = await LockedHost.open(context, args.host);
  const { spec, pool, snapshot } = host;
  const polling = providerPolling(context);
  const waiting = (what: string): Blocked =>
    blocked('NodeNotReady', `${host.name} ${what} load balancer ${spec.controlPlane?.loadBalancer}.`, polling());

  return async () => {
    if (!spec.controlPlane?.loadBalancer) return DONE;
    const all = await context.provider.loadBalancers.list();
    const balancer = apiBalancer(spec, all);
    if (!balancer) throw new Failure('InvalidSpec', balancerFaults(spec, all).join(' '));
    const target = balancer.servers.find(({ id }) => id === host.journal.serverId);
    if (target) return target.healthy ? DONE : waiting('has not passed the health check of');

    const server = await requireServer(context, host);
    const labels = { ...pool.serverLabels, ...server.labels };
    if (!isDeepStrictEqual(labels, server.labels))
      await host.writeProvider(({ servers }) => servers.setLabels(server.id, labels));
    if (!isSelected(balancer, labels)) {
      const usePrivateIp = balancer.privateNets.some(({ network }) => network === snapshot.network.id);
      await host
        .writeProvider(({ loadBalancers }) =>
          loadBalancers.addTarget({ loadBalancer: balancer.id, server: server.id, usePrivateIp }),
        )
        .catch((error: unknown) => {
          if (!hasReason(error, 'already-done')) throw error;
        });
    }
    return waiting('is not yet a target of');
  };
}
