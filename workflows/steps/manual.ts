// How the manual runs begin: those that an operator starts for one host, and that can park.
import type { HostRole, Located, Purpose, Target } from '../../contract/activities/manual.ts';
import type { Consent } from '../../contract/activities/retire.ts';
import type { DryRunResult } from '../../contract/results.ts';
import { failure } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';

/** What the operator has allowed: to lose data, and to fence a host that is alive. */
export function consentOf({ data, force }: { data: Consent['data']; force: boolean }): Consent {
  return { data, force: force ? 'yes' : 'no' };
}

export async function locatePool(run: Run, pool: string): Promise<void> {
  run.progress.update({ pool });
  run.timeouts = (await run.step('locatePool', { pool }, `Look up pool ${pool}`)).timeouts;
}

/** Finds the pool, server and Node that go by this name. If there are none, `hint` may name a near match. */
export async function locateHost(run: Run, node: string, role?: HostRole): Promise<Located> {
  const located = await run.step('locateHost', { node, role }, `Look up ${node}`);
  run.timeouts = located.timeouts;
  run.progress.update({ node, pool: located.is === 'found' ? located.target.pool : null });
  if (located.is === 'found')
    run.progress.old = { host: located.target.host, node: located.target.node, state: { is: 'unknown' } };
  return located;
}

export async function requireHost(run: Run, node: string, role?: HostRole): Promise<Target> {
  const located = await locateHost(run, node, role);
  if (located.is === 'found') return located.target;
  throw failure('InvalidInput', `There is no node or server ${node}.${located.hint}`);
}

export async function dryRun(run: Run, purpose: Purpose, consent: Consent, keepCount = false): Promise<DryRunResult> {
  const wouldDo = await run.step('rehearse', { purpose, consent, keepCount }, 'Check, and say what would be done');
  return { dryRun: true, wouldDo, warnings: run.progress.status.warnings };
}

/** Locks the pool and the hosts. Under those locks, it names the new host and finds out what becomes of the count. */
export async function acquireLocks(run: Run, purpose: Purpose): Promise<{ newHost: string; lowersCount: boolean }> {
  const { progress, timeouts } = run;
  run.locks = 'requested';
  // Before any lock, so that a run which waits for a do-not-disrupt annotation keeps no other run waiting.
  if (purpose.to !== 'add') {
    progress.enter('awaiting-gates');
    await run.wait(
      'awaitHolds',
      { node: purpose.node },
      timeouts.gate,
      `Wait until nothing holds ${purpose.node} back`,
    );
  }
  progress.enter('queued');
  const request = { purpose, resuming: run.hosts.newHost?.name };
  const acquired = await run.wait('takeTurn', request, timeouts.gate, `Lock pool ${purpose.pool}`);
  run.timeouts = acquired.timeouts;
  // An adopted host's server and Node may have different names.
  if (purpose.to !== 'add') progress.addSearchableHosts([purpose.node, purpose.host]);
  return { newHost: acquired.newcomer, lowersCount: acquired.leavesGap };
}
