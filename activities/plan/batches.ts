// Plans a converge's next batch, and locks its hosts.
import type { Batch, RunFacts } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import { leaseName } from '../../contract/stored/names.ts';
import { nextBatch } from '../../domain/plan/batch.ts';
import { withRollouts } from '../../domain/plan/rollout-state.ts';
import { leasesBlocking } from '../../domain/plan/unreadable-leases.ts';
import { specOf } from '../../domain/pool/record.ts';
import { UnreadableLeaseError } from '../../state/store.ts';
import { blockingRun, type Busy, isInFlight, release, tryLock, waitingRun } from '../locks/locks.ts';
import { removeEndedPauses } from '../locks/pause.ts';
import { observeCluster } from '../observe/cluster.ts';
import { assertSameCounts, openCluster } from '../observe/identity.ts';
import { observeLocks } from '../observe/locks.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, DONE, type Probe } from '../runtime/waiting.ts';
import { claimSteps, jobFor } from './jobs.ts';
import { syncOutdatedTaints } from './outdated-taints.ts';
import { planFrom, summarizePlan } from './summary.ts';

/**
 * An unreadable pool lock is treated like a holder in another Temporal: the converge does not wait for it, and the plan
 * names it.
 */
function busyIfUnreadable(error: unknown): Busy {
  if (error instanceof UnreadableLeaseError) return { is: 'foreign', by: 'a Lease that cannot be read' };
  throw error;
}

/** Locks every pool, plans, and keeps only the locks of the pools and hosts in the batch. */
export async function planBatch(context: Context, { run, round }: { run: RunFacts; round: number }): Promise<Batch> {
  const { store } = context;
  const { inFlight = [] } = run;
  // An earlier attempt may have claimed hosts.
  await release(context, (lock) => lock.kind === 'host' && !isInFlight(lock, inFlight));
  await removeEndedPauses(context);
  const record = (await store.readRecord())?.record;
  const locked = record?.cluster === context.run.cluster ? Object.keys(specOf(record).pools).sort() : [];
  const busy = new Map<string, Busy>();
  for (const pool of locked) {
    const ahead = await tryLock(context, 'pool', pool).catch(busyIfUnreadable);
    // Children that overlap would keep the pool for the whole rollout. No more begin while a manual run waits for it.
    const other = ahead ?? (inFlight.some((step) => step.pool === pool) ? await waitingRun(context, pool) : undefined);
    if (other) busy.set(pool, other);
  }
  const cluster = await openCluster(context);
  const pools = Object.keys(cluster.spec.pools);
  for (const pool of pools.filter((each) => !locked.includes(each)))
    busy.set(pool, { is: 'running', by: 'the run that added it' });
  const observed = await observeCluster(context, cluster, pools);
  await assertSameCounts(context, cluster);
  const planned = await planFrom(context, observed, run, { busy });
  const { plan, input } = planned;
  const summary = await summarizePlan(context, observed, planned, false);
  const { inlineSteps, hosts, ahead } = nextBatch(plan, input);
  await store.swapRecord(cluster.stored, withRollouts(observed.record, plan, hosts, input));

  const jobs = [
    ...hosts.map((step) => jobFor(context, step, round)),
    ...ahead.map((step) => jobFor(context, step, round, 'provision')),
  ];
  await claimSteps(context, observed, inlineSteps, jobs);
  const begun = [...hosts, ...ahead, ...inFlight];
  const goesOn = begun.length + inlineSteps.length > 0 || plan.soak !== undefined;
  await syncOutdatedTaints(context, input.observation, goesOn ? plan.outdated : []);
  const working = new Set([...inlineSteps, ...begun].map((step) => step.pool));
  await release(context, (lock) => lock.kind !== 'host' && !working.has(lock.state.subject));

  // Under that limit, a pool that another run has keeps the voluntary steps of all others waiting.
  const isLimited = cluster.spec.rollout?.concurrency !== undefined;
  const isSettled = (pool: string): boolean =>
    plan.pools[pool]?.ready === plan.pools[pool]?.desired &&
    !plan.steps.some((step) => step.pool === pool || (isLimited && step.urgency === 'voluntary'));
  const awaited = pools
    .filter((pool) => leasesBlocking(pool, observed.facts).length === 0)
    .filter((pool) =>
      busy.has(pool) ? busy.get(pool)?.is !== 'foreign' && !isSettled(pool) : observed.facts.observation.busy.has(pool),
    );
  const overlaps = begun.some(
    ({ pool, urgency }) => urgency === 'voluntary' && own(cluster.spec.pools, pool)?.rollout.ahead,
  );
  return { ...summary, chores: inlineSteps, jobs, awaited, replanAfter: overlaps ? 'any' : 'all', soak: plan.soak };
}

/** Done when any of the pools is free. It takes none, so that two converges cannot each hold what the other awaits. */
export function awaitPools(context: Context, { pools }: { pools: string[] }): Probe<null> {
  return async () => {
    const { settling, unreadableLeases } = await observeLocks(context);
    // Stop waiting for a pool whose lock has become unreadable. The next plan reports it.
    if (unreadableLeases.some(({ name }) => pools.some((pool) => name === leaseName('pool', pool)))) return DONE;
    const reasons: string[] = [];
    for (const pool of pools) {
      const ahead = await blockingRun(context, await context.store.readLock('pool', pool));
      const reason = ahead ? `Pool ${pool} is held by ${ahead.by}.` : settling.get(pool);
      if (!reason) return DONE;
      reasons.push(reason);
    }
    return blocked('Locked', reasons.join(' '), { watch: ['locks'] });
  };
}
