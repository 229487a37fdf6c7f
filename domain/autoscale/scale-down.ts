// Which hosts are unneeded, which of those are due to go, and why each of the others stays.
import type { StepOf } from '../../contract/activities/converge.ts';
import { grouped, own } from '../../contract/collections.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { isoTime, qualified } from '../../contract/text/words.ts';
import { budgetsOver } from '../disruption/budgets.ts';
import { doNotDisruptReasons } from '../disruption/do-not-disrupt.ts';
import { controllerOf, refusalFor, staysOnHost, workloadOf } from '../disruption/drain.ts';
import { judgeHostData } from '../disruption/host-data.ts';
import { drainScope } from '../disruption/pinned-pods.ts';
import { isCordonedByOthers, isJoining } from '../host/hosts.ts';
import type { Budget, Node, Pod } from '../objects/kubernetes.ts';
import type { PoolInventory, PresentHost } from '../plan/inventory.ts';
import { precedes, removal } from '../plan/surplus.ts';
import { costOf } from '../pool/offers.ts';
import { FirstFit } from '../scheduling/first-fit.ts';
import { unknownConstraint } from '../scheduling/plugins.ts';
import { sumOf } from '../scheduling/requests.ts';
import { hardestFirst } from '../scheduling/schedule.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import type { NodeInfo } from '../scheduling/snapshot.ts';
import { optOutsOf } from './opt-outs.ts';
import type { SimulatedCluster } from './simulate.ts';
import type { AutoscaledPool, BlockerOf, ScalingInput, ScalingVerdict } from './types.ts';

/** As in cluster-autoscaler: a host is needed while its pods ask for this much of any of its resources. */
const LEAST_UTILIZATION = 0.5;
/** Each takes a check of its data. The rest are looked at once some of these have gone. */
const MOST_UNNEEDED = 100;
const HOUR_MS = 3_600_000;
/** Left of a paid hour for the drain and the deletion. */
const REMOVAL_MS = 5 * 60_000;

export interface Removals {
  steps: StepOf<'remove'>[];
  verdicts: ScalingVerdict[];
  unneededSince: Record<string, number>;
}

interface Candidate {
  inventory: AutoscaledPool;
  host: PresentHost;
  node: Node;
  info: NodeInfo;
}

/** DaemonSets count on neither side, as they go with the host. */
function utilizationOf({ pods, allocatable, requested }: NodeInfo): number {
  const daemons = sumOf(pods.filter(staysOnHost).map(({ requests }) => requests));
  const shares = Object.entries(requested).map(
    ([name, amount]) => (amount - (daemons[name] ?? 0)) / Math.max(1, (allocatable[name] ?? 0) - (daemons[name] ?? 0)),
  );
  return Math.max(0, ...shares);
}

/** Hetzner bills each hour that has begun. A host stays until near the end of that, if this is within another `idle`. */
export function dueAt(unneededSince: number, created: number, idle: number): number {
  const earliest = unneededSince + idle;
  const untilEnd = HOUR_MS - REMOVAL_MS - ((earliest - created) % HOUR_MS);
  return untilEnd > 0 && untilEnd <= idle ? earliest + untilEnd : earliest;
}

function whyClosedBudget(pods: readonly Pod[], pool: Pool, budgets: readonly Budget[]): string | undefined {
  const surges = (pod: Pod, { expected }: Budget): boolean =>
    pool.drain.singleReplica === 'surge' && workloadOf(pod)?.kind === 'Deployment' && expected === 1;
  const [closed] = pods.flatMap((pod) =>
    pod.ready ? budgetsOver(pod, budgets).filter((budget) => budget.allowed === 0 && !surges(pod, budget)) : [],
  );
  return closed && `budget ${qualified(closed)} allows no disruption`;
}

/** All that keeps a host, but for its pods' finding no other node, and its data. */
function whyKept(
  { inventory, host, node, info }: Candidate,
  budgets: readonly Budget[],
  now: number,
): string | undefined {
  const { pool, replacements, state } = inventory;
  // Its drain may be waiting for the very room that would go.
  const hasReadyReplacement = [...replacements.values()].some(({ server }) => !isJoining(server));
  if (utilizationOf(info) >= LEAST_UTILIZATION) return 'its pods request half of it or more';
  if (
    replacements.has(host.name) ||
    hasReadyReplacement ||
    (state.rollout?.canary?.soak?.host === host.name && !state.rollout.canary.outcome)
  )
    return 'a rollout is unfinished';
  if (isCordonedByOthers(node)) return 'somebody else has cordoned it';
  if (host.server.protected) return 'its server is protected from deletion';
  const pods = info.pods.filter((pod) => pod.node === node.name);
  const { movable, pinned, awaited } = drainScope(node, pods, pool.drain);
  return (
    [
      ...optOutsOf(node, pods),
      ...doNotDisruptReasons(node, pods, now),
      ...[...pinned, ...awaited].map((pod) => `pod ${qualified(pod)} can run on no other node`),
      ...movable.flatMap((pod) => refusalFor(pod, pool.drain, { scaleDownAt: now }) ?? []),
      ...movable.flatMap((pod) => [unknownConstraint(pod) ?? []].flat().map((why) => `pod ${qualified(pod)} ${why}`)),
    ][0] ?? whyClosedBudget(movable, pool, budgets)
  );
}

