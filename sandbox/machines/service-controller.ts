// Plays the part of Hetzner's cloud controller manager that serves Services of type LoadBalancer.
import { isDeepStrictEqual } from 'node:util';
import type { LoadBalancer } from '../hetzner/index.ts';
import { Informer } from '../kube/informer.ts';
import { keyOf, type KubeObject, type Node } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { World } from './world.ts';

const SERVICE_UID = 'hcloud-ccm/service-uid';
const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';
const DEFAULT_SYNC_SECONDS = 0.1;

interface Service extends KubeObject {
  spec: { type?: string; loadBalancerClass?: string; ports?: { port: number; nodePort?: number }[] };
}

/** What the controller remembers of a Service. It acts when the set of Nodes changes, and never on drift at Hetzner. */
interface Served {
  balancer: LoadBalancer;
  synced?: number[];
  dueAt?: number;
}

export interface ServiceController {
  resync(): void;
}

/** `uids` gets the UID of each Service that it gives a load balancer. */
export async function runServiceController(world: World, uids: Set<string>): Promise<ServiceController> {
  const services = new Informer<Service>(world.api, '/api/v1/services');
  const served = new Map<string, Served>();

  const queue = new WorkQueue<string>(world.signal, async (key): Promise<number | void> => {
    if (world.addOns.cloudController() === undefined) return;
    const service = services.get(key);
    const before = served.get(key);
    if (service?.spec.type !== 'LoadBalancer' || service.spec.loadBalancerClass !== undefined) {
      if (before && !before.balancer.protection.delete) world.cloud.loadBalancers.remove(before.balancer);
      return void served.delete(key);
    }
    const state = before ?? { balancer: ensureLoadBalancer(world, service) };
    served.set(key, state);
    uids.add(service.metadata.uid ?? '');
    const wanted = world.nodes.all().flatMap(targetOf).sort();
    if (isDeepStrictEqual(wanted, state.synced)) return void (state.dueAt = undefined);

    const { namespace, name, annotations = {} } = service.metadata;
    state.dueAt ??= Date.now() + 1000 * Number(annotations['sandbox.fleetwright/sync-seconds'] ?? DEFAULT_SYNC_SECONDS);
    if (state.synced && Date.now() < state.dueAt) return state.dueAt - Date.now();
    syncTargets(world, state.balancer, wanted, annotations['load-balancer.hetzner.cloud/use-private-ip'] === 'true');
    if (!state.synced) {
      const status = { loadBalancer: { ingress: [{ ip: state.balancer.publicIpv4 }] } };
      await world.api.patch(`/api/v1/namespaces/${namespace}/services/${name}/status`, { status });
    }
    Object.assign(state, { synced: wanted, dueAt: undefined });
  });

  services.onChange((service) => queue.add(keyOf(service)));
  world.nodes.onChange(() => served.forEach((_, key) => queue.add(key)));
  await services.start(world.signal);
  return { resync: () => [...served.keys(), ...services.all().map(keyOf)].forEach((key) => queue.add(key)) };
}

/** Neither a cordon nor NotReady takes a Node out. */
function targetOf({ metadata, spec }: Node): number[] {
  const isExcluded = !/^(0|f|F|false|False|FALSE)$/.test(metadata.labels?.[EXCLUDED] ?? 'false');
  const id = /^hcloud:\/\/(\d+)$/.exec(spec?.providerID ?? '')?.[1];
  return id === undefined || isExcluded || metadata.deletionTimestamp ? [] : [Number(id)];
}

/** Takes over one of the wanted name, which is how kube-hetzner hands the controller the one that Terraform made. */
function ensureLoadBalancer({ cloud, addOns }: World, { metadata, spec }: Service): LoadBalancer {
  const { uid = '', annotations = {} } = metadata;
  const name = annotations['load-balancer.hetzner.cloud/name'] ?? `a${uid.replaceAll('-', '')}`.slice(0, 32);
  const balancer =
    cloud.loadBalancers.find(name) ??
    cloud.loadBalancers.create({
      name,
      location: annotations['load-balancer.hetzner.cloud/location'],
      network: addOns.cloudController()?.network,
    });
  balancer.labels[SERVICE_UID] = uid;
  balancer.services = (spec.ports ?? []).map(({ port, nodePort = port }) => ({
    listenPort: port,
    destinationPort: nodePort,
  }));
  return balancer;
}

/** Label selector targets are left as they are. */
function syncTargets({ cloud }: World, balancer: LoadBalancer, servers: number[], usePrivateIp: boolean): void {
  balancer.targets = balancer.targets.filter(
    (target) => target.type === 'label_selector' || (target.type === 'server' && servers.includes(target.server)),
  );
  for (const server of servers.filter((id) => cloud.servers.has(id))) {
    const target = { type: 'server', server, usePrivateIp } as const;
    const hasRoom = balancer.targets.length < balancer.type.maxTargets;
    if (hasRoom && !cloud.loadBalancers.hasTarget(balancer, target)) cloud.loadBalancers.addTarget(balancer, target);
  }
}
