// Load balancers, and which servers they send traffic to. The traffic itself is not played here.
import { pickAddress } from './addresses.ts';
import { LOAD_BALANCER_TYPES, locationOf } from './catalogue.ts';
import { Collection } from './collection.ts';
import { invalid, limitExceeded, refuse } from './errors.ts';
import { parseSelector } from './labels.ts';
import type { Project } from './project.ts';
import type { LoadBalancer, LoadBalancerService, Network, NewLoadBalancer, Server, Target } from './types.ts';

type CloudTarget = Exclude<Target, { type: 'ip' }>;

/** Each method takes effect at once, and refuses what the API would. */
export class LoadBalancers extends Collection<LoadBalancer> {
  readonly #cloud: Project;

  constructor(cloud: Project) {
    super('load balancer');
    this.#cloud = cloud;
  }

  create({ name, labels, type = 'lb11', network, ...rest }: NewLoadBalancer): LoadBalancer {
    const location = locationOf(rest.location ?? 'fsn1').name;
    const balancer = this.add({
      ...this.#cloud.newResource(this, name, labels),
      type:
        LOAD_BALANCER_TYPES.find((each) => each.name === type || each.id === Number(type)) ??
        invalid('load_balancer_type', 'unknown load balancer type'),
      location,
      algorithm: rest.algorithm ?? 'round_robin',
      publicInterface: rest.publicInterface ?? true,
      publicIpv4: this.#cloud.publicAddresses.take({ type: 'ipv4', location }),
      privateNet: null,
      services: [],
      targets: [],
      protection: { delete: false },
      failingChecks: new Set(),
    });
    try {
      if (network !== undefined) this.attach(balancer, this.#cloud.networks.require(network));
      for (const service of rest.services ?? []) this.addService(balancer, service);
      for (const target of rest.targets ?? []) this.addTarget(balancer, target);
      this.#cloud.events.emit('balancerChanged', balancer);
      return balancer;
    } catch (error) {
      this.remove(balancer);
      throw error;
    }
  }

  remove(balancer: LoadBalancer): void {
    this.detach(balancer);
    this.#cloud.actions.abort(balancer);
    this.delete(balancer.id);
    this.#cloud.events.emit('balancerChanged', balancer);
  }

  setPublicInterface(balancer: LoadBalancer, isEnabled: boolean): void {
    balancer.publicInterface = isEnabled;
    this.#cloud.events.emit('balancerChanged', balancer);
  }

  attach(balancer: LoadBalancer, network: Network, wanted: { ip?: string; ipRange?: string } = {}): void {
    if (balancer.privateNet) refuse('load_balancer_already_attached', 'the load balancer is attached to a network');
    const ip = pickAddress(network, { location: balancer.location, ...wanted }, this.#cloud.limits.serversPerNetwork);
    network.leases.set(balancer.id, ip);
    balancer.privateNet = { network: network.id, ip };
  }

  /** The private targets go with the network. */
  detach(balancer: LoadBalancer): void {
    if (balancer.privateNet) this.#cloud.networks.get(balancer.privateNet.network)?.leases.delete(balancer.id);
    balancer.privateNet = null;
    balancer.targets = balancer.targets.filter((target) => target.type === 'ip' || !target.usePrivateIp);
  }

  addService(balancer: LoadBalancer, service: LoadBalancerService): void {
    if (balancer.services.some(({ listenPort }) => listenPort === service.listenPort)) {
      refuse('source_port_already_used', `port ${service.listenPort} is in use`);
    }
    if (balancer.services.length >= balancer.type.maxServices) limitExceeded('load_balancer_service_limit');
    balancer.services.push(service);
  }

  addTarget(balancer: LoadBalancer, target: Target): void {
    this.assertCanAdd(balancer, target);
    balancer.targets.push(target);
  }

  removeTarget(balancer: LoadBalancer, target: Target): void {
    balancer.targets = balancer.targets.filter((each) => idOf(each) !== idOf(target));
  }

  hasTarget(balancer: LoadBalancer, target: Target): boolean {
    return balancer.targets.some((each) => idOf(each) === idOf(target));
  }

  assertCanAdd(balancer: LoadBalancer, target: Target): void {
    if (this.hasTarget(balancer, target)) refuse('target_already_defined', 'the target is already defined');
    if (balancer.targets.length >= balancer.type.maxTargets) limitExceeded('load_balancer_target_limit');
    if (target.type === 'ip') {
      const isCloudAddress = [...this.#cloud.primaryIps.values()].some(({ ip }) => ip === target.ip);
      if (isCloudAddress) invalid('ip', 'an IP target must be a dedicated server');
      return;
    }
    if (target.usePrivateIp && !balancer.privateNet) {
      refuse('load_balancer_not_attached_to_network', 'the load balancer is not attached to a network');
    }
    if (target.type === 'label_selector') return void parseSelector(target.selector);
    if (addressOf(balancer, target, this.#cloud.servers.require(target.server)) !== undefined) return;
    const kind = target.usePrivateIp ? 'private' : 'public';
    refuse(`resolve_cloud_${kind}_targets_error`, `the server has no ${kind} address that the load balancer can reach`);
  }

  /** The servers that a target stands for. A selector passes over those that the load balancer cannot reach. */
  resolve(balancer: LoadBalancer, target: Target): { server: Server; ip: string }[] {
    if (target.type === 'ip') return [];
    const matches = target.type === 'label_selector' && parseSelector(target.selector);
    return this.#cloud.servers.all().flatMap((server) => {
      const isMeant = target.type === 'server' ? server.id === target.server : matches && matches(server.labels);
      const ip = isMeant ? addressOf(balancer, target, server) : undefined;
      return ip === undefined ? [] : [{ server, ip }];
    });
  }

  serversOf(balancer: LoadBalancer): Server[] {
    return [
      ...new Set(balancer.targets.flatMap((target) => this.resolve(balancer, target).map(({ server }) => server))),
    ];
  }

  isHealthy({ failingChecks, isListening }: LoadBalancer, server: Server): boolean {
    return server.status === 'running' && !failingChecks.has(server.id) && (isListening?.(server) ?? true);
  }

  targeting(server: Server): LoadBalancer[] {
    return this.all().filter((balancer) => this.serversOf(balancer).includes(server));
  }
}

function idOf(target: Target): string {
  if (target.type === 'ip') return `ip ${target.ip}`;
  return target.type === 'server' ? `server ${target.server}` : `selector ${target.selector}`;
}

function addressOf(balancer: LoadBalancer, target: CloudTarget, server: Server): string | undefined {
  if (target.usePrivateIp) return server.privateNet.find(({ network }) => network === balancer.privateNet?.network)?.ip;
  return (target.type === 'server' ? target.ip : undefined) ?? server.publicIpv4 ?? undefined;
}
