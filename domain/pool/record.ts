// Reading and changing the record, as values.
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import { effectiveSpec } from '../../contract/spec/effective.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { parseSpec, type Spec, type WrittenPool } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { type ClusterRecord, type PoolState, poolStateSchema, RECORD_FORMAT } from '../../contract/stored/record.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { hasControlPlaneRole } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import { renamedAfter, withCurrentPool, withNewNames } from './rename.ts';

type StoredSpec = ClusterRecord['spec'];

function writtenPools(record: ClusterRecord): StoredSpec['pools'] {
  return { ...record.retired, ...record.spec.pools };
}

/** The stored spec, with its control plane as a pool, and retired pools at a count of zero. */
export function specOf(record: ClusterRecord): Spec {
  const spec = parseSpec(record.spec);
  const retired = parseSpec({ ...record.spec, pools: record.retired }).pools;
  return effectiveSpec({ ...spec, pools: { ...retired, ...spec.pools } });
}

function isControlPlaneOf(spec: StoredSpec, pool: string): boolean {
  return pool === CONTROL_PLANE && spec.controlPlane !== undefined;
}

/** Those of a spec as written, its control plane among them. */
export function poolNamesOf(spec: StoredSpec): string[] {
  return [...(spec.controlPlane === undefined ? [] : [CONTROL_PLANE]), ...Object.keys(spec.pools)];
}

/** The spec as written, with one pool only. */
export function writtenSpecFor(record: ClusterRecord, pool: string): StoredSpec {
  if (isControlPlaneOf(record.spec, pool)) return { ...record.spec, pools: {} };
  return { ...record.spec, pools: { [pool]: own(writtenPools(record), pool) ?? {} } };
}

/** For a pool that an operator names. */
export function poolNamed(record: ClusterRecord, name: string): Pool {
  const pool = own(effectiveSpec(parseSpec(record.spec)).pools, name);
  if (pool) return pool;
  const names = poolNamesOf(record.spec);
  throw new Failure(
    'InvalidInput',
    `The stored spec has no pool ${name}, only: ${names.join(', ')}.${didYouMean(name, names)}`,
  );
}

export function stateOf(record: ClusterRecord | undefined, pool: string): PoolState {
  return (record && own(record.pools, pool)) ?? poolStateSchema.parse({});
}

export function withState(
  record: ClusterRecord,
  pool: string,
  change: (state: PoolState) => Partial<PoolState>,
): ClusterRecord {
  const state = stateOf(record, pool);
  return { ...record, pools: { ...record.pools, [pool]: { ...state, ...change(state) } } };
}

/** The record after a spec is applied. The file's counts win, and hosts that were backed off from get a new try. */
export function withSpec(
  stored: ClusterRecord | undefined,
  applied: { written: StoredSpec; cluster: string; networkId: number },
  servers: readonly Server[],
): ClusterRecord {
  const previous = stored && withNewNames(stored, applied.written.pools);
  const renamed = renamedAfter(stored?.renamed, applied.written.pools);
  const retired: ClusterRecord['retired'] = {};
  for (const server of servers) {
    const pool = withCurrentPool({ renamed }, server).labels[LABEL.pool];
    // A spec that drops `controlPlane` leaves those hosts as they are.
    if (pool === undefined || poolNamesOf(applied.written).includes(pool) || hasControlPlaneRole(server)) continue;
    retired[pool] = {
      ...((previous && own(writtenPools(previous), pool)) ?? poolLike(server)),
      count: 0,
      autoscale: undefined,
    };
  }
  const pools = [...Object.keys(retired), ...poolNamesOf(applied.written)].map(
    (pool) =>
      [pool, { ...stateOf(previous, pool), added: [], removed: [], backoff: {}, autoscaling: undefined }] as [
        string,
        PoolState,
      ],
  );
  const { cluster, networkId, written } = applied;
  const format = RECORD_FORMAT.latest;
  return { ...previous, format, cluster, networkId, spec: written, retired, renamed, pools: Object.fromEntries(pools) };
}

export function withVersion(record: ClusterRecord, version: string): ClusterRecord {
  return { ...record, spec: { ...record.spec, k3s: { ...(record.spec.k3s as object), version } } };
}

function poolLike(server: Server): WrittenPool {
  return { count: 0, serverTypes: [server.type], locations: [server.location] };
}
