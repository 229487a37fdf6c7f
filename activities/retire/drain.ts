// Moves a cordoned host's pods, and waits until their workloads have all their ready pods again.
import type { Drained, DrainRequest } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { isUsedBy } from '../../domain/disruption/data.ts';
import { podsToMove, workloadId, workloadOf } from '../../domain/disruption/drain.ts';
import type { Attempts } from '../../domain/disruption/eviction-attempts.ts';
import { waitsForHost } from '../../domain/disruption/host-data.ts';
import { uncordonedBy } from '../../domain/disruption/maintenance.ts';
import { drainScope, whyAwaited, whyPinned } from '../../domain/disruption/pinned-pods.ts';
import { cordonOf, isDead } from '../../domain/host/hosts.ts';
import type { Claim, Node, PersistentVolume, Pod } from '../../domain/objects/kubernetes.ts';
import { ATTACHMENTS, BUDGETS, PODS } from '../../kubernetes/kinds.ts';
import { changesOfNode, changesOfPodsOn, type Watch } from '../../kubernetes/kube.ts';
import { LockedHost } from '../locks/owned.ts';
import { lookUpServer } from '../observe/host.ts';
import { downAfterMs } from '../observe/maintenance.ts';
import { readClusterState } from '../observe/scheduling-state.ts';
import type { Context } from '../runtime/context.ts';
import { blocked, type Blocked, done, type Probe, type ProbeResult } from '../runtime/waiting.ts';
import { cordon as cordonHost } from './cordon.ts';
import { deletePods, evict, type EvictionRound, type EvictionState } from './evict.ts';
import { assertNoDataAtRisk, deleteClaims, readHostData } from './local-data.ts';
import { attachedVolumes, noteWorkloads, type Shortfall, shortfalls } from './moved-workloads.ts';
import { lookUpNodeAndPods, placeOf } from './pods.ts';
import { replacementCheck } from './replacement.ts';
import { assertStillUnneeded, scaleDownWatches } from './scale-down.ts';
import { endSurges } from './surge.ts';
import { removeTopologyLabels } from './topology-labels.ts';

interface Checkpoint {
  surged?: string[];
  attempts?: [string, Attempts][];
  /** Since when the drain has waited only for workloads whose size it cannot read. */
  quietSince?: number | undefined;
}

/** How long a Kubernetes operator gets to replace its evicted pod, or half of `timeouts.drain` if that is less. */
const SUCCESSOR_MS = 300_000;
/** How often Pending pods are put to the scheduling model, which takes a list of every pod. */
const PENDING_MS = 2000;
/** How often Hetzner is asked about a server whose Node is gone. */
const SERVER_MS = 60_000;

