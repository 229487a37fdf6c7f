// From the steps of a batch to the locks of their hosts.
import type { HostJob, HostStep, InlineStep } from '../../contract/activities/converge.ts';
import { isInPlace } from '../../contract/steps.ts';
import { hostName } from '../../contract/stored/names.ts';
import { isAhead } from '../../domain/host/hosts.ts';
import { countBasis } from '../../domain/pool/count.ts';
import { claimHost } from '../locks/claim.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import type { Context } from '../runtime/context.ts';

export function jobFor({ run }: Context, step: HostStep, round: number, part?: HostJob['part']): HostJob {
  const kept = step.action === 'replace' ? step.replacement : step.action === 'add' ? step.host : '';
  return { step, part, newcomer: kept ?? hostName(run.cluster, step.pool, [run.holder.firstRunId, round, step.id]) };
}

export async function claimSteps(
  context: Context,
  observed: ObservedCluster,
  inlineSteps: readonly InlineStep[],
  jobs: readonly HostJob[],
): Promise<void> {
  await Promise.all([
    ...inlineSteps.flatMap(({ pool, host }) => (host ? [claimHost(context, observed, { pool, host })] : [])),
    ...jobs.map((job) => claimJob(context, observed, job)),
  ]);
}

async function claimJob(
  context: Context,
  observed: ObservedCluster,
  { step, newcomer: newHost, part }: HostJob,
): Promise<void> {
  const claim = { pool: step.pool, step: step.id };
  if (step.action === 'add') {
    const purchase = step.serverType ? { type: step.serverType, basis: countBasis(observed.record) } : undefined;
    return claimHost(context, observed, {
      ...claim,
      host: newHost,
      locations: step.locations,
      scaleUp: true,
      purchase,
    });
  }
  await claimHost(context, observed, {
    ...claim,
    host: step.host,
    operation: isInPlace(step) ? step.action : undefined,
    ...(step.action === 'remove' && { scaleDownAt: step.scaleDownAt, forCount: step.forCount }),
  });
  if (step.action !== 'replace') return;
  const replaces = observed.cluster.servers.find(({ name }) => name === step.host)?.id;
  const bought = observed.cluster.servers.find(({ name }) => name === newHost);
  await claimHost(context, observed, {
    ...claim,
    ahead: part === 'provision' || (bought && isAhead(bought)),
    host: newHost,
    locations: step.locations,
    replaces,
    repairs: step.repairs,
  });
}
