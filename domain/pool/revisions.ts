// The history of the spec and its image pins, and the way back to an earlier revision.
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import type { RevisionReport, SpecChange } from '../../contract/results.ts';
import { specChanges } from '../../contract/spec/changes.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import type { Revision } from '../../contract/stored/revisions.ts';
import { ARCHITECTURES } from '../../contract/values.ts';
import { pinnedIds } from './images.ts';
import { poolNamesOf, specOf, stateOf, withState } from './record.ts';
import { renamesIn } from './rename.ts';

const MOST_REVISIONS = 30;
/** The record's ConfigMap may have 1 MiB in all. */
const MOST_BYTES = 400 * 1024;
const MOST_REPORTED_CHANGES = 25;

type Content = Pick<Revision, 'spec' | 'pins'>;

function contentOf(record: ClusterRecord): Content {
  const pins = poolNamesOf(record.spec).map((pool) => [pool, pinnedIds(stateOf(record, pool).pins)] as const);
  return { spec: record.spec, pins: Object.fromEntries(pins) };
}

/** A pin that only one side has comes with a change of the spec, which says more. */
function pinChanges(before: Content, after: Content): SpecChange[] {
  return Object.entries(after.pins).flatMap(([pool, pins]) =>
    ARCHITECTURES.flatMap((architecture) => {
      const [from, to] = [own(before.pins, pool)?.[architecture], pins[architecture]];
      const hasMoved = from !== undefined && to !== undefined && from !== to;
      return hasMoved ? [{ field: `pins.${pool}.${architecture}`, from: String(from), to: String(to) }] : [];
    }),
  );
}

function changesBetween(before: Content, after: Content): SpecChange[] {
  return [...specChanges(before.spec, after.spec), ...pinChanges(before, after)];
}

function appended(revisions: readonly Revision[], revision: Omit<Revision, 'revision'>): Revision[] {
  return [...revisions, { ...revision, revision: (revisions.at(-1)?.revision ?? 0) + 1 }];
}

/** 0.1.0 stores a spec without a revision. Such a spec gets one, by nobody and at no time. */
export function revisionsUpTo(record: ClusterRecord | undefined, stored: readonly Revision[]): Revision[] {
  const latest = stored.at(-1);
  if (!record || (latest && specChanges(latest.spec, record.spec).length === 0)) return [...stored];
  return appended(stored, contentOf(record));
}

/** Undefined if the record has nothing new. The oldest revisions make room, but never the one that an undo needs. */
export function withRevision(
  revisions: readonly Revision[],
  record: ClusterRecord,
  origin: Pick<Revision, 'at' | 'by' | 'message' | 'run'>,
): Revision[] | undefined {
  const [latest, content] = [revisions.at(-1), contentOf(record)];
  if (latest && changesBetween(latest, content).length === 0) return undefined;
  const kept = appended(revisions, { ...origin, ...content }).slice(-MOST_REVISIONS);
  while (kept.length > 2 && Buffer.byteLength(JSON.stringify(kept)) > MOST_BYTES) kept.shift();
  return kept;
}

export function revisionReports(revisions: readonly Revision[]): RevisionReport[] {
  return revisions.map((each, index) => {
    const { revision, at, by, message } = each;
    const before = revisions[index - 1];
    const all = before ? changesBetween(before, each) : [];
    const changes = all.slice(0, MOST_REPORTED_CHANGES);
    return { revision, at, by, message, changes, omitted: all.length - changes.length };
  });
}

/** By default the one before the latest, leaving out one that an earlier attempt of `run` has stored. */
export function revisionToUndoTo(revisions: readonly Revision[], wanted: number | undefined, run: string): Revision {
  const found =
    wanted === undefined
      ? revisions.filter((each) => each.run !== run).at(-2)
      : revisions.find(({ revision }) => revision === wanted);
  if (found) return found;
  const [first, last] = [revisions[0]?.revision, revisions.at(-1)?.revision];
  const kept = first === last ? `Only revision ${last} is kept.` : `Revisions ${first} to ${last} are kept.`;
  const missing = wanted === undefined ? 'There is no earlier revision.' : `There is no revision ${wanted}.`;
  throw new Failure('InvalidInput', `${missing} ${kept}`, '`fleetwright rollout history` lists them.');
}

/** The revision's spec, in which a pool that has been renamed since takes its hosts back. */
export function specToUndoTo(
  target: Revision,
  revisions: readonly Revision[],
  current: ClusterRecord,
): Revision['spec'] {
  const renames = revisions
    .filter(({ revision }) => revision > target.revision)
    .flatMap(({ spec }) => renamesIn(spec.pools));
  const pools = Object.entries(target.spec.pools).map(([name, pool]) => {
    const today = renames.reduce((each, [from, to]) => (each === from ? to : each), name);
    const isRenamed = today !== name && own(current.spec.pools, today) && !own(target.spec.pools, today);
    return [name, isRenamed ? { ...pool, renamedFrom: today } : pool] as const;
  });
  return { ...target.spec, pools: Object.fromEntries(pools) };
}

/**
 * `record` has the revision's spec, and gets its pins. A count that the undo does not change keeps what `add-node`,
 * `delete-host` and `scale` made of it in `before`.
 */
export function withRevisionState(record: ClusterRecord, before: ClusterRecord, { pins }: Revision): ClusterRecord {
  const counts = specOf(before).pools;
  return Object.entries(specOf(record).pools).reduce((each, [pool, { count, autoscale }]) => {
    const [was, { added, removed }] = [own(counts, pool), stateOf(before, pool)];
    const restored = ARCHITECTURES.flatMap((architecture) => {
      const id = own(pins, pool)?.[architecture];
      return id === undefined ? [] : [[architecture, { id, approved: true }] as const];
    });
    return withState(each, pool, (state) => ({
      pins: { ...state.pins, ...Object.fromEntries(restored) },
      ...(poolNamesOf(record.spec).includes(pool) &&
        was?.count === count &&
        !was.autoscale &&
        !autoscale && { added, removed }),
    }));
  }, record);
}

/** `record` has had its pins resolved, which moves one whose image is gone. Another image would not be an undo. */
export function lostImages(target: Revision, record: ClusterRecord): string[] {
  return Object.entries(target.pins).flatMap(([pool, pins]) =>
    ARCHITECTURES.flatMap((architecture) => {
      const id = pins[architecture];
      return id === undefined || stateOf(record, pool).pins[architecture]?.id === id
        ? []
        : [`image ${id} of pool ${pool}`];
    }),
  );
}
