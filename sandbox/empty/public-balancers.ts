import { connect } from 'node:net';
import type { Cloud, LoadBalancer, Server } from '../hetzner/index.ts';
import { forwardsApi, type Routing } from '../k3s-server/routing.ts';
import { API_PORT } from '../names.ts';
import { LOOPBACK } from '../programs/ports.ts';
import { openPublicPort, type PublicPort } from '../programs/public-port.ts';

/** Serves port 6443 of every load balancer that has a public interface. No firewall guards it. Returns how to stop. */
export function servePublicBalancers(
  cloud: Cloud,
  routing: Routing,
  portOf: (server: Server) => number | undefined,
): () => void {
  const open = new Map<LoadBalancer, PublicPort>();

  function serve(balancer: LoadBalancer): PublicPort {
    return openPublicPort(balancer.publicIpv4, API_PORT, (client) => {
      const target = routing.nextTarget(balancer);
      const port = target && portOf(target);
      if (port === undefined) return void client.destroy();
      const upstream = connect({ host: LOOPBACK, port, noDelay: true }).on('error', () => client.destroy());
      client.once('close', () => upstream.destroy());
      client.pipe(upstream).pipe(client);
    });
  }

  function sync(balancer: LoadBalancer): void {
    balancer.isListening = (server) => !forwardsApi(balancer) || portOf(server) !== undefined;
    if (balancer.publicInterface && cloud.loadBalancers.has(balancer.id)) {
      if (!open.has(balancer)) open.set(balancer, serve(balancer));
    } else {
      open.get(balancer)?.close();
      open.delete(balancer);
    }
  }

  cloud.events.on('balancerChanged', sync);
  return () => {
    cloud.events.off('balancerChanged', sync);
    for (const port of open.values()) port.close();
  };
}
