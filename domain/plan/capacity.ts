// Which hosts a pool should add and remove, and with rollout.ts renew. blockers.ts decides which of those steps have to wait.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import { counted } from '../../contract/text/words.ts';
import { templateMismatches } from '../host/drift.ts';
import { isJoining } from '../host/hosts.ts';
import { preferredLocations } from '../pool/placement.ts';
import { journalledNames, type PoolInventory, type PresentHost } from './inventory.ts';
import { rolloutSteps } from './rollout.ts';
import { removal, surplus } from './surplus.ts';
import { canaryOf } from './templates.ts';
import type { PlanInput } from './types.ts';

/** The kept servers and journalled names that an `add` can adopt, best first. */
export function adoptableNames(inventory: PoolInventory): string[] {
  const mismatches = (host: PresentHost): number =>
    templateMismatches(host.server, host.node, inventory.template).length;
  // A kept server that no longer fits is removed before its successor is created. Skip it if it cannot be removed.
  const isStuck = (host: PresentHost): boolean =>
    mismatches(host) > 0 && (host.server.protected || own(inventory.state.backoff, host.name) !== undefined);
  const kept = inventory.kept
    .filter((host) => !host.lock?.lockedBy && !isStuck(host))
    .sort((a, b) => mismatches(a) - mismatches(b));
  const journalled = journalledNames(inventory.locks, inventory.presentHosts).filter(
    ({ journal }) => !journal.replaces,
  );
  return [...kept.map((host) => host.name), ...journalled.map((lock) => lock.host)];
}

function additions(inventory: PoolInventory, occupied: string[]): PlannedStep[] {
  const adoptable = adoptableNames(inventory);
  const canary = canaryOf(inventory);
  const shortfall = `the pool has ${inventory.countedHosts.length} of ${counted(inventory.desired, 'host')}`;
  return Array.from({ length: Math.max(0, inventory.desired - inventory.countedHosts.length) }, (_, index) => {
    const host = adoptable[index];
    const locations = preferredLocations(
      inventory.pool,
      occupied,
      inventory.kept.find(({ name }) => name === host)?.server.location,
    );
    occupied.push(...locations.slice(0, 1));
    const step = {
      id: `add:${inventory.name}:${index + 1}`,
      action: 'add',
      pool: inventory.name,
      urgency: 'lost',
      locations,
      canary,
    } as const;
    return host === undefined
      ? { ...step, reason: shortfall }
      : { ...step, host, reason: `${shortfall}, and ${host} was kept` };
  });
}

/** A run that has locked a member and named no replacement for it is a delete-host, which may be parked. */
function isBeingDeleted({ locks, replacements }: PoolInventory, { name, server, lock }: PresentHost): boolean {
  const isReplaced = replacements.has(name) || locks.some(({ journal }) => journal.replaces === server.id);
  return lock?.lockedBy !== undefined && !isReplaced;
}

export function capacitySteps(inventory: PoolInventory, input: PlanInput): PlannedStep[] {
  // Hosts that a delete-host is removing are the surplus. If others were chosen, both would go.
  const deleting = inventory.countedHosts
    .filter((host) => isBeingDeleted(inventory, host))
    .slice(0, Math.max(0, inventory.countedHosts.length - inventory.desired));
  const countedHosts = inventory.countedHosts.filter((host) => !deleting.includes(host));
  const going = [...deleting, ...surplus({ ...inventory, countedHosts }, input)];
  const staying = inventory.countedHosts.filter((host) => !going.includes(host));
  const occupied = staying.map((host) => host.server.location);
  // A replacement that is not ready goes first. It would otherwise keep the pool's gate closed for its old host.
  const withBrokenReplacement = (host: PresentHost): PresentHost[] => {
    const paired = inventory.replacements.get(host.name);
    return paired && !paired.healthy && !isJoining(paired.server) ? [paired, host] : [host];
  };
  const excess = `the pool has ${counted(inventory.countedHosts.length, 'host')} and wants ${inventory.desired}`;
  return [
    ...additions(inventory, occupied),
    ...inventory.deleting.map((host) => removal(inventory, host, 'upkeep', 'its deletion is unfinished')),
    ...going
      .flatMap(withBrokenReplacement)
      .map((host) => ({ ...removal(inventory, host, 'voluntary', excess), forCount: inventory.desired })),
    ...rolloutSteps(inventory, staying, occupied, input),
  ];
}
