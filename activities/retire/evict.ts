// Takes pods off a host: by eviction, or from one that is fenced or gone, by deletion.
import { qualified } from '../../contract/text/words.ts';
import { doNotDisruptReasons } from '../../domain/disruption/do-not-disrupt.ts';
import { describeStopping, nextWave, refusalFor, workloadId, workloadOf } from '../../domain/disruption/drain.ts';
import { afterAttempt, type Attempts, isAskDue, isRetryDue } from '../../domain/disruption/eviction-attempts.ts';
import { waitsForHost } from '../../domain/disruption/host-data.ts';
import { leavingNodes, refusalsFor, unschedulablePods } from '../../domain/disruption/relocation.ts';
import type { Claim, Node, PersistentVolume, Pod } from '../../domain/objects/kubernetes.ts';
import { PODS } from '../../kubernetes/kinds.ts';
import type { LockedHost } from '../locks/owned.ts';
import { readClusterState } from '../observe/scheduling-state.ts';
import type { Context } from '../runtime/context.ts';
import { readAllowance } from './budgets.ts';
import { surgeFor } from './surge.ts';
import { removeTopologyLabels } from './topology-labels.ts';

/** Running the scheduling model takes a list of every pod, so a refusal is reused for this long. */
const REFUSAL_MS = 2000;

export async function deletePods(host: LockedHost, pods: readonly Pod[]): Promise<void> {
  if (pods.length > 0)
    await host.write(({ kube }) => Promise.all(pods.map((pod) => kube.delete(PODS, pod, { now: true }))));
}

/** What a drain remembers from one probe to the next. */
export interface EvictionState {
  /** The Deployments that it has scaled up. */
  surged: Set<string>;
  /** By the UID of the pod. */
  attempts: Map<string, Attempts>;
  unschedulable?: { at: number; reasons: string[] };
}

export interface EvictionRound {
  node: Node | undefined;
  /** All on the host, and those of them that have to go. */
  pods: readonly Pod[];
  toMove: readonly Pod[];
  discarded: readonly Claim[];
  /** Their pods need no other node, as they wait for this one to come back. */
  kept: readonly PersistentVolume[];
  deadline: 'ahead' | 'passed';
}

/**
 * Asks whether the pods `going` can run elsewhere, and gives why not. If any pod of the host cannot, none goes: the drain
 * could not finish, and those that left would compete for the same room.
 */
async function checkEvictions(
  context: Context,
  host: LockedHost,
  round: EvictionRound,
  going: readonly Pod[],
  state: EvictionState,
): Promise<{ pods: Pod[]; reasons: string[] }> {
  const { unschedulable, surged } = state;
  if (unschedulable && Date.now() < unschedulable.at + REFUSAL_MS) return { pods: [], reasons: unschedulable.reasons };
  // A surged Deployment's second pod is scheduled already.
  const needsPlace = (pod: Pod): boolean => {
    const workload = workloadOf(pod);
    return pod.deleteAt === undefined && pod.owners.length > 0 && !(workload && surged.has(workloadId(workload)));
  };
  const all = round.toMove.filter((pod) => needsPlace(pod) && !waitsForHost(pod, round.kept));
  if (all.length === 0) return { pods: [...going], reasons: [] };

  const cluster = await readClusterState(context, host.spec);
  const leaving = leavingNodes(cluster.nodes);
  const ahead = leaving.slice(0, leaving.includes(host.nodeName) ? leaving.indexOf(host.nodeName) : undefined);
  const refused = (pods: readonly Pod[]): { pod: Pod; why: string }[] =>
    host.pool.drain.unschedulable === 'evict'
      ? []
      : unschedulablePods({ cluster, node: host.nodeName, pods, discarded: round.discarded, ahead });
  const reasons = refusalsFor(refused(all));
  if (reasons.length > 0) {
    state.unschedulable = { at: Date.now(), reasons };
    return { pods: [], reasons };
  }
  await removeTopologyLabels(context, host, cluster, all);
  // A pod with affinity for another pod of this host has to go after that one, which a budget or a later wave may still
  // keep here.
  const wave = nextWave(all);
  const early = refused(all.filter((pod) => going.includes(pod) || !wave.includes(pod))).filter(
    ({ pod }) => going.includes(pod) && pod.podAffinity.length > 0,
  );
  return {
    pods: going.filter((pod) => !early.some((each) => each.pod === pod)),
    reasons: early.map(({ pod }) => `pod ${qualified(pod)} follows the pod that its affinity asks for`),
  };
}

