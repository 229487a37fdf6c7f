// What the two APIs show. The demo asks them itself, and takes fleetwright's word for nothing.
import { z } from 'zod';
import type { Resources } from '../../sandbox/kube/resources.ts';
import { isReady } from '../../sandbox/index.ts';
import type { EmptySandbox } from '../../sandbox/sandbox.ts';

const named = z.array(z.object({ id: z.number(), name: z.string(), status: z.string().optional() }));
const KINDS = ['servers', 'networks', 'firewalls', 'load_balancers', 'placement_groups', 'volumes'] as const;

export async function listOf(
  { hetzner, hcloudToken }: EmptySandbox,
  kind: (typeof KINDS)[number],
): Promise<z.output<typeof named>> {
  const response = await fetch(`${hetzner.endpoint}/${kind}`, { headers: { authorization: `Bearer ${hcloudToken}` } });
  return named.parse(z.looseObject({}).parse(await response.json())[kind]);
}

export async function isProjectEmpty(sandbox: EmptySandbox): Promise<boolean> {
  return (await Promise.all(KINDS.map((kind) => listOf(sandbox, kind)))).flat().length === 0;
}

export function kubeOf({ clusters }: EmptySandbox): Resources {
  const [cluster] = clusters.running();
  if (!cluster) throw new Error('No cluster runs.');
  return cluster.kube;
}

function isWorker(name: string): boolean {
  return name.includes('-workers-');
}

export interface Host {
  id: number;
  name: string;
  running: boolean;
  /** Whether it has a Node, and that is Ready. */
  ready: boolean;
  cordoned: boolean;
  /** The UIDs of the ready pods on it. */
  pods: string[];
}

export interface ClusterView {
  /** One for each worker's server. */
  hosts: Host[];
  /** The workers' Nodes, with a server or without. */
  nodes: string[];
  readyPods: number;
}

export async function viewCluster(sandbox: EmptySandbox): Promise<ClusterView> {
  const kube = kubeOf(sandbox);
  const [servers, nodes, pods] = await Promise.all([
    listOf(sandbox, 'servers'),
    kube.list('Node'),
    kube.list('Pod', { namespace: 'default' }),
  ]);
  const serving = pods.filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
  const hosts = servers.map(({ id, name, status }): Host => {
    const node = nodes.find(({ spec }) => spec?.providerID === `hcloud://${id}`);
    const own = serving.filter(({ spec }) => spec?.nodeName === name).map(({ metadata }) => metadata.uid ?? '');
    const cordoned = node?.spec?.unschedulable ?? false;
    return { id, name, running: status === 'running', ready: isReady(node), cordoned, pods: own.sort() };
  });
  return {
    hosts: hosts.filter(({ name }) => isWorker(name)),
    nodes: nodes.map(({ metadata }) => metadata.name).filter(isWorker),
    readyPods: hosts.flatMap((host) => host.pods).length,
  };
}

/** Exactly so many servers and Nodes, each pair in service. */
export function hasReadyHosts({ hosts, nodes }: ClusterView, count: number): boolean {
  const serves = ({ running, ready, cordoned }: Host): boolean => running && ready && !cordoned;
  return hosts.length === count && nodes.length === count && hosts.every(serves);
}

export function isGone({ hosts, nodes }: ClusterView, { id, name }: Host): boolean {
  return !hosts.some((host) => host.id === id) && !nodes.includes(name);
}

/** So that a drain has something to move. */
export function busiest({ hosts }: ClusterView): Host {
  const [host] = hosts.toSorted((a, b) => b.pods.length - a.pods.length);
  if (!host) throw new Error('The cluster has no worker.');
  return host;
}
