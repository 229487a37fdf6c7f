// The preflight's check of what would block a drain.
import type { PreflightRequest, PreflightResult } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import { budgetsOver, describeBudget } from '../../domain/disruption/budgets.ts';
import { doNotDisruptReasons } from '../../domain/disruption/do-not-disrupt.ts';
import { cannotBeDrained, refusalFor, workloadOf } from '../../domain/disruption/drain.ts';
import { hostPathWarnings } from '../../domain/disruption/host-data.ts';
import { drainScope, whyAwaited } from '../../domain/disruption/pinned-pods.ts';
import type { Claim, Node, Pod } from '../../domain/objects/kubernetes.ts';
import { BUDGETS } from '../../kubernetes/kinds.ts';
import type { HostView } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { placeOf } from './pods.ts';
import { controllerObstacles } from './refusals.ts';
import { relocationObstacles } from './relocation.ts';

/** Longhorn's and CloudNativePG's budgets are at zero until the node is cordoned, so this only warns. */
async function warnOfClosedBudgets(context: Context, { pool }: HostView, toMove: readonly Pod[]): Promise<void> {
  const budgets = toMove.length > 0 ? await context.kube.list(BUDGETS) : [];
  const surges = (pod: Pod): boolean => pool.drain.singleReplica === 'surge' && workloadOf(pod)?.kind === 'Deployment';
  const closed = toMove.flatMap((pod) =>
    budgetsOver(pod, budgets).filter(
      // Warn only of a budget that allows no disruption with all its pods healthy. Any other may just be in use by
      // another drain.
      ({ allowed, wanted, expected }) => allowed === 0 && wanted >= expected && !(surges(pod) && expected === 1),
    ),
  );
  context.warn(...closed.map((budget) => `Before the cordon, ${describeBudget(budget)}.`));
}

export async function checkDrain(
  context: Context,
  host: HostView,
  { node, pods }: { node: Node | undefined; pods: Pod[] },
  request: PreflightRequest &
    Pick<PreflightResult, 'fence' | 'onlyIn'> & { discarded: readonly Claim[]; waiting: readonly Pod[] },
): Promise<void> {
  const { drain, locations } = host.pool;
  const place = placeOf(host, node);
  const { movable, awaited } = drainScope(place, pods, drain);
  const isReplacing = request.before === 'replacing';
  const { operation } = host.snapshot;
  const isRenewal = isReplacing || operation !== undefined;
  const refusals: string[] = isRenewal ? doNotDisruptReasons(node, pods, Date.now()) : [];
  context.warn(...hostPathWarnings(place.name, pods, host.pool, operation));
  if (request.fence === 'no') {
    const obstacles = await controllerObstacles(context, place, pods, drain);
    context.warn(...obstacles.warnings);
    refusals.push(...movable.flatMap((pod) => refusalFor(pod, drain, host.snapshot) ?? []), ...obstacles.refusals);
    // An operator, such as a database's, may remove these pods after the cordon. A removal waits to see; a roll would
    // have bought a server for nothing, and a host that is to come back gives that operator no reason.
    if (isRenewal) refusals.push(...awaited.map(whyAwaited));
  }
  // Controllers may still be labelling a replacement that has joined. The drain asks before each eviction, and waits.
  if (request.replacement === undefined) {
    const wanted = request.onlyIn === undefined ? locations : [request.onlyIn];
    const fit = await relocationObstacles(context, host, {
      node: place.name,
      pods: movable.filter((pod) => !request.waiting.includes(pod)),
      discarded: request.discarded,
      locations: isReplacing ? wanted : [],
    });
    context.warn(...fit.warnings);
    if (request.fence === 'no') refusals.push(...fit.refusals);
    else context.warn(...fit.refusals.map((refusal) => `${place.name} is fenced although ${refusal}.`));
  }
  const problem = cannotBeDrained(place.name, refusals);
  if (problem) throw new Failure(problem.type, problem.message);
  if (request.fence === 'no') await warnOfClosedBudgets(context, host, movable);
}
