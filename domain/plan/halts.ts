// What stops a pool's rollout until an operator acts.
import type { PlannedStep, RunFacts } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import type { Hold } from '../../contract/results.ts';
import type { PoolState } from '../../contract/stored/record.ts';
import { templateDigest } from '../host/drift.ts';
import { isAhead } from '../host/hosts.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import { APPROVE, earlierFailure } from './templates.ts';

/** A hook or a budget that stops every drain must not double the pool. */
const MOST_UNFINISHED = 3;

/** How many hosts have a replacement and would not go, if that is too many to buy another. */
export function tooManyUnfinished(
  { replacements, state, desired }: PoolInventory,
  { brakes }: RunFacts,
): number | undefined {
  const unfinished = Object.keys(state.backoff).filter((host) => replacements.has(host)).length;
  return brakes === 'on' && unfinished >= Math.max(MOST_UNFINISHED, desired / 3) ? unfinished : undefined;
}

/** The host's replacement, if that was bought ahead and no run has yet tried to drain the host. */
export function aheadOf({ replacements, state }: PoolInventory, host: string): PresentHost | undefined {
  const paired = replacements.get(host);
  return paired && isAhead(paired.server) && !own(state.backoff, host) ? paired : undefined;
}

/** A halt of another template no longer applies. */
export function haltOf({ state, template }: PoolInventory): PoolState['halted'] {
  return state.halted?.template === templateDigest(template) ? state.halted : undefined;
}

/** Whether the replacement that halted the rollout has been repaired since. A condition's time is cut to seconds. */
function hasRecovered(replacement: PresentHost | undefined, haltedAt = Infinity): boolean {
  return replacement?.healthy === true && (replacement.node?.ready.since ?? 0) + 1000 > haltedAt;
}

function describeHalt(halted: NonNullable<PoolState['halted']>): string {
  const ends = [
    halted.operation && halted.operation !== 'upgrade' && `${halted.host} passes the readiness gate`,
    'the spec changes its template',
  ];
  return `The pool's rollout is halted until ${ends.filter(Boolean).join(', ')}, or ${APPROVE} tries again. ${earlierFailure(halted)}`;
}

/** Gives a function for the pool's voluntary steps. */
export function haltBlocker(inventory: PoolInventory, run: RunFacts): (step: PlannedStep) => Hold | undefined {
  const [halted, unfinished] = [haltOf(inventory), tooManyUnfinished(inventory, run)];
  return ({ host = '' }) => {
    const paired = inventory.replacements.get(host);
    // Replacements that were bought ahead for other hosts get ready after the halt as a matter of course.
    const mayBeCause = !paired || !isAhead(paired.server) || halted?.host === host;
    if (halted && !(mayBeCause && hasRecovered(paired, halted.at)))
      return { type: 'ApprovalRequired', message: describeHalt(halted) };
    if (!unfinished || (paired && !aheadOf(inventory, host))) return undefined;
    return {
      type: 'ApprovalRequired',
      message: `${unfinished} hosts of the pool have a replacement and would not go, so no more are bought. ${APPROVE} goes on.`,
    };
  };
}
