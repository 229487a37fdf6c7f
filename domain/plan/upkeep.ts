// The steps that change no pool's size: settings mended in place, and leftovers.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import { byName } from '../../contract/collections.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { hasOutOfServiceTaint } from '../disruption/cordon.ts';
import { DEREGISTERED } from '../disruption/load-balancers.ts';
import { templateMismatches } from '../host/drift.ts';
import { cordonOf, isJoining, isUnusable } from '../host/hosts.ts';
import { inPlaceDrift } from '../host/in-place.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import { vanishedHosts } from './leftovers.ts';
import { hasIgnoredReboot } from './operations.ts';
import { removal } from './surplus.ts';
import { hostsOf, type PlanInput } from './types.ts';

/** Why a server that never became a member is removed. `wanted` are those that a step, blocked or not, would adopt. */
function whyUnneeded(
  { name, server, node }: PresentHost,
  inventory: PoolInventory,
  wanted: ReadonlySet<string>,
  { observation, spec, now }: PlanInput,
): string | undefined {
  if (isUnusable(server)) return 'it was given up for another server';
  if (!isJoining(server)) return undefined;
  // The autoscaler raises the count only for a host that is ready, and adopts this one while there is room for it.
  const mayGrow = inventory.desired < (inventory.pool.autoscale?.max ?? 0);
  if (LABEL.scaleUp in server.labels && !wanted.has(name) && !mayGrow)
    return 'it never became a member, and the count no longer asks for it';
  // While nothing can be created, there is no telling whether a kept server would have been adopted.
  if (observation.createsBlocked.has(inventory.name)) return undefined;
  if (now - server.created >= spec.timeouts.keep) return 'it never became a member, and timeouts.keep has passed';
  const [mismatch] = wanted.has(name) ? [] : templateMismatches(server, node, inventory.template);
  return mismatch && `it never became a member, and no longer fits the spec: ${mismatch}`;
}

/** `resizing` are the steps that add, remove and replace members. */
export function upkeepSteps(
  inventory: PoolInventory,
  resizing: readonly PlannedStep[],
  input: PlanInput,
): PlannedStep[] {
  const taken = new Set(resizing.filter((step) => !step.held).flatMap(hostsOf));
  const held = inventory.locks.filter((lock) => lock.lockedBy).map((lock) => lock.host);
  // Their cordon, journal and join token belong to the step that finishes them.
  const operating = inventory.presentHosts
    .filter((host) => host.lock?.journal.operation && !hasIgnoredReboot(host))
    .map(({ name }) => name);
  const isFree = (host: string): boolean => !taken.has(host) && !held.includes(host) && !operating.includes(host);
  const step = (action: 'forget' | 'update' | 'tidy', host: string, reason: string): PlannedStep => ({
    id: `${action}:${host}`,
    action,
    pool: inventory.name,
    host,
    urgency: 'upkeep',
    reason,
  });
  const presentHosts = inventory.presentHosts.filter((host) => isFree(host.name));
  const wanted = new Set(resizing.flatMap(hostsOf));
  const expired = presentHosts.flatMap((host) => {
    const reason = whyUnneeded(host, inventory, wanted, input);
    return reason === undefined ? [] : [{ ...host, reason }];
  });
  const vanished = vanishedHosts(inventory, input).filter(isFree);
  const halfDeleted = presentHosts.filter((host) => host.lock?.journal.stage === 'deleting');
  const dealtWith = [...vanished, ...[...expired, ...halfDeleted].map((host) => host.name)];
  const unfinished = new Set([
    ...inventory.locks.map((lock) => lock.host),
    ...presentHosts.filter(hasStaleCordon).map((host) => host.name),
  ]);
  const settings = {
    cluster: input.spec.name,
    poolName: inventory.name,
    pool: inventory.pool,
    firewalls: input.observation.firewalls,
  };
  return [
    ...vanished.map((host) => step('forget', host, 'its server no longer exists')),
    ...expired.map((host) => removal(inventory, host, 'upkeep', host.reason)),
    ...[...unfinished]
      .filter((host) => isFree(host) && !dealtWith.includes(host))
      .map((host) => step('tidy', host, 'a run that has closed left work on it')),
    ...presentHosts.flatMap(({ name, server, node }) => {
      const formerPool = input.observation.formerPools?.get(name);
      if (formerPool) return [step('update', name, `it moves from pool ${formerPool} to ${inventory.name}`)];
      const differences = node && !isJoining(server) ? inPlaceDrift(server, node, settings) : [];
      return differences.length > 0
        ? [step('update', name, `its ${differences.join(' and ')} differ from the spec`)]
        : [];
    }),
    ...(isControlPlanePool(inventory.pool) ? (input.observation.misconfigured ?? []) : []).map(
      ({ subject, reason }): PlannedStep => ({
        id: `configure:${subject}`,
        action: 'configure',
        pool: inventory.name,
        urgency: 'upkeep',
        subject,
        reason,
      }),
    ),
    ...sweeps(inventory, (host) => isFree(host) && !dealtWith.includes(host), input),
  ];
}

/** A complete fence is not stale while the server is off: its taint lets the host's volumes attach elsewhere. */
export function hasStaleCordon({ node, server }: PresentHost): boolean {
  const cordon = node && cordonOf(node);
  // With the cordon lifted, the server may still have to be put back into its load balancers.
  if (node && !cordon) return DEREGISTERED in node.annotations;
  return node !== undefined && !(cordon?.fenced && server.status === 'off' && hasOutOfServiceTaint(node));
}

function sweeps(
  inventory: PoolInventory,
  isFree: (host: string) => boolean,
  { observation, now }: PlanInput,
): PlannedStep[] {
  const sweep = { action: 'sweep', pool: inventory.name, urgency: 'upkeep' } as const;
  const mayJoin = (host: string): boolean =>
    inventory.presentHosts.some(({ name, server }) => name === host && isJoining(server));
  const tokens = observation.tokens
    .filter(({ pool, host, expires }) => pool === inventory.name && isFree(host) && (expires <= now || !mayJoin(host)))
    .map(({ host }) => host)
    .sort();
  const isUnwanted = !inventory.pool.spread || (inventory.desired === 0 && inventory.locks.length === 0);
  const groups = observation.groups
    .filter((group) => group.labels[LABEL.pool] === inventory.name && group.servers.length === 0 && isUnwanted)
    .sort(byName);
  return [
    ...tokens.map((host): PlannedStep => {
      const reason = `nothing needs the join token of ${host}`;
      return { ...sweep, id: `sweep:token:${host}`, target: { kind: 'join-token', host }, reason };
    }),
    ...groups.map(({ id, name }): PlannedStep => {
      const reason = `nothing needs the empty placement group ${name}`;
      return { ...sweep, id: `sweep:group:${name}`, target: { kind: 'placement-group', id }, reason };
    }),
  ];
}
