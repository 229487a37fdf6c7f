// The steps that delete a drained host.
import type { LeftoversRequest, ShutdownRequest, ShutdownResult } from '../../contract/activities/retire.ts';
import type { Run } from '../runtime/run.ts';

/** The first half is a grace period. It covers the three health checks, 15 s apart, that a new target needs by default. */
const LEAVE_MS = 120_000;

type Shutdown = Omit<ShutdownRequest, 'ifTarget'>;

export async function shutDownAndDelete(run: Run, request: Shutdown, count: 'lower' | 'keep'): Promise<void> {
  run.progress.enter('shutting-down');
  await deleteServer(run, request.host, count, await shutDown(run, request));
}

export async function shutDown(run: Run, request: Shutdown): Promise<ShutdownResult> {
  const { host } = request;
  const attempt = (ifTarget: ShutdownRequest['ifTarget'], summary: string): Promise<ShutdownResult> =>
    run.wait('shutDown', { ...request, ifTarget }, run.timeouts.shutdown, summary);

  // The shutdown looks the server up anyway, so a server that is in no load balancer costs no further request.
  const result = await attempt('return', `Shut server ${host} down, unless it is in a load balancer`);
  if (result !== 'is-target') return result;

  await leaveLoadBalancers(run, request);
  return attempt('proceed', `Shut server ${host} down`);
}

export async function leaveLoadBalancers(
  run: Run,
  { host, replacement }: Pick<Shutdown, 'host' | 'replacement'>,
): Promise<void> {
  const limit = Math.min(LEAVE_MS, run.timeouts.drain);
  const leave = { host, replacement, graceUntil: Date.now() + limit / 2 };
  await run.wait('leaveLoadBalancers', leave, limit, `Take ${host} out of its load balancers, and see it out`);
}

export async function deleteServer(
  run: Run,
  host: string,
  count: 'lower' | 'keep',
  shutdown: ShutdownResult,
): Promise<void> {
  const limit = Math.max(run.timeouts.api, run.timeouts.ready);
  run.progress.enter('deleting');
  await run.wait('deleteServer', { host, count, seenOff: shutdown }, limit, `Delete server ${host}, and see it gone`);
}

/** Only for a host whose server is absent. */
export async function deleteLeftovers(run: Run, host: string, request: LeftoversRequest): Promise<void> {
  run.progress.enter('deleting');
  await run.wait(
    'clearUp',
    { host, ...request },
    run.timeouts.ready,
    `Delete the Node of ${host}, and what else is left`,
  );
}
