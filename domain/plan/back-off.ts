// The back-offs and halts that a converge stores, so that the next scheduled run does not repeat a failure.
import type { StepFailure } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import type { FailureType } from '../../contract/failures.ts';
import { present } from '../../contract/lookup.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { isInPlace } from '../../contract/steps.ts';
import type { PoolState } from '../../contract/stored/record.ts';
import { type Host, isAhead, isHealthy, isJoining, nodeDownSince, replacedId } from '../host/hosts.ts';
import { isInForce } from '../pool/freeze.ts';
import { remainingRestart } from '../pool/restart.ts';

const BACK_OFF_TYPES: FailureType[] = ['DrainBlocked', 'DataAtRisk', 'HookFailed', 'ClusterUnhealthy'];

export function recordFailure(
  { step, failure, side }: StepFailure,
  pool: Pool,
  state: PoolState,
  now: number,
): Partial<PoolState> {
  const message = failure.message.slice(0, 400);
  if (side === 'old') {
    if (step.host === undefined || !BACK_OFF_TYPES.includes(failure.type)) return {};
    const backoff = { until: now + pool.rollout.backoff, at: now, type: failure.type, message };
    return { backoff: { ...state.backoff, [step.host]: backoff } };
  }
  const template = 'canary' in step ? step.canary?.split(':')[1] : undefined;
  if (template === undefined) return {};
  const halts = step.action !== 'add' && ['NodeNotReady', 'HookFailed', 'UpgradeFailed'].includes(failure.type);
  const before = state.joinFailure?.template === template ? state.joinFailure : undefined;
  // The failures of one batch come with one time, and count as one.
  const runs = (before?.runs ?? 0) + Number(before?.at !== now);
  return {
    ...(halts && {
      halted: { template, message, at: now, host: step.host, ...(isInPlace(step) && { operation: step.action }) },
    }),
    ...(step.urgency === 'lost' &&
      failure.type === 'NodeNotReady' && { joinFailure: { ...before, template, message, at: now, runs } }),
  };
}

/**
 * A failure stays in force until the template changes, or a server that was joining then, or came later, is a member.
 * Those that were bought ahead for other hosts prove nothing. A failed reboot or rebuild ends when that host is back.
 */
function unresolved<Failure extends NonNullable<PoolState['halted']>>(
  failure: Failure | undefined,
  hosts: readonly Host[],
  template: string,
): Failure | undefined {
  if (failure?.template !== template) return undefined;
  if (failure.operation) return failure;
  const all = hosts.flatMap((host) => present(host.server) ?? []);
  const failedId = all.find(({ name }) => name === failure.host)?.id;
  const servers = all.filter((server) => !isAhead(server) || failedId === undefined || replacedId(server) === failedId);
  const { at = Infinity, servers: joining = [] } = failure;
  if (servers.some((server) => !isJoining(server) && (joining.includes(server.name) || server.created > at)))
    return undefined;
  return { ...failure, servers: servers.filter(isJoining).map(({ name }) => name) };
}

/** Drops what has expired or is done, and records since when hosts without a Node have been down. */
export function withoutExpired(
  state: PoolState,
  hosts: readonly Host[],
  template: string,
  now: number,
): Partial<PoolState> {
  const untimed = hosts.filter(
    (host) => host.server.is !== 'absent' && !isHealthy(host) && nodeDownSince(host.node) === undefined,
  );
  return {
    restart: remainingRestart(state.restart, hosts),
    freeze: isInForce(state.freeze, now) ? state.freeze : undefined,
    halted: unresolved(state.halted, hosts, template),
    joinFailure: unresolved(state.joinFailure, hosts, template),
    backoff: Object.fromEntries(Object.entries(state.backoff).filter(([, { until }]) => until > now)),
    downSince: Object.fromEntries(untimed.map(({ name }) => [name, own(state.downSince, name) ?? now])),
  };
}

/** What an approval forgets, so that the next plan tries again. */
export function withoutSetbacks({ rollout, autoscaling }: PoolState): Partial<PoolState> {
  const canary = rollout?.canary?.outcome === 'failed' ? undefined : rollout?.canary;
  return {
    halted: undefined,
    backoff: {},
    rollout: rollout && { ...rollout, canary },
    autoscaling: autoscaling && { ...autoscaling, boughtFor: {}, unhelped: {} },
  };
}

/** A rollout that a reboot or a rebuild has halted goes on once that host is back in service. */
export function withHostBack({ halted }: PoolState, host: string): Partial<PoolState> {
  return halted?.operation && halted.host === host ? { halted: undefined } : {};
}
