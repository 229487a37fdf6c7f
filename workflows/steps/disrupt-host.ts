// The steps that take a host out of service. Compensation lifts the cordon, and `abort` a fence too. Nothing undoes
// evictions, hooks, or the claims that a drain deletes under `data: discard`.
import type { Drained, DrainRequest, GateRequest } from '../../contract/activities/retire.ts';
import type { HookStage } from '../../contract/spec/disruption.ts';
import type { InPlaceOperation } from '../../contract/values.ts';
import { gateTime } from '../decisions/host-steps.ts';
import type { Run } from '../runtime/run.ts';

/** Waits for the spec's health gates, and for those that are built in. */
export async function awaitGates(run: Run, request: GateRequest, operation?: InPlaceOperation): Promise<void> {
  const when = gateTime(request.before, operation);
  run.progress.enter('awaiting-gates');
  const summary = `Wait for the health gates ${when} of ${request.host}`;
  const gates = await run.wait('awaitGates', request, run.timeouts.gate, summary);
  run.progress.passed(...gates.map((gate) => `${gate} (${when})`));
}

export async function fence(run: Run, host: string): Promise<void> {
  run.progress.enter('fencing');
  await run.wait('fence', { host }, run.timeouts.ready, `Power ${host} off, see it off, and taint it out-of-service`);
}

/** This only sets the label that excludes the Node from load balancers. The shutdown waits until the server is out. */
export async function cordon(run: Run, host: string): Promise<void> {
  run.progress.enter('draining');
  await run.step('cordon', { host }, `Cordon ${host}, and take it out of its load balancers`);
}

export async function runHooks(run: Run, host: string, stage: HookStage): Promise<void> {
  run.progress.enter('running-hooks');
  await run.wait('runHooks', { host, stage }, run.timeouts.gate, `Run the ${stage} hooks of ${host}`);
  run.progress.passed(`the ${stage} hooks`);
}

export async function drain(run: Run, request: DrainRequest): Promise<void> {
  const { host } = request;
  const movePods = (how: DrainRequest['how']): Promise<Drained> => {
    run.progress.enter('draining');
    return run.wait(
      'drain',
      { ...request, how },
      run.timeouts.drain,
      `Move the pods off ${host}, and see them ready again`,
    );
  };
  if ((await movePods(request.how)) === 'stuck') {
    // The host is dead, so its evicted pods never finish stopping and its volumes never detach. The budgets have let
    // every pod go by now, so this fence needs no `force`.
    await fence(run, host);
    await movePods('delete');
  }
  run.progress.passed(`${host} is drained`);
}
