// The steps that renew the hosts which stay in a pool, in the order in which they are taken.
import prettyMs from 'pretty-ms';
import type { PlannedStep, Urgency } from '../../contract/activities/converge.ts';
import { byName } from '../../contract/collections.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { type InPlaceOperation, keepsDisk } from '../../contract/values.ts';
import { isAhead, isCordonedByOthers, isJoining } from '../host/hosts.ts';
import { preferredLocations } from '../pool/placement.ts';
import { takeBackStep, whyTakenBack } from './ahead.ts';
import { isDueForRepair, journalledNames, type PoolInventory, type PresentHost } from './inventory.ts';
import { strongestNeed } from './needs.ts';
import { hasIgnoredReboot, isOverdue } from './operations.ts';
import { precedes, removal } from './surplus.ts';
import { canaryOf, failedRepairs } from './templates.ts';
import type { PlanInput } from './types.ts';

function downFor(inventory: PoolInventory): string {
  return `it has been down for over ${prettyMs(inventory.pool.repair?.after ?? 0)}`;
}

/** A reboot or an upgrade proves nothing about the template, so it has a canary of its own. */
function inPlaceStep(
  inventory: PoolInventory,
  host: PresentHost,
  action: InPlaceOperation,
  why: { urgency: Urgency; reason: string },
): PlannedStep {
  const canary = keepsDisk(action) ? `${canaryOf(inventory)}:${action}` : canaryOf(inventory);
  return { id: `${action}:${host.name}`, action, pool: inventory.name, host: host.name, canary, ...why };
}

/** `occupied` has a location for each host of the pool, and gets those of replacements that move. */
export function rolloutSteps(
  inventory: PoolInventory,
  staying: PresentHost[],
  occupied: string[],
  input: PlanInput,
): PlannedStep[] {
  const journalled = journalledNames(inventory.locks, inventory.presentHosts);
  const canary = canaryOf(inventory);

  function replaceStep(
    host: PresentHost,
    paired: PresentHost | undefined,
    why: { urgency: Urgency; reason: string; repairs?: number },
  ): PlannedStep {
    const locations = preferredLocations(inventory.pool, occupied, host.server.location);
    if (locations[0] !== host.server.location) occupied.push(...locations.slice(0, 1));
    const replacement = paired?.name ?? journalled.find(({ journal }) => journal.replaces === host.server.id)?.host;
    return {
      id: `replace:${host.name}`,
      action: 'replace',
      pool: inventory.name,
      host: host.name,
      locations,
      replacement,
      canary,
      ...why,
    };
  }

  function stepsFor(host: PresentHost): PlannedStep[] {
    const paired = inventory.replacements.get(host.name);
    const operation = host.lock?.journal.operation;
    if (paired && !isJoining(paired.server) && isDueForRepair(paired, inventory.pool, input.now))
      return [removal(inventory, paired, 'lost', `it was to replace ${host.name}, but ${downFor(inventory)}`)];
    const isDue = isDueForRepair(host, inventory.pool, input.now) && (!operation || isOverdue(operation, input));
    // etcd takes no new member while one is dead, so all but the last are removed first.
    if (isDue && staying.some((other) => other !== host && other.member?.fault && isControlPlanePool(inventory.pool)))
      return [removal(inventory, host, 'lost', downFor(inventory))];
    if (isDue)
      return [
        replaceStep(host, paired, { urgency: 'lost', reason: downFor(inventory), repairs: failedRepairs(host) + 1 }),
      ];
    if (hasIgnoredReboot(host)) return [];
    // An operator may have begun to roll a host that did not come back.
    if (operation && (!paired || isAhead(paired.server)))
      return [
        inPlaceStep(inventory, host, operation.is, { urgency: 'upkeep', reason: `its ${operation.is} is unfinished` }),
      ];

    const need = strongestNeed(inventory, host, input);
    const unwanted = whyTakenBack(inventory, host, need, input);
    const takeBack = paired && unwanted ? [takeBackStep(inventory, paired, host, unwanted)] : [];
    if (!need) return takeBack;
    const why = { urgency: 'voluntary', reason: need.reason } as const;
    const step =
      need.by === 'replace'
        ? replaceStep(host, unwanted ? undefined : paired, why)
        : inPlaceStep(inventory, host, need.by, why);
    return [...takeBack, step];
  }

  const rank = (host: PresentHost): number[] => [
    Number(!inventory.replacements.has(host.name)),
    Number(host.healthy),
    Number(!isCordonedByOthers(host.node)),
    host.server.created,
  ];
  const ordered = staying.toSorted(
    (a, b) => Number(precedes(rank(b), rank(a))) - Number(precedes(rank(a), rank(b))) || byName(a, b),
  );
  return ordered.flatMap(stepsFor);
}
