// Retires one host of a database that runs a StatefulSet for each: the StatefulSet, then its claims.
import type { StatefulSetPreflight, StatefulSetRequest } from '../contract/activities/statefulset.ts';
import { Failure } from '../contract/failures.ts';
import type { Hook } from '../contract/spec/disruption.ts';
import { digest } from '../contract/stored/digest.ts';
import { LABEL } from '../contract/stored/labels.ts';
import { capped, qualified } from '../contract/text/words.ts';
import { claimsOf, isUsedBy, reasonToKeep } from '../domain/disruption/data.ts';
import { newJournal } from '../domain/host/journal.ts';
import type { Claim, Workload } from '../domain/objects/kubernetes.ts';
import { equalTo, selects } from '../domain/objects/selectors.ts';
import { untilNoConflict } from '../http/conflict.ts';
import { CLAIMS, PODS, VOLUMES, WORKLOADS } from '../kubernetes/kinds.ts';
import { hooksProbe } from './hooks.ts';
import { deleting, earlierDeletions } from './locks/deletions.ts';
import { tryLock } from './locks/locks.ts';
import { OwnedLock } from './locks/owned.ts';
import { openCluster } from './observe/identity.ts';
import { deleteClaims } from './retire/local-data.ts';
import type { Context } from './runtime/context.ts';
import { blocked, DONE, type Probe } from './runtime/waiting.ts';

function lookUpSet(context: Context, { set }: StatefulSetRequest): Promise<Workload | undefined> {
  return context.mustLookUp(`statefulset ${qualified(set)}`, context.kube.get(WORKLOADS.StatefulSet, set));
}

/** The set's claims, with those that an earlier run marked, and why each has to stay if it does. */
async function judgeClaims(
  context: Context,
  { set, data }: StatefulSetRequest,
  found: Workload | undefined,
): Promise<{ claim: Claim; kept: string | undefined }[]> {
  const all =
    (await context.mustLookUp(
      `the claims in ${set.namespace}`,
      context.kube.list(CLAIMS, { namespace: set.namespace }),
    )) ?? [];
  const current = found ? claimsOf(found, all) : [];
  const claims = all.filter((claim) => current.includes(claim) || claim.labels[LABEL.statefulSet] === digest(set.name));
  const foreign = (await context.kube.list(PODS, { namespace: set.namespace })).filter(
    (pod) => !pod.finished && !pod.owners.some(({ kind, name }) => kind === 'StatefulSet' && name === set.name),
  );
  const judged = claims.map(async (claim) => {
    if (data === 'keep') return { claim, kept: 'data is keep' };
    if (isUsedBy(claim, foreign)) return { claim, kept: 'another pod uses it' };
    const name = claim.volume;
    const volume =
      name === undefined ? undefined : await context.mustLookUp(`volume ${name}`, context.kube.get(VOLUMES, { name }));
    return {
      claim,
      kept: reasonToKeep(
        claim,
        name === undefined ? undefined : volume ? { is: 'present', value: volume } : { is: 'absent' },
        data,
      ),
    };
  });
  return Promise.all(judged);
}

export async function examineStatefulSet(context: Context, request: StatefulSetRequest): Promise<StatefulSetPreflight> {
  const { spec } = await openCluster(context);
  const found = await lookUpSet(context, request);
  const judged = await judgeClaims(context, request, found);
  if (!found && judged.length === 0) context.warn(`There is no StatefulSet ${qualified(request.set)}.`);
  const collected = judged.filter(({ claim, kept }) => kept && claim.owners.some(({ uid }) => uid === found?.uid));
  if (collected.length > 0) {
    throw new Failure(
      'DataAtRisk',
      `The StatefulSet owns claims that must stay, and Kubernetes would delete them with it: ${capped(collected.map(({ claim }) => claim.name))}.`,
      "Set `whenDeleted: Retain` in the StatefulSet's persistentVolumeClaimRetentionPolicy, and start the run again.",
    );
  }
  const entries = spec.statefulSets.filter(
    ({ namespace, selector }) => namespace === found?.namespace && selects(equalTo(selector), found.labels),
  );
  const claims = judged.map(({ claim, kept }) => ({ name: qualified(claim), kept }));
  return { timeouts: spec.timeouts, uid: found?.uid, hooks: entries.flatMap((entry) => entry.preDelete), claims };
}