/** Takes each host out of the simulation and moves its pods, or else gives why not and changes nothing. */
function hostRemover(
  simulation: Simulation,
  { cluster, claims }: ScalingInput,
): (candidate: Candidate) => string | undefined {
  const gone = new Set<NodeInfo>();
  // The fullest first, so that pods do not move to a host which could go too.
  const destinations = simulation.nodes
    .map((node) => ({ node, used: utilizationOf(node) }))
    .sort((a, b) => b.used - a.used)
    .map(({ node }) => node);
  const firstFit = new FirstFit(simulation, destinations);

  function whyNot({ inventory: { pool }, node, info }: Candidate, used: Set<NodeInfo>): string | undefined {
    // A pod that its controller binds itself never meets the scheduler, and nothing makes one with no controller again.
    const moving = info.pods.filter(
      (pod) => !staysOnHost(pod) && !pod.bypassedScheduler && (controllerOf(pod) || !pod.node),
    );
    for (const pod of moving.sort(hardestFirst).sort((a, b) => a.podAffinity.length - b.podAffinity.length)) {
      const destination = firstFit.nodeFor(pod, (each) => !gone.has(each));
      if (!destination) return `pod ${qualified(pod)} fits no other node`;
      simulation.place(pod, destination);
      used.add(destination);
    }
    const { atRisk } = judgeHostData(
      cluster.volumes,
      claims,
      { node, pool, member: true, others: simulation.nodes, pods: cluster.pods },
      'keep',
    );
    return atRisk[0] && `it has the data of ${atRisk[0].name}`;
  }

  return (candidate) => {
    const rollBack = simulation.savepoint();
    simulation.removeNode(candidate.info);
    gone.add(candidate.info);
    const used = new Set<NodeInfo>();
    const why = whyNot(candidate, used);
    if (why) {
      rollBack();
      gone.delete(candidate.info);
      for (const node of used) firstFit.reconsider(node);
    }
    return why;
  };
}

/** `waitsFor` is why no removal can begin now, whatever is due. */
export function scaleDown(
  { simulation, nodes, pools }: SimulatedCluster,
  blockerOf: BlockerOf,
  waitsFor: string | undefined,
  input: ScalingInput,
): Removals {
  const { clocks, now } = input;
  const removals: Removals = { steps: [], verdicts: [], unneededSince: {} };
  const note = (
    is: 'scale-down' | 'unneeded' | 'no-scale-down',
    { name: pool }: PoolInventory,
    { name, node }: PresentHost,
    reason: string,
  ): number => removals.verdicts.push({ is, pool, host: name, node: node?.name, reason });
  const since = ({ host }: Candidate): number => own(clocks.unneededSince, host.name) ?? now;
  const budgets = grouped(input.budgets, ({ namespace }) => namespace);

  const inService = new Set(simulation.nodes);
  const candidates = pools.flatMap((inventory) =>
    inventory.countedHosts.flatMap((host) => {
      const [node, info] = [host.node, nodes.get(host.name)];
      if (host.lock?.lockedBy) return [];
      if (node && info && host.healthy && inService.has(info)) return [{ inventory, host, node, info }];
      if (!host.healthy)
        note('no-scale-down', inventory, host, 'It is not ready, which is for `repair` or an operator to mend.');
      return [];
    }),
  );
  // Those that were unneeded before come first, so that the choice does not go back and forth.
  const rank = new Map(
    candidates.map((each) => [
      each,
      [
        since(each),
        utilizationOf(each.info),
        -(costOf(each.host.server, input.list) ?? 0),
        -((now - each.host.server.created) % HOUR_MS),
      ],
    ]),
  );
  candidates.sort((a, b) => (precedes(rank.get(a) ?? [], rank.get(b) ?? []) ? -1 : 1));

  const spare = new Map(
    pools.map(({ name, desired, autoscale, countedHosts, locks }) => {
      const leaving = locks.filter(
        ({ lockedBy, scaleDownAt, journal }) => lockedBy && scaleDownAt && journal.stage !== 'deleting',
      ).length;
      return [name, Math.min(desired, countedHosts.length) - leaving - autoscale.min];
    }),
  );
  const remove = hostRemover(simulation, input);
  let found = 0;
  for (const candidate of candidates) {
    const { inventory, host, info } = candidate;
    const { name, autoscale } = inventory;
    const overPods = [...new Set(info.pods.map(({ namespace }) => namespace))].flatMap(
      (namespace) => budgets.get(namespace) ?? [],
    );
    const why =
      ((spare.get(name) ?? 0) <= 0 ? `the pool keeps its autoscale.min of ${autoscale.min}` : undefined) ??
      whyKept(candidate, overPods, now) ??
      (found >= MOST_UNNEEDED ? `${MOST_UNNEEDED} other hosts go first` : remove(candidate));
    if (why) {
      note('no-scale-down', inventory, host, `Kept, as ${why}.`);
      continue;
    }
    found++;
    spare.set(name, (spare.get(name) ?? 0) - 1);
    removals.unneededSince[host.name] = since(candidate);
    // A pool that has only just grown does not shrink.
    const grewAt = Math.max(...inventory.presentHosts.map(({ server }) => server.created));
    const due = dueAt(Math.max(since(candidate), grewAt), host.server.created, autoscale.idle);
    const step = {
      ...removal(inventory, host, 'voluntary', `it has been unneeded since ${isoTime(since(candidate))}`),
      scaleDownAt: now,
      forCount: inventory.desired,
    };
    const blocker = blockerOf(step)?.message;
    if (blocker) note('unneeded', inventory, host, `Unneeded, and not removed now. ${blocker}`);
    else if (due > now) note('unneeded', inventory, host, `Unneeded, and removed at ${isoTime(due)} if it stays so.`);
    else if (waitsFor) note('unneeded', inventory, host, `Unneeded, and removed after ${waitsFor}.`);
    else {
      removals.steps.push(step);
      note('scale-down', inventory, host, 'Unneeded for autoscale.idle, and its pods fit on other nodes.');
    }
  }
  return removals;
}
