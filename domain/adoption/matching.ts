// Which pool of a file each group of hosts belongs to, after the operator has renamed and edited the pools.
import { own } from '../../contract/collections.ts';
import { type Pool, writtenTaint } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { digest } from '../../contract/stored/digest.ts';
import type { Network } from '../objects/cloud.ts';
import { equalTo, selects } from '../objects/selectors.ts';
import type { DiscoveredHost } from './candidates.ts';
import { subnetOf } from './pool-draft.ts';
import { taintsOf } from './traits.ts';

interface Pairing {
  group: string;
  pool: string;
  size: number;
  score: number;
}

/** Zero for a pool that is plainly meant for other hosts. */
function resemblance(hosts: readonly DiscoveredHost[], pool: Pool, network: Network): number {
  const all = (holds: (host: DiscoveredHost) => boolean): number => Number(hosts.every(holds));
  const taints = digest(pool.taints.map(writtenTaint).sort());
  const typed = all(({ server }) => pool.serverTypes.includes(server.type));
  const labelled = all(({ node }) => selects(equalTo(pool.labels), node.labels));
  const distinguished = Object.keys(pool.labels).length > 0 ? labelled : 0;
  if (!all((host) => digest(taintsOf(host)) === taints) || typed + distinguished === 0) return 0;
  return (
    4 * (labelled + distinguished + typed) +
    2 * all(({ server }) => pool.subnet === subnetOf(server, network)) +
    2 * all(({ server }) => pool.locations.includes(server.location)) +
    all(({ server }) => selects(equalTo(pool.serverLabels), server.labels)) +
    all(({ agent }) => digest(agent.config) === digest(pool.k3sConfig)) +
    Number(pool.count === hosts.length)
  );
}

/**
 * A name that is still in the file decides. The other groups go to the pool most like them, best match first, and
 * share one only if its count has room for both. A tie decides nothing: the operator has to say.
 */
export function matchPools(
  groups: ReadonlyMap<string, DiscoveredHost[]>,
  spec: Spec,
  network: Network,
): Map<string, string> {
  const matched = new Map([...groups.keys()].filter((name) => own(spec.pools, name)).map((name) => [name, name]));
  const fits = (pool: string, ...sizes: number[]): boolean => {
    const taken = [...matched].filter(([, to]) => to === pool).map(([group]) => groups.get(group)?.length ?? 0);
    const all = [...taken, ...sizes];
    const { count = 0, autoscale } = own(spec.pools, pool) ?? {};
    return all.length === 1 || all.reduce((sum, size) => sum + size) <= (autoscale?.max ?? count);
  };
  const undecided = new Set<string>();
  const isOpen = ({ group, pool, size }: Pairing): boolean =>
    !matched.has(group) && !undecided.has(group) && fits(pool, size);
  const pairings = [...groups]
    .flatMap(([group, hosts]) =>
      Object.entries(spec.pools).map(([pool, settings]) => ({
        group,
        pool,
        size: hosts.length,
        score: resemblance(hosts, settings, network),
      })),
    )
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);

  for (const pairing of pairings) {
    if (!isOpen(pairing)) continue;
    const { group, pool, size, score } = pairing;
    const rivals = pairings
      .filter((other) => other !== pairing && other.score === score && isOpen(other))
      .filter((other) => other.group === group || (other.pool === pool && !fits(pool, size, other.size)));
    if (rivals.length === 0) matched.set(group, pool);
    else for (const tied of [pairing, ...rivals]) undecided.add(tied.group);
  }
  return matched;
}
