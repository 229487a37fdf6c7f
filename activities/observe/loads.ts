// What runs on each host, and what of that would stop its drain.
import { grouped, own } from '../../contract/collections.ts';
import { type Host, isAlive } from '../../domain/host/hosts.ts';
import { type Load, loadOf } from '../../domain/plan/load.ts';
import type { Facts } from '../../domain/plan/types.ts';
import { CLAIMS } from '../../kubernetes/kinds.ts';
import { controllerObstacles } from '../retire/refusals.ts';
import type { Context } from '../runtime/context.ts';
import { readRecoveredState } from './scheduling-state.ts';

/** It takes a list of every pod, so it is read only when a host is to be disrupted. */
export async function observeLoads(context: Context, { spec, observation, now }: Facts): Promise<Map<string, Load>> {
  const cluster = await readRecoveredState(context, spec);
  const claims = cluster.volumes.length > 0 ? await context.kube.list(CLAIMS) : [];

  const podsOn = grouped(cluster.pods, ({ node }) => node);

  async function observeLoad(host: Host): Promise<Load> {
    const [node, pool] = [host.node, own(spec.pools, host.pool)];
    if (!node) return { pods: 0, blockers: [] };
    const pods = podsOn.get(node.name) ?? [];
    // A host that is down is fenced before it is drained, and its repair must not wait for these.
    const refusals = pool && isAlive(node) ? (await controllerObstacles(context, node, pods, pool.drain)).refusals : [];
    const load = loadOf({ node, pool, pods }, { cluster, claims, now });
    return { ...load, blockers: [...load.blockers, ...refusals] };
  }

  return new Map(
    await Promise.all(observation.hosts.map(async (host) => [host.name, await observeLoad(host)] as const)),
  );
}
