// What must not depend on a control-plane host alone: the way to the API, and the worker itself.

import ipaddr from 'ipaddr.js';
import type { Problem } from '../../contract/failures.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import type { Labels } from '../../contract/values.ts';
import { hasServer, type LoadBalancer, wouldTarget } from '../disruption/load-balancers.ts';
import { isAlive } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { missingNames } from '../pool/feasibility.ts';
import { addressesOf } from './members.ts';
import type { MemberAction } from './quorum.ts';

export const API_PORT = 6443;

export interface Access {
  /** What the worker's kubeconfig and `k3s.server` resolve to. Empty if that is not known. */
  kubeconfig: string[];
  join: string[];
  /** For each worker on the task queue: the Node that it runs on, or else the name of its machine. */
  workers: string[];
  balancers: readonly LoadBalancer[];
}

function apiService({ services }: LoadBalancer): LoadBalancer['services'][number] | undefined {
  return services.find(({ targetPort }) => targetPort === API_PORT);
}

export function servesApi(balancer: LoadBalancer): boolean {
  return apiService(balancer) !== undefined;
}

export function apiBalancer({ controlPlane }: Spec, all: readonly LoadBalancer[]): LoadBalancer | undefined {
  return all.find(({ name }) => name === controlPlane?.loadBalancer);
}

export function balancerFaults(spec: Spec, all: readonly LoadBalancer[]): string[] {
  const name = spec.controlPlane?.loadBalancer;
  const balancer = apiBalancer(spec, all);
  if (name === undefined) return [];
  if (!balancer)
    return missingNames(
      'load balancer',
      [name],
      all.map((each) => each.name),
    );
  return servesApi(balancer) ? [] : [`Load balancer ${name} has no service for port ${API_PORT} of its targets.`];
}

/**
 * For a spec without `k3s.server`. A member's own address will do, as a host needs it only once: an agent then
 * follows the API's endpoints, and a server has etcd's.
 */
export function defaultJoinAddress(
  balancer: LoadBalancer | undefined,
  members: readonly Pick<Server, 'privateNets'>[],
  network: number,
): string | undefined {
  const inNetwork = ({ privateNets }: Pick<Server, 'privateNets'>): string | undefined =>
    privateNets.find((each) => each.network === network)?.ip;
  const [ip, service] = [balancer && inNetwork(balancer), balancer && apiService(balancer)];
  if (ip && service) return `https://${ip}:${service.port}`;
  const member = members.map(inNetwork).find(Boolean);
  return member && `https://${member}:${API_PORT}`;
}

function isAddressOf(server: Server, address: string): boolean {
  if (addressesOf(server).includes(address)) return true;
  const range = server.publicIpv6;
  return (
    range !== undefined &&
    ipaddr.IPv6.isValid(address) &&
    ipaddr.IPv6.parse(address).match(ipaddr.IPv6.parseCIDR(range))
  );
}

/** Why the host cannot go, or cannot be drained, although etcd could do without it. */
export function whyNeeded(
  access: Access,
  { spec, server, node }: { spec: Spec; server: Server; node: Node | undefined },
  action: MemberAction,
): Problem | undefined {
  const { name } = server;
  const namesOnlyIt = (addresses: readonly string[]): boolean =>
    action !== 'restart' && addresses.length > 0 && addresses.every((address) => isAddressOf(server, address));
  const cure = 'a load balancer of the control plane, or another member';
  if (namesOnlyIt(access.join)) {
    return {
      type: 'InvalidSpec',
      message: `k3s.server names only ${name}, so no host could join without it.`,
      advice: `Set k3s.server to ${cure}, or leave it out, and run \`fleetwright apply -f FILE\`.`,
    };
  }
  if (namesOnlyIt(access.kubeconfig)) {
    return {
      type: 'InvalidSpec',
      message: `The worker's kubeconfig names only ${name}, so the run would lose the API half-way.`,
      advice: `Point the kubeconfig at ${cure}, and restart the worker.`,
    };
  }
  const isHere = (place: string): boolean => place === node?.name || place === name.toLowerCase();
  if (isAlive(node) && access.workers.length > 0 && access.workers.every(isHere)) {
    return {
      type: 'DrainBlocked',
      message: `Every fleetwright worker runs on ${name}, so none would be left to finish the run.`,
      advice: 'Start a second worker on another control-plane host, or outside the cluster.',
    };
  }
  const successor = { ...spec.controlPlane?.serverLabels, ...pickOwnLabels(server) };
  const lost = access.balancers.find(
    (each) =>
      servesApi(each) &&
      each !== apiBalancer(spec, access.balancers) &&
      hasServer(each, server.id) &&
      !wouldTarget(each, successor),
  );
  if (!lost || action !== 'replace') return undefined;
  return {
    type: 'InvalidSpec',
    message: `${name} serves the API behind load balancer ${lost.name}, and its replacement would not.`,
    advice: `Set controlPlane.loadBalancer to ${lost.name}, and run \`fleetwright apply -f FILE\`.`,
  };
}

function pickOwnLabels({ labels }: Server): Labels {
  return Object.fromEntries(Object.entries(labels).filter(([key]) => key.startsWith('fleetwright/')));
}
