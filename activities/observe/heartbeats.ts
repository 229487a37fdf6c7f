// Tells a kubelet that is still running from one that stopped a moment ago, whose Lease is still fresh.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { type Lease, LEASES } from '../../kubernetes/kinds.ts';
import type { Context } from '../runtime/context.ts';

const POLL_MS = 500;

/** The Nodes whose kubelets renew their Leases from now on. It waits for two missed renewals at most: 20 s in k3s. */
export async function stillRenewing({ kube, signal }: Context, nodes: readonly Node[]): Promise<Set<string>> {
  const fresh = new Set(nodes.filter((node) => node.heartbeat).map((node) => node.name));
  const read = async (): Promise<Lease[]> =>
    (await kube.list(LEASES, { namespace: 'kube-node-lease' })).filter(({ name }) => fresh.has(name));
  const renewing = new Set<string>();
  const started = Date.now();
  // A kubelet's clock may be ahead of the worker's.
  const staleAt = ({ renewed, durationMs }: Lease): number => Math.min(renewed, started) + durationMs / 2;
  let undecided = fresh.size > 0 ? await read() : [];
  while (undecided.length > 0) {
    await sleep(POLL_MS, undefined, { signal });
    const latest = new Map((await read()).map((lease) => [lease.name, lease.renewed]));
    for (const { name, renewed } of undecided) if ((latest.get(name) ?? renewed) !== renewed) renewing.add(name);
    // A Lease goes with its Node.
    undecided = undecided.filter(
      (lease) => latest.has(lease.name) && !renewing.has(lease.name) && Date.now() < staleAt(lease),
    );
  }
  return renewing;
}

/**
 * After an outage of the API server, every Lease is stale until its kubelet's next renewal, and the Nodes still read
 * Ready. Gives such a Node as it is after that long.
 */
export async function afterNextRenewal({ kube, signal }: Context, node: Node): Promise<Node> {
  if (node.heartbeat || !node.ready.status) return node;
  const lease = await kube.get(LEASES, { namespace: 'kube-node-lease', name: node.name });
  // A kubelet renews four times in each duration.
  const until = Date.now() + (lease?.durationMs ?? 0) / 4 + POLL_MS;
  for (;;) {
    const latest = (await kube.node(node.name)) ?? node;
    if (latest.heartbeat || !latest.ready.status || Date.now() >= until) return latest;
    await sleep(POLL_MS, undefined, { signal });
  }
}