export async function drain(context: Context, request: DrainRequest, lastCheckpoint: unknown): Promise<Probe<Drained>> {
  const host = await LockedHost.open(context, request.host);
  const name = host.nodeName;
  const surges = host.pool.drain.singleReplica === 'surge';
  // A fenced host cannot take its pods back, so its drain goes on whatever becomes of the replacement.
  const checkReplacement = replacementCheck(context, request.how === 'evict' ? request.replacement : undefined);
  const needsFence = async (node: Node | undefined): Promise<boolean> =>
    request.how === 'evict' && (!node || isDead(node, await downAfterMs(context, node), Date.now()));
  const movedPods = (): Watch[] => (host.journal.moved ?? []).map(({ namespace }) => ({ kind: PODS, namespace }));
  const checkpoint = (lastCheckpoint ?? {}) as Checkpoint;
  const state: EvictionState = { surged: new Set(checkpoint.surged), attempts: new Map(checkpoint.attempts) };
  let { quietSince } = checkpoint;
  let pendingJudgedAt = 0;
  let serverSeenAt = 0;
  let isOverdue = false;
  let toDelete: Claim[] | undefined;
  let kept: PersistentVolume[] = [];

  function waitFor(reasons: string[], ...watch: Watch[]): Blocked {
    const message = `The drain of ${name} ${isOverdue ? 'is blocked' : 'waits'}: ${capped(reasons, 3, '; ')}.`;
    return blocked('DrainBlocked', message, {
      watch: [changesOfNode(name), changesOfPodsOn(name), ...scaleDownWatches(host), ...watch],
      memo: { surged: [...state.surged], attempts: [...state.attempts], quietSince } satisfies Checkpoint,
    });
  }

  async function cordonAgain(node: Node, pods: Pod[]): Promise<Blocked> {
    const cordon = cordonOf(node);
    const tool = cordon && uncordonedBy(node, cordon, pods);
    if (!tool) throw new Failure('DrainBlocked', `Somebody has uncordoned ${name}, so its drain has stopped.`);
    await cordonHost(context, request);
    context.warn(`${name} was uncordoned, as it seems by ${tool}, and has been cordoned again.`);
    return waitFor(['it has been cordoned again']);
  }

  /** A pinned pod that runs to completion is waited for. Any other would never leave, so the drain fails at once. */
  function blockedBy(pinned: Pod[]): Blocked {
    if (!pinned.some((pod) => pod.longRunning)) return waitFor(pinned.map(whyPinned));
    throw new Failure('DrainBlocked', `The drain of ${name} has stopped: ${capped(pinned.map(whyPinned), 3, '; ')}.`);
  }

  /** A claim may have been bound since the preflight. One that is discarded goes only after its pod has. */
  async function discardData(node: Node | undefined, toMove: readonly Pod[]): Promise<Claim[]> {
    if (toDelete?.length === 0) return toDelete;
    const data = await readHostData(context, host, node, request.data);
    assertNoDataAtRisk(name, data);
    kept = data.kept;
    const unused = data.discardable.filter((claim) => !isUsedBy(claim, toMove));
    await deleteClaims(context, host, unused);
    return (toDelete = data.discardable);
  }

  /** The cloud controller deletes the Node of a server that is gone, and its pods have stopped with it. */
  async function hasLostServer(): Promise<boolean> {
    if (Date.now() < serverSeenAt + SERVER_MS) return false;
    serverSeenAt = Date.now();
    return (await lookUpServer(context, host)) === undefined;
  }

  async function movePods(round: EvictionRound): Promise<ProbeResult<Drained>> {
    const { node, toMove } = round;
    if (request.how === 'delete') {
      await deletePods(host, toMove);
      return waitFor(toMove.map((pod) => `pod ${qualified(pod)} is being deleted`));
    }
    if (toMove.every((pod) => (pod.deleteAt ?? Infinity) <= Date.now()) && (await needsFence(node)))
      return done('stuck');
    if (!node && (await hasLostServer())) return done('stuck');
    return waitFor(await evict(context, host, round, state), { kind: BUDGETS }, ...(surges ? movedPods() : []));
  }

  /** Such a workload is waited for once the host is back in service. */
  function needsHostBack({ prospect, pending }: Shortfall): boolean {
    return prospect === 'unschedulable' && pending.every((pod) => waitsForHost(pod, kept));
  }

  /** The shortfalls that are worth waiting for. */
  async function stillAwaited(all: readonly Shortfall[]): Promise<Shortfall[]> {
    const pending = all.flatMap((each) => each.pending);
    if (pending.some(({ spread }) => spread.length > 0) && Date.now() >= pendingJudgedAt + PENDING_MS) {
      await removeTopologyLabels(context, host, await readClusterState(context, host.spec), pending);
      pendingJudgedAt = Date.now();
    }
    const short = all.filter(
      (each) =>
        each.prospect !== 'unschedulable' || (host.pool.drain.unschedulable === 'block' && !needsHostBack(each)),
    );
    // The Kubernetes operator that owns such a workload may have moved too, so its time begins when all others are
    // back.
    quietSince =
      short.length > 0 && short.every(({ prospect }) => prospect === 'unknown')
        ? (quietSince ?? Date.now())
        : undefined;
    const limitMs = Math.min(SUCCESSOR_MS, context.run.timeouts.drain / 2);
    return quietSince !== undefined && Date.now() >= quietSince + limitMs ? [] : short;
  }

  async function settle(node: Node | undefined, pods: Pod[], ignored: Pod[]): Promise<ProbeResult<Drained>> {
    const staying = pods.filter((pod) => !pod.finished);
    const [short, attached] = await Promise.all([
      shortfalls(context, host.journal.moved ?? []),
      // With no Node, nothing reports the volumes as unmounted. They detach when the server goes.
      node ? attachedVolumes(context, name, staying) : [],
    ]);
    if (attached.length > 0 && (await needsFence(node))) return done('stuck');
    const reasons = [...attached, ...(await stillAwaited(short)).map(({ why }) => why)];
    if (reasons.length > 0) return waitFor(reasons, { kind: ATTACHMENTS }, ...movedPods());
    const why = (pod: Pod): string =>
      ignored.includes(pod) ? `is pinned to ${name}` : `came to ${name} despite its cordon`;
    context.warn(
      ...podsToMove(pods).map((pod) => `Pod ${qualified(pod)} ${why(pod)}, and stops with it.`),
      ...short
        .filter((each) => !needsHostBack(each))
        .map(({ moved, prospect }) =>
          prospect === 'unknown'
            ? `${workloadId(moved)} has made no pod in place of the one that left ${name}.`
            : `${workloadId(moved)} is left with a Pending pod, as drain.unschedulable allows.`,
        ),
    );
    return done('drained');
  }

  return async (deadline) => {
    isOverdue = deadline === 'passed';
    const [{ node, pods }, unfit] = await Promise.all([lookUpNodeAndPods(context, host), checkReplacement()]);
    if (unfit) return unfit;
    await assertStillUnneeded(context, host, node);
    const cordon = node?.unschedulable ? cordonOf(node) : undefined;
    if (node && !cordon) return cordonAgain(node, pods);
    const {
      movable: toMove,
      pinned,
      awaited,
      ignored,
    } = drainScope(placeOf(host, node), pods, host.pool.drain, cordon?.at);
    const discarded = await discardData(node, [...toMove, ...pinned, ...awaited]);
    // Nothing recreates a Deployment's claim, so such a pod will not start again until its owner makes a new one.
    const abandoned = toMove.filter(
      (pod) => workloadOf(pod)?.kind === 'Deployment' && discarded.some((claim) => isUsedBy(claim, [pod])),
    );
    await noteWorkloads(context, host, node, toMove, [...abandoned, ...ignored]);
    const notYetEvicted = toMove.filter((pod) => pod.deleteAt === undefined);
    if (surges) await endSurges(context, host, notYetEvicted);
    if (toMove.length > 0) return movePods({ node, pods, toMove, discarded, kept, deadline });
    if (pinned.length > 0) return blockedBy(pinned);
    // A fenced host's pods have stopped, wherever they may run.
    if (request.how === 'delete' && awaited.length > 0)
      return movePods({ node, pods, toMove: awaited, discarded, kept, deadline });
    return awaited.length > 0 ? waitFor(awaited.map(whyAwaited)) : settle(node, pods, ignored);
  };
}
