// Why a given spec is not stored. Judged against the very record that the write replaces.
import type { FailureType, Problem } from '../../contract/failures.ts';
import type { Overwrite } from '../../contract/results.ts';
import { type Counts, tooLargeChange } from '../../contract/spec/limits.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { currentCounts } from '../pool/count.ts';
import type { PriceList } from '../pool/offers.ts';
import { inventoryOf } from './inventory.ts';
import { factsUnder, whySpecIsOverLimit } from './limits.ts';
import { inventoriesOf } from './planner.ts';
import type { Facts, PlanInput } from './types.ts';

/** With no record, the hosts that were adopted stand for the counts. Undefined for a cluster that has neither. */
function countsBefore(stored: ClusterRecord | undefined, given: Facts): Counts | undefined {
  if (stored) return currentCounts(stored);
  const inventories = Object.entries(given.spec.pools).map(([name, pool]) => inventoryOf(name, pool, given));
  const hasHosts = inventories.some(({ countedHosts }) => countedHosts.length > 0);
  return hasHosts ? new Map(inventories.map(({ name, countedHosts }) => [name, countedHosts.length])) : undefined;
}

export function limitsExceeded(stored: ClusterRecord | undefined, given: PlanInput, list: PriceList): Problem[] {
  const before = stored && factsUnder(stored, given);
  const counts = given.run.brakes === 'on' ? countsBefore(stored, given) : undefined;
  const after = new Map(inventoriesOf(given).map(({ name, desired }) => [name, desired]));
  return [
    whySpecIsOverLimit(before, given, list),
    counts && tooLargeChange({ counts, limits: before?.spec.limits }, { counts: after, limits: given.spec.limits }),
  ].filter((problem) => problem !== undefined);
}

/** Every limit that is passed is named, so that mending one does not just bring up the next. */
export function overLimit(exceeded: readonly Problem[]): Problem | undefined {
  const [first] = exceeded;
  if (!first) return undefined;
  const message = [...exceeded.map((each) => each.message), 'The spec was not stored.'].join(' ');
  return { type: first.type, message, advice: exceeded.flatMap(({ advice }) => advice ?? []).join(' ') };
}

/** `allowed` is any, none, or those that the operator was shown. */
export function unconfirmedOverwrite(
  overwrites: readonly Overwrite[],
  allowed: boolean | readonly Overwrite[],
): Problem | undefined {
  const isAllowed = ({ pool, current, file }: Overwrite): boolean =>
    typeof allowed === 'boolean'
      ? allowed
      : allowed.some((each) => each.pool === pool && each.current === current && each.file === file);
  const counts = overwrites.filter((each) => !isAllowed(each)).map((each) => `count: ${each.current} for ${each.pool}`);
  if (counts.length === 0) return undefined;
  return {
    type: 'ApprovalRequired',
    message: 'The file would undo add-node, delete-host or scale, so nothing was changed.',
    advice: `Write ${counts.join(' and ')}, or add --overwrite.`,
  };
}

/** With one of these, the plan does not show what the spec would do. Any other problem may be what the spec mends. */
const INCOMPLETE: FailureType[] = ['ImageResolutionFailed', 'ObservationFailed', 'AccessDenied'];

export function incompletePlan(problems: readonly Problem[]): Problem | undefined {
  const found = problems.find(({ type }) => INCOMPLETE.includes(type));
  return found && { ...found, message: `${found.message} The plan is incomplete, so nothing was changed.` };
}
