// The count of a pool with `autoscale` is the autoscaler's, so applying a spec leaves it as it is.
import { own } from '../../contract/collections.ts';
import { withinBounds } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { AutoscalingState, ClusterRecord } from '../../contract/stored/record.ts';
import { counted } from '../../contract/text/words.ts';
import type { Server } from '../objects/cloud.ts';
import { autoscaledTo, currentCounts, desiredCount, sizeOf } from './count.ts';
import { specOf, stateOf, withState } from './record.ts';
import { withNewNames } from './rename.ts';

/**
 * `record` has a spec newly applied. A pool that had no `autoscale` starts at the spec's count, or without one at the
 * count that it had. With no record to go by, it starts at no fewer than the hosts that it has.
 */
export function withAutoscaledCounts(
  record: ClusterRecord,
  stored: ClusterRecord | undefined,
  servers: readonly Server[],
): ClusterRecord {
  const before = stored && withNewNames(stored, record.spec.pools);
  const poolsBefore = before ? specOf(before).pools : {};
  return Object.entries(specOf(record).pools).reduce((each, [name, { count, autoscale }]) => {
    if (!autoscale) return each;
    const [was, state] = [own(poolsBefore, name), stateOf(before, name)];
    const isRestarted = !was?.autoscale && own(record.spec.pools, name)?.count !== undefined;
    const size = sizeOf(
      servers.filter(({ labels }) => labels[LABEL.pool] === name),
      [],
    );
    const start = !was ? Math.max(count, size) : isRestarted ? count : desiredCount(was, state);
    // Runs that are under way know by these entries whether they have changed the count yet.
    return withState(each, name, (cleared) =>
      autoscaledTo(withinBounds(start, autoscale), was?.autoscale ? state : cleared),
    );
  }, record);
}

export function autoscaledPools({ pools }: Pick<Spec, 'pools'>): string[] {
  return Object.keys(pools).filter((name) => pools[name]?.autoscale);
}

/** What the autoscaler has learnt. The counts stay the record's, which may be newer. */
export function withAutoscalingStates(
  record: ClusterRecord,
  states: ReadonlyMap<string, AutoscalingState | undefined>,
): ClusterRecord {
  return [...states].reduce(
    (each, [pool, learnt]) =>
      withState(each, pool, ({ autoscaling }) => ({
        autoscaling: autoscaling && { ...autoscaling, ...learnt, count: autoscaling.count },
      })),
    record,
  );
}

/**
 * Notes what each new host is for. It also adds up the changes of the count whose runs have ended, of which there would
 * otherwise be one for every host that the pool has ever had.
 */
export function withPurchases(
  record: ClusterRecord,
  bought: readonly { pool: string; host: string; shapes: Record<string, number> }[],
  locks: readonly { host: string }[],
): ClusterRecord {
  const isLocked = (name: string): boolean => locks.some(({ host }) => host === name);
  return Object.entries(specOf(record).pools).reduce((each, [name, pool]) => {
    if (!pool.autoscale) return each;
    const noted = Object.fromEntries(
      bought.filter((host) => host.pool === name).map(({ host, shapes }) => [host, shapes]),
    );
    return withState(each, name, (state) => {
      const autoscaling = state.autoscaling && {
        ...state.autoscaling,
        boughtFor: { ...state.autoscaling.boughtFor, ...noted },
      };
      return autoscaledTo(desiredCount(pool, state), {
        autoscaling,
        added: state.added.filter(isLocked),
        removed: state.removed.filter(isLocked),
      });
    });
  }, record);
}

/** About a spec that is being applied. */
export function autoscaleWarnings(record: ClusterRecord, before: ClusterRecord | undefined): string[] {
  return Object.entries(specOf(record).pools).flatMap(([name, { autoscale, volumes }]) => {
    const [written, was] = [own(record.spec.pools, name), own(before?.spec.pools ?? {}, name)];
    const current = currentCounts(record).get(name);
    const isIgnored = was?.autoscale !== undefined && ![undefined, was.count, current].includes(written?.count);
    return [
      isIgnored &&
        `Pool ${name} stays at ${counted(current ?? 0, 'host')}: with autoscale, count is only the size to start at. Change autoscale.min or max, or run \`fleetwright scale ${name} N\`.`,
      volumes.some(({ reclaimPolicy }) => reclaimPolicy === 'Retain') &&
        `Pool ${name} has autoscale and a volume with reclaimPolicy Retain, so each host that it removes leaves a volume that is billed.`,
    ].filter((warning): warning is string => autoscale !== undefined && warning !== false);
  });
}