export function lockStatefulSet(context: Context, { set }: StatefulSetRequest): Probe<null> {
  return async () => {
    const ahead = await tryLock(context, 'statefulset', qualified(set), {
      queue: true,
      journal: (inherited) => inherited ?? newJournal(),
    });
    return ahead
      ? blocked('Locked', `StatefulSet ${qualified(set)} is held by ${ahead.by}.`, { watch: ['locks'] })
      : DONE;
  };
}

function lockOf(context: Context, { set }: StatefulSetRequest): Promise<OwnedLock> {
  return OwnedLock.of(context, 'statefulset', qualified(set));
}

export async function runStatefulSetHooks(
  context: Context,
  request: StatefulSetRequest & { hooks: Hook[] },
): Promise<Probe<null>> {
  const about = { NAMESPACE: request.set.namespace, STATEFULSET: request.set.name };
  return hooksProbe(context, await lockOf(context, request), request.hooks, {
    cluster: context.run.cluster,
    stage: 'preDelete',
    about,
  });
}

/**
 * Labels the claims. Once the StatefulSet is deleted, by us or by its operator during a hook, nothing else says whose
 * they were.
 */
export async function markClaims(context: Context, request: StatefulSetRequest & { uid: string }): Promise<null> {
  const { set, uid } = request;
  const lock = await lockOf(context, request);
  await untilNoConflict(async () => {
    const found = await lookUpSet(context, request);
    if (found?.uid !== uid) return;
    const labels = { [LABEL.statefulSet]: digest(set.name) };
    for (const claim of claimsOf(found, await context.kube.list(CLAIMS, { namespace: set.namespace }))) {
      await lock.write(({ kube }) => kube.patch(CLAIMS, claim, { metadata: { labels } }));
    }
  });
  return null;
}

/** Tells whether there was one to delete. */
export async function deleteStatefulSet(
  context: Context,
  request: StatefulSetRequest & { uid: string },
): Promise<boolean> {
  const lock = await lockOf(context, request);
  const set = { ...request.set, uid: request.uid };
  if ((await lookUpSet(context, request))?.uid !== set.uid) return earlierDeletions(lock, 'statefulset').length > 0;
  return lock.write(({ kube }) => kube.delete(WORKLOADS.StatefulSet, set), deleting({ kind: 'statefulset', ...set }));
}

/** Done when the StatefulSet, its pods and its discarded claims are all seen to be gone. */
export async function reclaim(
  context: Context,
  request: StatefulSetRequest & { uid: string | undefined; deleted: boolean },
): Promise<Probe<null>> {
  const { set } = request;
  const lock = await lockOf(context, request);
  const watch = [{ kind: PODS, namespace: set.namespace }];
  return async () => {
    const found = await lookUpSet(context, request);
    if (found && found.uid !== request.uid) {
      throw new Failure(
        'DataAtRisk',
        `Something has created StatefulSet ${qualified(set)} again, so its claims were kept.`,
        "Remove the host from its operator's resource, and start the run again.",
      );
    }
    if (request.deleted && !found) context.notes.deleted.push({ kind: 'statefulset', name: qualified(set) });
    const pods = (await context.kube.list(PODS, { namespace: set.namespace })).filter((pod) =>
      pod.owners.some(({ kind, name }) => kind === 'StatefulSet' && name === set.name),
    );
    if (found || pods.length > 0)
      return blocked('DrainBlocked', `StatefulSet ${qualified(set)} still has pods, or a finalizer.`, { watch });
    const judged = await judgeClaims(context, request, undefined);
    context.notes.retained.push(
      ...judged.flatMap(({ claim, kept }) =>
        kept ? [{ kind: 'claim', name: qualified(claim), reason: kept } as const] : [],
      ),
    );
    const toDelete = judged.filter(({ kept }) => !kept).map(({ claim }) => claim);
    await deleteClaims(context, lock, toDelete);
    return toDelete.length === 0
      ? DONE
      : blocked('DrainBlocked', `These claims have not gone yet: ${capped(toDelete.map(qualified))}.`);
  };
}