/** Sends the evictions, and gives the pods that are now stopping. `shared` is as `readAllowance` gave it. */
async function send(
  context: Context,
  host: LockedHost,
  pods: readonly Pod[],
  { now: allowed, shared }: { now: readonly Pod[]; shared: readonly Pod[] },
  attempts: EvictionState['attempts'],
): Promise<Pod[]> {
  const announced = shared.filter((pod) => pods.includes(pod));
  const intent = { is: 'evicting', pods: announced.map(({ uid }) => uid) } as const;
  if (pods.length === 0) {
    if (host.journal.evicting) await host.record(intent);
    return [];
  }
  return host.write(async ({ kube }) => {
    const confirmed = (await readAllowance(context, host, announced, 'all')).now;
    const sent = pods.filter((pod) => !announced.includes(pod) || confirmed.includes(pod));
    const evicted = sent.map(async (pod) => {
      const refusal = await kube.evict(pod);
      if (refusal)
        attempts.set(pod.uid, afterAttempt(attempts.get(pod.uid), refusal, allowed.includes(pod), Date.now()));
      else attempts.delete(pod.uid);
      return refusal ? [] : [pod];
    });
    return (await Promise.all(evicted)).flat();
  }, intent);
}

/** Evicts what may go now, and says what the rest waits for. */
export async function evict(
  context: Context,
  host: LockedHost,
  round: EvictionRound,
  state: EvictionState,
): Promise<string[]> {
  const { node, pods, toMove, deadline } = round;
  const { attempts, surged } = state;
  const objections = [
    ...doNotDisruptReasons(node, pods, Date.now()),
    ...toMove.flatMap((pod) => refusalFor(pod, host.pool.drain, host.snapshot) ?? []),
  ];
  if (objections.length > 0) return objections;
  const now = Date.now();
  // A pod on a dead host, or with a finalizer, may never finish stopping, and must not keep the next wave waiting.
  const isStuck = (pod: Pod): boolean =>
    pod.deleteAt !== undefined && (!node?.ready.status || (pod.finalizers.length > 0 && pod.deleteAt < now));
  const wave = nextWave(toMove.filter((pod) => !isStuck(pod))).filter((pod) => pod.deleteAt === undefined);
  for (const uid of attempts.keys()) if (!wave.some((pod) => pod.uid === uid)) attempts.delete(uid);

  const [due, surging]: [Pod[], string[]] = [[], []];
  for (const pod of wave) {
    const wait = await surgeFor(context, host, pod, surged);
    if (wait) surging.push(wait);
    else due.push(pod);
  }
  const allowance = await readAllowance(context, host, due, 'first');
  for (const { pod } of allowance.waiting) if (!attempts.has(pod.uid)) attempts.set(pod.uid, { count: 0, at: now });
  const asking = allowance.waiting.filter(
    ({ pod, mayAsk }) => mayAsk && isAskDue(attempts.get(pod.uid), now, context.run.timeouts.drain),
  );
  const going = [
    ...allowance.now.filter((pod) => isRetryDue(attempts.get(pod.uid), now)),
    ...asking.map(({ pod }) => pod),
  ];
  const cleared =
    going.length > 0 ? await checkEvictions(context, host, round, going, state) : { pods: [], reasons: [] };
  const evicted = await send(context, host, cleared.pods, allowance, attempts);

  const canBeCalledOff = host.snapshot.forCount !== undefined && !host.journal.hasEvicted;
  if (evicted.length > 0 && canBeCalledOff) await host.record({ is: 'evicted' });

  const refusalOf = (pod: Pod): string[] => {
    const refusal = attempts.get(pod.uid)?.refusal;
    return refusal ? [`pod ${qualified(pod)}: ${refusal.message}`] : [];
  };
  const waiting = allowance.waiting.filter(({ pod }) => !evicted.includes(pod));
  return [
    ...cleared.reasons,
    ...allowance.now.flatMap(refusalOf),
    ...waiting.flatMap(({ pod, why, meanwhile = why }) => [deadline === 'ahead' ? meanwhile : why, ...refusalOf(pod)]),
    ...surging,
    ...toMove
      .filter((pod) => pod.deleteAt !== undefined || evicted.includes(pod))
      .map((pod) => describeStopping(pod, now)),
    ...cleared.pods
      .filter((pod) => allowance.shared.includes(pod) && !evicted.includes(pod) && refusalOf(pod).length === 0)
      .map((pod) => `pod ${qualified(pod)} waits for another drain under its budget`),
  ];
}
