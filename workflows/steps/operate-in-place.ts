// Reboots, rebuilds or upgrades one host: check, take out of service, act, prove ready, put back. The caller has its lock.
import type { ReturnedHost } from '../../contract/activities/in-place.ts';
import type { DataConsent } from '../../contract/activities/retire.ts';
import type { InPlaceOperation } from '../../contract/values.ts';
import { stepsBeforeOperation } from '../decisions/host-steps.ts';
import {
  type ActStep,
  actSteps,
  type ProofStep,
  proofSteps,
  startingPoint,
  stepsOnceOff,
} from '../decisions/in-place-steps.ts';
import type { Run } from '../runtime/run.ts';
import { leaveLoadBalancers, shutDown } from './delete-server.ts';
import { runHooks } from './disrupt-host.ts';
import { enterLoadBalancer, keepSnapshots, leaveEtcd, snapshotBeforeUpgrade, withdrawMember } from './etcd-member.ts';
import { passReadinessGate } from './readiness-gate.ts';
import { executeSteps, runPreflight } from './retire-host.ts';

export async function operateInPlace(
  run: Run,
  host: string,
  operation: InPlaceOperation,
  data: DataConsent,
): Promise<ReturnedHost> {
  const pass = run.hosts.oldHost ? 'resumed' : 'first';
  run.hosts.track(host, 'old');
  const seen = await run.step('observeOperation', { host }, `Find out whether the ${operation} of ${host} has begun`);
  const start = startingPoint(operation, seen, pass);

  if (start === 'drain') {
    const options = { data, force: 'no', count: 'keep', gateScope: 'all', operation } as const;
    const preflight = await runPreflight(run, host, { data, force: 'no', before: 'retiring' });
    await executeSteps(run, host, stepsBeforeOperation(preflight), options);
    for (const step of actSteps(operation, preflight)) await act(run, host, step, data);
  }
  if (start === 'delete-node') for (const step of stepsOnceOff(seen.role)) await act(run, host, step, data);

  // From here on, a failure is that of the new boot or system.
  run.hosts.update(host, { readiness: 'waiting' });
  const readyBy = Date.now() + run.timeouts.ready;
  const isNewMember = seen.role !== undefined && operation === 'rebuild';
  for (const step of proofSteps(operation, seen.hasPostJoinHooks))
    await prove(run, host, step, { readyBy, isNewMember });

  run.progress.enter('uncordoning');
  const returned = await run.wait(
    'returnToService',
    { host },
    run.timeouts.drain,
    `Put ${host} back in service, and see its pods ready`,
  );
  if (seen.role) await enterLoadBalancer(run, host);
  return returned;
}

async function act(run: Run, host: string, step: ActStep, data: DataConsent): Promise<unknown> {
  switch (step.do) {
    case 'leave-load-balancers':
      return leaveLoadBalancers(run, { host });
    case 'reboot':
      run.progress.enter('rebooting');
      return run.step('rebootServer', { host }, `Reboot server ${host}`);
    case 'snapshot':
      run.progress.enter('snapshotting');
      return snapshotBeforeUpgrade(run, host);
    case 'upgrade':
      run.progress.enter('upgrading');
      return run.step('startUpgrade', { host }, `Start the Job that upgrades k3s on ${host}`);
    case 'leave-etcd':
      return leaveEtcd(run, { host, afterwards: 'rebuild', data });
    case 'keep-snapshots':
      return keepSnapshots(run, host);
    case 'shut-down':
      run.progress.enter('shutting-down');
      return shutDown(run, { host, data });
    case 'delete-node':
      run.progress.enter('rebuilding');
      return run.wait('deleteOldNode', { host, data }, run.timeouts.ready, `See ${host} off, and delete its Node`);
  }
}

async function prove(
  run: Run,
  host: string,
  step: ProofStep,
  { readyBy, isNewMember }: { readyBy: number; isNewMember: boolean },
): Promise<void> {
  const { progress } = run;
  switch (step.do) {
    case 'await-reboot':
      progress.enter('rebooting');
      await run.wait('awaitReboot', { host }, readyBy - Date.now(), `Wait for ${host} to report a new boot ID`);
      return progress.passed(`${host} has a new boot ID`);
    case 'await-upgrade':
      progress.enter('upgrading');
      await run.wait('awaitUpgrade', { host }, readyBy - Date.now(), `Wait for ${host} to report the new version`);
      return progress.passed(`${host} reports the new version`);
    case 'rebuild':
      progress.enter('rebuilding');
      await run.wait('rebuildServer', { host }, readyBy - Date.now(), `Rebuild server ${host}, and see it start`);
      return;
    case 'await-ready': {
      const failed = await passReadinessGate(run, host, readyBy);
      if (failed && isNewMember) await withdrawMember(run, host);
      if (failed) throw failed;
      return;
    }
    case 'run-hooks':
      // A hook that fails halts the rollout, as it does on a new host.
      run.hosts.update(host, { readiness: 'waiting' });
      await runHooks(run, host, 'postJoin');
      return run.hosts.update(host, { readiness: 'passed' });
  }
}
