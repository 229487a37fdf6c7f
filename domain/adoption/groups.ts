// Sorts workers into pools of like hosts. `init` and `adopt` share this, so that they agree.
import { grouped } from '../../contract/collections.ts';
import { POOL_NAME_LENGTH } from '../../contract/spec/values.ts';
import { digest } from '../../contract/stored/digest.ts';
import { type DiscoveredHost, labelledPool } from './candidates.ts';
import { poolInName } from './tools.ts';
import { taintsOf } from './traits.ts';

export const DEFAULT_POOL = 'workers';

/** The nearest thing to `text` that a spec takes as a name. */
export function asName(text: string, length: number): string | undefined {
  const name = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^-/, '')
    .slice(0, length);
  return name.replace(/-$/, '') || undefined;
}

/** Hosts that differ in any of these could not stand in for each other. */
function templateKey(host: DiscoveredHost): string {
  const stem = poolInName(host.server);
  const { config, labelKeys } = host.agent;
  return digest([stem ?? { type: host.server.type }, taintsOf(host), config, labelKeys.toSorted()]);
}

function freeName(wanted: string, taken: readonly string[]): string {
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? '' : `-${number}`;
    const name = `${asName(wanted, POOL_NAME_LENGTH - suffix.length) ?? DEFAULT_POOL}${suffix}`;
    if (!taken.includes(name)) return name;
  }
}

/** No group that is named after its hosts gets one of the `reserved` names. */
export function groupWorkers(
  workers: readonly DiscoveredHost[],
  reserved: readonly string[] = [],
): Map<string, DiscoveredHost[]> {
  const groups = new Map<string, DiscoveredHost[]>();
  const unlabelled = workers.filter((host) => labelledPool(host) === undefined);
  for (const hosts of grouped(unlabelled, templateKey).values()) {
    groups.set(
      freeName((hosts[0] && poolInName(hosts[0].server)) ?? DEFAULT_POOL, [...reserved, ...groups.keys()]),
      hosts,
    );
  }
  for (const [pool, hosts] of grouped(workers, labelledPool)) {
    if (pool !== undefined) groups.set(pool, [...hosts, ...(groups.get(pool) ?? [])]);
  }
  return groups;
}
