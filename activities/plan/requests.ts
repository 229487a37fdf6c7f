// Lays what an operator has asked a converge for over the record: a spec, an undo, a version, a count or a restart.
import type { Proposal } from '../../contract/activities/converge.ts';
import { Failure } from '../../contract/failures.ts';
import { assertApplicableSpec } from '../../contract/spec/applicable.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ClusterRecord, Restart } from '../../contract/stored/record.ts';
import type { Revision } from '../../contract/stored/revisions.ts';
import { didYouMean } from '../../contract/text/near-match.ts';
import { inventoryOf } from '../../domain/plan/inventory.ts';
import { factsUnder } from '../../domain/plan/limits.ts';
import { withCount } from '../../domain/pool/count.ts';
import { poolNamed, specOf, withState, withVersion } from '../../domain/pool/record.ts';
import { renamesIn, withNewNames } from '../../domain/pool/rename.ts';
import { newRestart } from '../../domain/pool/restart.ts';
import { revisionsUpTo, revisionToUndoTo, specToUndoTo, withRevisionState } from '../../domain/pool/revisions.ts';
import { blockingRun } from '../locks/locks.ts';
import type { ObservedCluster } from '../observe/cluster.ts';
import { type Cluster, openCluster, requireOwnRecord } from '../observe/identity.ts';
import { observeLocks } from '../observe/locks.ts';
import { warnIfNothingToLift } from '../restrictions.ts';
import type { Context } from '../runtime/context.ts';
import { requesterOf } from '../runtime/requester.ts';

/** The cluster with the record as it would be. `undoneTo` is the revision that an undo goes back to. */
export interface Requested {
  cluster: Cluster;
  /** The stored record, under the pool names of the new one. */
  before: ClusterRecord | undefined;
  undoneTo?: Revision;
}

/** A run in a pool holds the lock of the old name, which would not keep out one that takes the lock of the new. */
async function assertRenamable(context: Context, { stored, record, servers }: Cluster, dryRun: boolean): Promise<void> {
  if (!stored) return;
  const known = Object.keys(specOf(stored.record).pools);
  for (const [from, to] of renamesIn(record.spec.pools)) {
    if (!known.includes(from)) {
      if (known.includes(to) || servers.some(({ labels }) => labels[LABEL.pool] === to)) continue;
      throw new Failure(
        'InvalidSpec',
        `pools.${to}.renamedFrom: the stored spec has no pool ${from}.${didYouMean(from, known)}`,
      );
    }
    if (dryRun) continue;
    const by =
      (await blockingRun(context, await context.store.readLock('pool', from)))?.by ??
      (await observeLocks(context)).locks.find(({ pool, lockedBy }) => pool === from && lockedBy)?.lockedBy;
    if (by)
      throw new Failure('Locked', `Pool ${from} cannot be renamed while ${by} is at work in it. Nothing was stored.`);
  }
}

function requested(cluster: Cluster): Requested {
  return { cluster, before: cluster.stored && withNewNames(cluster.stored.record, cluster.record.spec.pools) };
}

async function undone(context: Context, toRevision: number | undefined, dryRun: boolean): Promise<Requested> {
  const stored = await requireOwnRecord(context);
  const revisions = revisionsUpTo(stored.record, stored.readRevisions());
  const undoneTo = revisionToUndoTo(revisions, toRevision, context.run.holder.firstRunId);
  const { cluster, before = stored.record } = requested(
    await openCluster(context, specToUndoTo(undoneTo, revisions, stored.record)),
  );
  await assertRenamable(context, cluster, dryRun);
  return { cluster: { ...cluster, record: withRevisionState(cluster.record, before, undoneTo) }, before, undoneTo };
}

async function upgraded(context: Context, version: string): Promise<Requested> {
  const cluster = await openCluster(context);
  const record = withVersion(cluster.record, version);
  return requested({ ...cluster, record, spec: specOf(record) });
}

export async function openRequestedCluster(context: Context, proposal: Proposal): Promise<Requested> {
  const { spec, undo, scale, upgrade, dryRun, run } = proposal;
  if (upgrade) return upgraded(context, upgrade.version);
  if (undo) return undone(context, undo.toRevision, dryRun);
  const cluster = await openCluster(context, spec);
  if (spec !== undefined) {
    assertApplicableSpec(spec);
    await assertRenamable(context, cluster, dryRun);
  }
  return requested(
    scale ? { ...cluster, record: withCount(cluster.record, scale.pool, scale.count, run.startedAt) } : cluster,
  );
}

async function restartFor(
  context: Context,
  observed: ObservedCluster,
  { restart, run }: Proposal,
  name: string,
): Promise<Restart | undefined> {
  const pool = poolNamed(observed.record, name);
  const inventory = inventoryOf(name, pool, observed.facts);
  const earlier = inventory.state.restart;
  // An earlier attempt of this activity has stored it, and another converge may have done a host since.
  if (earlier?.at === run.startedAt) return earlier;
  if (!restart) {
    warnIfNothingToLift(context, earlier !== undefined, `Pool ${name} had no restart to cancel.`);
    return undefined;
  }

  const [unknown] = inventory.unknownHosts;
  if (unknown) throw new Failure(unknown.type, `${unknown.message} The restart was not stored.`);
  const { by = pool.rollout.strategy, olderThan, ignoreWindows } = restart;
  const request = { by, olderThan, ignoreWindows, at: run.startedAt, requestedBy: await requesterOf(context) };
  const wanted = newRestart(inventory.countedHosts, request);
  if (!wanted) context.warn(`Pool ${name} has no host ${olderThan ? 'that old' : 'to restart'}.`);
  else if (earlier)
    context.warn(
      `This takes the place of the unfinished restart by ${earlier.by} that ${earlier.requestedBy} asked for.`,
    );
  return wanted ?? earlier;
}

/** A restart lists the hosts that are there, so it comes after the observation. */
export async function withRequestedRestart(
  context: Context,
  observed: ObservedCluster,
  proposal: Proposal,
): Promise<ObservedCluster> {
  const pool = (proposal.restart ?? proposal.cancelRestart)?.pool;
  if (pool === undefined) return observed;
  const restart = await restartFor(context, observed, proposal, pool);
  // A new restart is a new rollout, with a canary of its own.
  const record = withState(observed.record, pool, (state) => ({
    restart,
    ...(restart && restart !== state.restart && { rollout: undefined }),
  }));
  return { ...observed, record, facts: factsUnder(record, observed.facts) };
}
