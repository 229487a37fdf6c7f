// Reboots, rebuilds and upgrades in a plan: which can begin, and what becomes of one that a run has left unfinished.
import type { HostStep, PlannedStep, StepOf } from '../../contract/activities/converge.ts';
import type { Problem } from '../../contract/failures.ts';
import type { Hold } from '../../contract/results.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { isInPlace } from '../../contract/steps.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import type { Operation } from '../../contract/stored/lock.ts';
import { isoTime } from '../../contract/text/words.ts';
import { type InPlaceOperation, keepsDisk } from '../../contract/values.ts';
import { isObsolete, isRebuilt } from '../host/rebuild.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import type { Removal } from './load.ts';
import { APPROVE } from './templates.ts';
import type { Facts, Observation, PlanInput } from './types.ts';

/** Each takes a run of the scheduling model. The preflight judges the rest, when their turn comes. */
const MOST_JUDGED = 10;

export function isOverdue({ at }: Operation, { spec, now }: Pick<Facts, 'spec' | 'now'>): boolean {
  return now - at >= spec.timeouts.ready;
}

/** The host runs as it did before, so it is simply put back in service. */
export function hasIgnoredReboot({ lock, healthy, node }: PresentHost): boolean {
  const operation = lock?.journal.operation;
  return operation?.is === 'reboot' && operation.isIgnored === true && healthy && node?.bootId === operation.bootId;
}

export function rollCommand(pool: Pool): string {
  return isControlPlanePool(pool) ? 'roll-control-plane' : 'roll-worker';
}

export function forcedRoll(pool: Pool, host: string): string {
  return `\`fleetwright ${rollCommand(pool)} ${host} --force\``;
}

/** A host that has not come back is not waited for again and again: each wait would keep repairs waiting too. */
export function finishingBlocker(inventory: PoolInventory, host: PresentHost, input: PlanInput): Hold | undefined {
  const { server, node, lock, healthy } = host;
  const operation = lock?.journal.operation;
  if (!operation || healthy || input.run.brakes === 'released' || !isOverdue(operation, input)) return undefined;
  if (operation.is === 'rebuild' && (!isRebuilt(server, operation) || isObsolete(server, node, inventory.template)))
    return undefined;
  const cure = keepsDisk(operation.is)
    ? 'stays cordoned. Repair it'
    : `is out of service. Correct the spec, try again with ${APPROVE}`;
  return {
    type: 'NodeNotReady',
    message: `It has not come back from the ${operation.is} that began at ${isoTime(operation.at)}, and ${cure}, or replace it with ${forcedRoll(inventory.pool, host.name)}.`,
  };
}

/** Of what blocks a pool's creates, a lack of stock is nothing to a rebuild, and an upgrade needs no image either. */
export function operationBlocker(
  operation: InPlaceOperation,
  createsBlocked: Problem | undefined,
): Problem | undefined {
  if (operation === 'reboot' || createsBlocked?.type === 'NoCapacity') return undefined;
  return operation === 'upgrade' && createsBlocked?.type === 'ImageResolutionFailed' ? undefined : createsBlocked;
}

function isBeginning(step: PlannedStep): step is StepOf<InPlaceOperation> {
  return isInPlace(step) && step.urgency === 'voluntary' && !step.held;
}

function judge(step: StepOf<InPlaceOperation>, ahead: readonly string[], { loads }: Observation): Removal {
  return loads.get(step.host)?.removal?.(ahead, step.action) ?? { refusal: undefined, warnings: [] };
}

/** By step ID: what the preflight of each would find, if it were the only one. */
export function judgeOperations(steps: readonly PlannedStep[], observation: Observation): Map<string, Removal> {
  return new Map(
    steps
      .filter(isBeginning)
      .slice(0, MOST_JUDGED)
      .map((step) => [step.id, judge(step, [], observation)]),
  );
}

/** No replacement makes room, so hosts share a batch only while the pods of all of them fit on the rest. */
export function fittingTogether(steps: readonly HostStep[], observation: Observation): HostStep[] {
  const out: string[] = [];
  return steps.filter((step) => {
    if (!isBeginning(step)) return true;
    if (out.length > 0 && judge(step, out, observation).refusal) return false;
    out.push(observation.hosts.find(({ name }) => name === step.host)?.node?.name ?? step.host);
    return true;
  });
}

export function missingReporters({ name, pool, countedHosts }: PoolInventory): string[] {
  if (!pool.reboot.whenRequired || countedHosts.length === 0 || countedHosts.some(({ boot }) => boot.hasReporter))
    return [];
  return [
    `Pool ${name} has reboot.whenRequired, and no host runs the reporter. Apply deploy/kubernetes/reboot-reporter.yaml, unless something else sets the annotation ${ANNOTATION.rebootRequired}.`,
  ];
}
