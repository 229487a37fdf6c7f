// Rule 1: a new host counts, and a live old one is touched, only once the new one has been ready without a break.
import { ApplicationFailure } from '@temporalio/workflow';
import type { Run } from '../runtime/run.ts';

declare const passedGate: unique symbol;

/** Only `awaitReadiness` makes one, and `retireHost` takes nothing else as a replacement. */
export interface ReadyHost {
  name: string;
  serverId: number;
  readonly [passedGate]: true;
}

export type GateOutcome = { is: 'passed'; host: ReadyHost } | { is: 'failed'; failure: ApplicationFailure };

/** Gives the failure, unless the host has passed. */
export async function passReadinessGate(
  run: Run,
  name: string,
  deadline: number,
): Promise<ApplicationFailure | undefined> {
  run.progress.enter(name === run.hosts.oldHost?.name ? 'awaiting-return' : 'awaiting-ready');
  run.hosts.update(name, { readiness: 'waiting' });
  try {
    await run.wait('awaitReady', { host: name }, deadline - Date.now(), `Wait for ${name} to be ready without a break`);
  } catch (error) {
    if (!(error instanceof ApplicationFailure && error.type === 'NodeNotReady')) throw error;
    run.hosts.update(name, { readiness: 'failed' });
    return error;
  }
  run.hosts.update(name, { readiness: 'passed' });
  run.progress.passed(`${name} is ready`);
  return undefined;
}

export async function awaitReadiness(run: Run, name: string, serverId: number, deadline: number): Promise<GateOutcome> {
  const failure = await passReadinessGate(run, name, deadline);
  return failure ? { is: 'failed', failure } : { is: 'passed', host: { name, serverId } as ReadyHost };
}
