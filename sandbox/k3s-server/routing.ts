import type { Cloud, LoadBalancer, Server } from '../hetzner/index.ts';
import { API_PORT } from '../names.ts';
import type { K3sServer } from './server.ts';

/** Which k3s server gets a connection to port 6443. Private addresses are only compared, never dialled. */
export class Routing {
  readonly #cloud: Cloud;
  readonly #k3sOn: (server: Server) => K3sServer | undefined;
  #turn = 0;

  constructor(cloud: Cloud, k3sOn: (server: Server) => K3sServer | undefined) {
    this.#cloud = cloud;
    this.#k3sOn = k3sOn;
  }

  /** The target that gets the next connection to a load balancer. */
  nextTarget(balancer: LoadBalancer): Server | undefined {
    const { loadBalancers } = this.#cloud;
    if (!forwardsApi(balancer) || !loadBalancers.has(balancer.id)) return undefined;
    const targets = loadBalancers
      .serversOf(balancer)
      .filter((server) => !balancer.failingChecks.has(server.id) && this.#k3sOn(server)?.port !== undefined);
    return targets[this.#turn++ % targets.length];
  }

  /** The voter that answers `from` at a URL. Two networks may hand out the same addresses, so only its own count. */
  answering(url: string, from: Server): Server | undefined {
    const isAt = (address: Server['privateNet'][number] | null): boolean =>
      url.replace(/\/$/, '') === `https://${address?.ip}:${API_PORT}` &&
      from.privateNet.some(({ network }) => network === address?.network);
    const { loadBalancers, servers } = this.#cloud;
    const balancer = loadBalancers.all().find(({ privateNet }) => isAt(privateNet));
    const server = balancer ? this.nextTarget(balancer) : servers.all().find(({ privateNet }) => privateNet.some(isAt));
    const k3s = server && this.#k3sOn(server);
    return k3s?.port !== undefined && k3s.membership?.member.role === 'voter' ? server : undefined;
  }
}

export function forwardsApi({ services }: LoadBalancer): boolean {
  return services.some(({ listenPort, destinationPort }) => listenPort === API_PORT && destinationPort === API_PORT);
}
