// The hosts of a cluster, as rows of a table and as gauges.
import ipaddr from 'ipaddr.js';
import { own } from '../../contract/collections.ts';
import type { HostReport, OtherNode } from '../../contract/results.ts';
import type { PoolGauges } from '../../contract/status.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { doNotDisruptReasons } from '../disruption/do-not-disrupt.ts';
import { installedAt, isAlive, isControlPlane, isJoining } from '../host/hosts.ts';
import type { Node } from '../objects/kubernetes.ts';
import { imageIdOf } from '../pool/images.ts';
import { costOf, type PriceList } from '../pool/offers.ts';
import { inventoriesOf } from './planner.ts';
import type { Plan, PlanInput } from './types.ts';

export function hostReports(input: PlanInput, list: PriceList): HostReport[] {
  const inventories = inventoriesOf(input);
  const replaced = new Map(
    inventories.flatMap(({ replacements }) => [...replacements].map(([old, { name }]) => [name, old])),
  );
  const rows = inventories.flatMap((inventory) =>
    inventory.presentHosts.map(({ name, server, node, healthy, drift, load }): HostReport => ({
      name,
      pool: inventory.name,
      state: isJoining(server) ? 'joining' : healthy ? 'ready' : 'not-ready',
      serverId: server.id,
      type: server.type,
      location: server.location,
      image: imageIdOf(server) ?? server.image?.id,
      created: server.created,
      rebuilt: LABEL.rebuilt in server.labels ? installedAt(server) : undefined,
      cordoned: node?.unschedulable ?? false,
      drift: drift.map(({ field }) => field),
      monthly: list.prices && costOf(server, list),
      version: node?.kubeletVersion,
      addresses: [...server.privateNets.map(({ ip }) => ip), server.publicIpv4, server.publicIpv6].filter(
        (each) => each !== undefined,
      ),
      holds: load.holds ?? doNotDisruptReasons(node, [], input.now),
      replaces: replaced.get(name),
    })),
  );
  const presentHosts = new Set(rows.map((row) => row.name));
  const others = input.observation.hosts
    .filter((host) => !presentHosts.has(host.name))
    .map(({ name, pool, server, node }): HostReport => {
      const state = server.is === 'absent' ? 'gone' : 'unknown';
      return { name, pool, state, cordoned: node?.unschedulable ?? false, drift: [] };
    });
  return [...rows, ...others];
}

export function otherNodeReports(nodes: readonly Node[]): OtherNode[] {
  return nodes.map((node) => ({
    name: node.name,
    role: isControlPlane(node) ? 'control-plane' : 'worker',
    state: isAlive(node) ? 'ready' : 'not-ready',
    version: node.kubeletVersion,
    addresses: [...new Set(node.addresses.filter((address) => ipaddr.isValid(address)))],
    created: node.created,
  }));
}

export function gaugesOf(plan: Plan, hosts: readonly HostReport[]): Record<string, PoolGauges> {
  const gauges = Object.entries(plan.pools).map(
    ([pool, counts]) => [pool, { ...counts, drifted: 0, kept: 0 }] as const,
  );
  const pools: Record<string, PoolGauges> = Object.fromEntries(gauges);
  for (const host of hosts) {
    const pool = own(pools, host.pool);
    if (pool && host.drift.length > 0) pool.drifted += 1;
    if (pool && host.state === 'joining') pool.kept += 1;
  }
  return pools;
}
