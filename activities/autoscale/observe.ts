// What one decision of the autoscaler is made from.
import type { ScalingRequest, ScalingSummary } from '../../contract/activities/autoscale.ts';
import type { RunFacts } from '../../contract/activities/converge.ts';
import { grouped, own } from '../../contract/collections.ts';
import { present } from '../../contract/lookup.ts';
import { digest } from '../../contract/stored/digest.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { isoTime } from '../../contract/text/words.ts';
import { decideScaling, type Decision } from '../../domain/autoscale/decide.ts';
import { scalingReport } from '../../domain/autoscale/report.ts';
import type { ScalingInput } from '../../domain/autoscale/types.ts';
import type { StorageClass } from '../../domain/objects/kubernetes.ts';
import { loadOf } from '../../domain/plan/load.ts';
import { earlierFailure } from '../../domain/plan/templates.ts';
import { withInFlight } from '../../domain/plan/types.ts';
import { autoscaledPools } from '../../domain/pool/autoscaled.ts';
import { hasVerdict, lookUp } from '../../http/api-error.ts';
import { BUDGETS, CLAIMS, STORAGE_CLASSES, WORKLOADS } from '../../kubernetes/kinds.ts';
import { retryPrices } from '../observe/catalogue.ts';
import { observeCluster, type ObservedCluster } from '../observe/cluster.ts';
import { openCluster } from '../observe/identity.ts';
import { readClusterState } from '../observe/scheduling-state.ts';
import type { Context } from '../runtime/context.ts';
import { runsBlockingPurchases, workingRuns } from './pool-locks.ts';

export async function observeForScaling(context: Context): Promise<ObservedCluster> {
  const cluster = await openCluster(context);
  const observed = await observeCluster(context, cluster, autoscaledPools(cluster.spec));
  await retryPrices(context, observed);
  // Without `limits.monthlyCost`, the servers' own prices are enough to choose by.
  observed.catalogue.prices ??= present(await lookUp(context.provider.project.prices()));
  return observed;
}

async function readStorageClasses(context: Context): Promise<StorageClass[] | undefined> {
  try {
    return await context.kube.list(STORAGE_CLASSES);
  } catch (error) {
    if (hasVerdict(error, 'denied')) return undefined;
    throw error;
  }
}

/** Each list is whole, or the activity fails: nothing is decided on a part of the cluster. */
export async function scalingInput(
  context: Context,
  { facts, catalogue }: Pick<ObservedCluster, 'facts' | 'catalogue'>,
  { clocks, backOffs, inFlight, round = 0 }: ScalingRequest & { round?: number },
): Promise<ScalingInput> {
  const { kube } = context;
  const [cluster, claims, storageClasses, daemonSets, budgets, busy, purchasesWaitFor] = await Promise.all([
    readClusterState(context, facts.spec),
    kube.list(CLAIMS),
    readStorageClasses(context),
    kube.list(WORKLOADS.DaemonSet),
    kube.list(BUDGETS),
    workingRuns(context, facts),
    runsBlockingPurchases(context, facts, inFlight),
  ]);
  if (autoscaledPools(facts.spec).length === 0)
    context.warn('No pool of the stored spec has autoscale, so there is nothing to scale.');
  const now = Date.now();
  const failed = backOffs
    .filter(({ until }) => until > now)
    .map(({ id, failure, until }) => ({
      id,
      failure: { ...failure, message: `It is tried again at ${isoTime(until)}. ${earlierFailure(failure)}` },
    }));
  const { hosts, locks } = facts.observation;
  const podsOn = grouped(cluster.pods, ({ node }) => node);
  const loads = hosts.flatMap(({ name, node, pool }) => {
    const pods = podsOn.get(node?.name) ?? [];
    const load = node && loadOf({ node, pool: own(facts.spec.pools, pool), pods }, { cluster, claims, now });
    return load ? [[name, load] as const] : [];
  });
  const observation = { ...facts.observation, locks: withInFlight(locks, inFlight), busy, loads: new Map(loads) };
  const run: RunFacts = { startedAt: now, brakes: 'on', failed, proven: [], inFlight };
  return {
    ...facts,
    observation,
    now,
    run,
    round,
    clocks,
    backOffs,
    cluster,
    claims,
    storageClasses,
    daemonSets,
    budgets,
    purchasesWaitFor,
    list: catalogue,
  };
}

export function decideAndSummarize(
  input: ScalingInput,
  record: ClusterRecord,
): { decision: Decision; summary: ScalingSummary } {
  const began = performance.now();
  const decision = decideScaling(input);
  const [report, specDigest] = [scalingReport(decision), digest(record.spec)];
  const decidedInMs = Math.round(performance.now() - began);
  const { timeouts } = input.spec;
  return {
    decision,
    summary: {
      report,
      digest: digest([report, specDigest]),
      clocks: decision.clocks,
      specDigest,
      timeouts,
      decidedInMs,
    },
  };
}
