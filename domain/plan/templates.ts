// Spending is bounded: a template has to show that its hosts can join before many are bought, and one that cannot is bought once.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import type { Hold } from '../../contract/results.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { isHostNameOf } from '../../contract/stored/names.ts';
import { isoTime } from '../../contract/text/words.ts';
import { type Template, templateDigest, templateMismatches } from '../host/drift.ts';
import { isHealthy, isJoining } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import type { Observation } from './types.ts';

/** How many hosts of a template are added at once while it has no ready host. */
export const MOST_UNPROVEN_HOSTS = 3;
/** With a ready host of the template, the fault may be one server's, so it gets this many runs. */
const MOST_JOIN_FAILURES = 3;

/** Cluster API's default: a host that fails sooner than this after a repair counts as a failure of that repair. */
const MIN_HEALTHY_MS = 3_600_000;
const MOST_FAILED_REPAIRS = 3;

export const APPROVE = '`fleetwright converge --approve` (input `approve: true`)';

/** An adopted host proves nothing, as it did not boot from the template's user data. */
export function provesTemplate(server: Server, node: Node | undefined, template: Template): boolean {
  const { labels, name } = server;
  return (
    isHostNameOf(labels[LABEL.cluster] ?? '', labels[LABEL.pool] ?? '', name) &&
    !isJoining(server) &&
    isHealthy({ server: { is: 'present', value: server }, node }) &&
    templateMismatches(server, node, template).length === 0
  );
}

export function isProven({ presentHosts, template }: PoolInventory): boolean {
  return presentHosts.some(({ server, node }) => provesTemplate(server, node, template));
}

/** The joining server or the replacement that the step would carry on with, if it has one. */
export function keptHostOf(inventory: PoolInventory, step: PlannedStep): PresentHost | undefined {
  const name = step.action === 'replace' ? step.replacement : step.action === 'add' ? step.host : undefined;
  return inventory.presentHosts.find((host) => host.name === name);
}

function canBeAdopted(
  host: PresentHost,
  inventory: PoolInventory,
  { tokens, joinsWith }: Observation,
  now: number,
): boolean {
  const canJoin =
    host.node !== undefined ||
    joinsWith === 'agent-token' ||
    tokens.some((token) => token.host === host.name && token.expires > now);
  return canJoin && templateMismatches(host.server, host.node, inventory.template).length === 0;
}

/** An earlier run's message may no longer be true, so it is quoted with its time. */
export function earlierFailure({ at, message }: { at?: number | undefined; message: string }): string {
  const when = at === undefined ? 'An earlier run' : `At ${isoTime(at)} a run`;
  return `${when} failed with: "${message}"`;
}

/** How many repairs in a row have ended with this host down. With drift, its successor would be of another template. */
export function failedRepairs({ server, downSince = Infinity, drift }: PresentHost): number {
  const isRetry = downSince - server.created < MIN_HEALTHY_MS && drift.length === 0;
  return isRetry ? Number(server.labels[LABEL.repairs]) || 0 : 0;
}

/** Blocks the repair of a host whose predecessors joined and failed as it did: the cause is not the server. */
export function repairBlocker(step: PlannedStep): Hold | undefined {
  const failed = step.action === 'replace' && !step.replacement ? (step.repairs ?? 1) - 1 : 0;
  if (failed < MOST_FAILED_REPAIRS) return undefined;
  return {
    type: 'ApprovalRequired',
    message: `Repair has bought ${failed} hosts in a row that each failed within an hour. No more are bought until the spec changes the template, or ${APPROVE} tries again.`,
  };
}

/** Blocks a step that would buy another server of a template whose last ones did not get ready. */
export function purchaseBlocker(
  inventory: PoolInventory,
  step: PlannedStep,
  observation: Observation,
  now: number,
): Hold | undefined {
  const failure = inventory.state.joinFailure;
  if (failure?.template !== templateDigest(inventory.template)) return undefined;
  const kept = keptHostOf(inventory, step);
  if (kept && canBeAdopted(kept, inventory, observation, now)) return undefined;
  if (isProven(inventory) && failure.runs < MOST_JOIN_FAILURES) return undefined;
  return {
    type: 'ApprovalRequired',
    message: `No more servers of this template are bought until the spec changes it, or ${APPROVE} tries again. ${earlierFailure(failure)}`,
  };
}

export function canaryOf({ name, template }: PoolInventory): string {
  return `${name}:${templateDigest(template)}`;
}
