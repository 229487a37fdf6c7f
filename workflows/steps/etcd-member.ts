// The steps that only a control-plane host takes.
import type { Waits } from '../../contract/activities/index.ts';
import { asValue } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';

/** A removal may take an election, and then a wait for k3s to restart. */
const LEAST_REMOVAL_MS = 120_000;

/** Before a server is bought. */
export async function prepareToJoin(run: Run, host: string): Promise<void> {
  await run.wait('awaitQuorumToJoin', { host }, run.timeouts.ready, 'Wait until etcd can take a new member');
  await snapshotBeforeUpgrade(run, host);
}

export async function snapshotBeforeUpgrade(run: Run, host: string): Promise<void> {
  await run.wait('snapshotBeforeUpgrade', { host }, run.timeouts.ready, 'Take an etcd snapshot, if this is an upgrade');
}

export async function enterLoadBalancer(run: Run, host: string): Promise<void> {
  run.progress.enter('entering-load-balancer');
  await run.wait('enterLoadBalancer', { host }, run.timeouts.ready, `See ${host} healthy in the API's load balancer`);
}

export async function leaveEtcd(run: Run, request: Waits['leaveEtcd']['args']): Promise<void> {
  const { host } = request;
  run.progress.enter('leaving-etcd');
  await run.wait(
    'leaveEtcd',
    request,
    Math.max(run.timeouts.ready, LEAST_REMOVAL_MS),
    `Remove ${host} from etcd, see it removed, and power it off`,
  );
  run.progress.passed(`etcd does not list ${host}`);
}

/** For a host that has failed the readiness gate. etcd allows one learner, so this one would block the next try. */
export async function withdrawMember(run: Run, host: string): Promise<void> {
  const summary = `Take ${host} out of etcd, if it is there without a vote`;
  const failed = await run.wait('leaveEtcd', { host, afterwards: 'keep' }, run.timeouts.ready, summary).catch(asValue);
  if (failed) run.progress.warn(`etcd may still list ${host}, and then takes no other member: ${failed.message}`);
}

export async function keepSnapshots(run: Run, host: string): Promise<void> {
  run.progress.enter('snapshotting');
  await run.wait('keepSnapshots', { host }, run.timeouts.gate, `See that no etcd snapshot goes with ${host} alone`);
}
