// Takes one new host from its name to membership of the pool.
import { ApplicationFailure } from '@temporalio/workflow';
import { failure } from '../runtime/failure.ts';
import type { Run } from '../runtime/run.ts';
import { createOrAdopt } from './create-or-adopt.ts';
import { enterLoadBalancer, withdrawMember } from './etcd-member.ts';
import { awaitReadiness, type ReadyHost } from './readiness-gate.ts';

export interface Provisioned {
  host: ReadyHost;
  adopted: boolean;
}

export interface ProvisionOptions {
  /** What admitting the host does to the pool's count. A `trial` host passes the gate, and is never admitted. */
  count: 'raise' | 'keep' | 'trial';
  /** The one location in which a replacement is of use. */
  onlyIn?: string | undefined;
}

type JoinOutcome =
  | ({ is: 'ready' } & Provisioned)
  /** The server does not start, or cannot be adopted. */
  | { is: 'remove-now'; reason: string }
  /** The server runs and does not get ready, for a reason that the next need not share, such as its address. */
  | { is: 'remove-later'; reason: string; nextAttempt: number };

export async function joinHost(run: Run, host: string, { count, onlyIn }: ProvisionOptions): Promise<JoinOutcome> {
  const { progress, hosts, timeouts } = run;

  const server = await createOrAdopt(run, host, onlyIn);
  if (server.is === 'unusable') return { ...server, is: 'remove-now' };
  const { serverId, state } = server;
  hosts.update(host, { role: state === 'joining' ? { is: 'kept', serverId } : { is: 'member' } });
  const readyBy = Date.now() + timeouts.ready;

  progress.enter('booting');
  const boot = await run.wait('awaitBoot', { host }, timeouts.ready, `Wait for server ${host} to start`);
  if (boot.is === 'unusable') return { ...boot, is: 'remove-now' };

  const gate = await awaitReadiness(run, host, serverId, readyBy);
  if (gate.is === 'failed') {
    if (server.role && state === 'joining') await withdrawMember(run, host);
    return replaceOrKeep(run, host, server.is, gate.failure);
  }
  if (server.role) await enterLoadBalancer(run, host);

  if (state === 'joining' && server.hasPostJoinHooks) {
    progress.enter('running-hooks');
    await run.wait('runHooks', { host, stage: 'postJoin' }, timeouts.gate, `Run the postJoin hooks of ${host}`);
  }
  if (count !== 'trial') {
    await run.step('admit', { host, count }, `Revoke the token of ${host}, and make it a member`);
    hosts.update(host, { role: { is: 'member' } });
  }
  return { is: 'ready', host: gate.host, adopted: server.is === 'adopted' };
}

/** To keep the server is to throw the gate's failure. A host that cannot be diagnosed is kept. */
async function replaceOrKeep(
  run: Run,
  host: string,
  origin: 'created' | 'adopted',
  notReady: ApplicationFailure,
): Promise<JoinOutcome> {
  const diagnosis = await run
    .step('diagnoseHost', { host, origin }, `Find out whether another server could do better than ${host}`)
    .catch((error: unknown) => {
      throw error instanceof ApplicationFailure ? notReady : error;
    });
  if (diagnosis.is === 'replace') return { ...diagnosis, is: 'remove-later' };
  if (diagnosis.is === 'keep') throw notReady;
  throw failure(
    'NodeNotReady',
    `${notReady.message} It is the last of ${diagnosis.attempts} servers that were tried, so no other is bought, although ${diagnosis.reason}.`,
  );
}
