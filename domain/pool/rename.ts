// `renamedFrom`: the record changes at once, and a converge then relabels each host.
import { own } from '../../contract/collections.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import type { Labels } from '../../contract/values.ts';

type Pools = ClusterRecord['spec']['pools'];
type Renamed = ClusterRecord['renamed'];

/** Each as the former name, and the new one. */
export function renamesIn(pools: Pools): [from: string, to: string][] {
  return Object.entries(pools).flatMap(([name, { renamedFrom }]) =>
    typeof renamedFrom === 'string' ? [[renamedFrom, name]] : [],
  );
}

/** A former name is remembered until a pool has it again, so that `renamedFrom` may leave the spec at any time. */
export function renamedAfter(before: Renamed, pools: Pools): Renamed {
  const now = Object.fromEntries(renamesIn(pools));
  const earlier = Object.entries(before ?? {}).map(([from, to]) => [from, own(now, to) ?? to] as const);
  const all = [...earlier, ...Object.entries(now)].filter(([from]) => !own(pools, from));
  return all.length > 0 ? Object.fromEntries(all) : undefined;
}

/** The pool that something with this label belongs to. */
export function currentPoolName({ renamed = {} }: Pick<ClusterRecord, 'renamed'>, label: string): string {
  return own(renamed, label) ?? label;
}

/** As it will be once it is relabelled. */
export function withCurrentPool<T extends { labels: Labels }>(record: Pick<ClusterRecord, 'renamed'>, object: T): T {
  const label = object.labels[LABEL.pool];
  const pool = label && currentPoolName(record, label);
  return pool && pool !== label ? { ...object, labels: { ...object.labels, [LABEL.pool]: pool } } : object;
}

/** The record as if its pools had always had the names that `pools` gives them. A pool that has the new name already wins. */
export function withNewNames(record: ClusterRecord, pools: Pools): ClusterRecord {
  const renames = Object.fromEntries(renamesIn(pools));
  const moved = <T>(byPool: Record<string, T>): Record<string, T> => {
    const entries = Object.entries(byPool).flatMap(([name, value]) => {
      const to = own(renames, name);
      return to !== undefined && own(byPool, to) ? [] : [[to ?? name, value] as const];
    });
    return Object.fromEntries(entries);
  };
  const spec = { ...record.spec, pools: moved(record.spec.pools) };
  return { ...record, spec, retired: moved(record.retired), pools: moved(record.pools) };
}
