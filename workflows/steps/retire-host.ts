// Takes one host out of a pool, for good. The caller has its lock. decisions/host-steps.ts has the order of the steps.
import type { Consent, PreflightRequest, PreflightResult } from '../../contract/activities/retire.ts';
import type { InPlaceOperation } from '../../contract/values.ts';
import { type RetireStep, retireSteps } from '../decisions/host-steps.ts';
import { failureOf } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { deleteLeftovers, leaveLoadBalancers, shutDownAndDelete } from './delete-server.ts';
import { awaitGates, cordon, drain, fence, runHooks } from './disrupt-host.ts';
import { keepSnapshots, leaveEtcd } from './etcd-member.ts';
import type { ReadyHost } from './readiness-gate.ts';

/** How often a host is drained at most, if another tool keeps uncordoning it. */
const MOST_DRAINS = 3;

export interface RetireOptions extends Consent {
  /** What the deletion does to the pool's count. */
  count: 'lower' | 'keep';
  /** `data` keeps only the gates about data on the host. No other may prevent the removal of a host that this run added. */
  gateScope: 'all' | 'data';
  replacement?: ReadyHost;
  /** What is done to a host that is not deleted. */
  operation?: InPlaceOperation;
}

export async function retireHost(run: Run, host: string, options: RetireOptions): Promise<void> {
  const { data, force, replacement } = options;
  run.hosts.track(host, 'old');
  const preflight = await runPreflight(run, host, { data, force, before: 'retiring', replacement: replacement?.name });
  await executeSteps(run, host, retireSteps(preflight, options.gateScope), options);
}

export async function removeNewHost(run: Run, host: string): Promise<void> {
  // An abort may come before any work on the new host has begun.
  if (host === run.hosts.newHost?.name) run.hosts.track(host, 'new');
  await retireHost(run, host, { data: 'keep', force: 'no', count: 'keep', gateScope: 'data' });
  run.hosts.update(host, { role: { is: 'discarded' } });
}

/** Looks the host up, and fails if its removal is certain to lose data or to be blocked. It changes nothing. */
export async function runPreflight(run: Run, host: string, request: PreflightRequest): Promise<PreflightResult> {
  run.progress.enter('preflight');
  run.hosts.update(host, { preflight: 'checking' });
  const summary = `Check that ${host} can ${request.before === 'replacing' ? 'be replaced' : 'go'}`;
  const result = await run.step('runPreflight', { host, ...request }, summary);
  run.hosts.update(host, { preflight: 'finished' });
  return result;
}

export async function executeSteps(run: Run, host: string, steps: RetireStep[], options: RetireOptions): Promise<void> {
  for (const step of steps) await execute(run, host, step, options);
}

function execute(run: Run, host: string, step: RetireStep, options: RetireOptions): Promise<void> {
  const { data, count, replacement, operation } = options;
  switch (step.do) {
    case 'fail':
      throw failureOf(step.problem);
    case 'await-gates':
      return awaitGates(
        run,
        { host, before: step.before, which: step.which, replacement: replacement?.name },
        operation,
      );
    case 'fence':
      return fence(run, host);
    case 'cordon':
      return cordon(run, host);
    case 'run-hooks':
      return runHooks(run, host, step.stage);
    case 'drain':
      return drain(run, { host, data, how: step.how, replacement: replacement?.name });
    case 'repeat-if-uncordoned':
      return repeatIfUncordoned(run, host, () => executeSteps(run, host, step.steps, options));
    case 'leave-load-balancers':
      return leaveLoadBalancers(run, { host, replacement });
    case 'leave-etcd':
      return leaveEtcd(run, { host, afterwards: 'delete', data: step.pods === 'drained' ? data : undefined });
    case 'keep-snapshots':
      return keepSnapshots(run, host);
    case 'delete-server':
      return shutDownAndDelete(run, { host, data, replacement }, count);
    case 'delete-leftovers':
      return deleteLeftovers(run, host, { data, count });
  }
}

async function repeatIfUncordoned(run: Run, host: string, work: () => Promise<void>): Promise<void> {
  for (let drains = 1; ; drains++) {
    await work();
    // The shutdown checks the cordon too, and fails without it.
    if (drains === MOST_DRAINS) return;
    if ((await run.step('checkCordon', { host }, `Check that ${host} is still cordoned`)) === 'in-place') return;
  }
}
