// What creating a cluster buys, and in which order.
import type { RunFacts } from '../../contract/activities/converge.ts';
import type { Problem } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import type { Purchase } from '../../contract/results.ts';
import { effectiveSpec, ownNames } from '../../contract/spec/effective.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { capped } from '../../contract/text/words.ts';
import { API_PORT } from '../control-plane/access.ts';
import { capacitySteps } from '../plan/capacity.ts';
import { type Spending, spendingOf } from '../plan/cost.ts';
import { factsUnder, whyOverLimit } from '../plan/limits.ts';
import { inventoriesOf } from '../plan/planner.ts';
import type { Observation } from '../plan/types.ts';
import { type PriceList, sum } from '../pool/offers.ts';
import { wantedCharts } from './add-ons.ts';
import { balancerCost, type Infrastructure, LOAD_BALANCER_TYPE } from './infrastructure.ts';

/** Every host of the spec, as the planner would add them to a cluster that has none. */
export function purchasesFor(
  record: ClusterRecord,
  list: PriceList,
  now: number,
): Spending & { refusal: Problem | undefined } {
  const observation: Observation = {
    identity: { cluster: record.cluster, clusterUid: '' },
    hosts: [],
    locks: [],
    tokens: [],
    volumes: [],
    groups: [],
    firewalls: [],
    loads: new Map(),
    createsBlocked: new Map(),
    busy: new Map(),
  };
  const run: RunFacts = { startedAt: now, approved: undefined, brakes: 'on', failed: [], proven: [] };
  const input = { ...factsUnder(record, { observation, now }), run };
  const steps = inventoriesOf(input).flatMap((inventory) => capacitySteps(inventory, input));
  const { buys, cost, warnings } = spendingOf(steps, input, list);
  const location = input.spec.controlPlane?.locations[0] ?? '';
  const balancer = balancerCost({ type: LOAD_BALANCER_TYPE, location }, list.prices);
  const unpriced =
    cost && balancer === undefined
      ? ['Hetzner gives no price for the load balancer, so the monthly cost leaves that out.']
      : [];
  return {
    buys,
    cost: cost && { ...cost, after: sum([cost.after, balancer ?? 0]) },
    warnings: [...warnings, ...unpriced],
    refusal: whyOverLimit(input, list),
  };
}

/** `written` is the spec as parsed, and `spec` the effective one. */
export function creationSteps(written: Spec, own: Infrastructure, buys: readonly Purchase[]): string[] {
  const spec = effectiveSpec(written);
  const names = ownNames(spec);
  const hostsOf = (pool: string): string[] =>
    buys.filter((each) => each.pool === pool).map(({ count, type, location }) => `${count} ${type} in ${location}`);
  const charts = wantedCharts({ spec, clusterUid: '', installed: [] }).map(
    ({ name, spec }) => `${name} ${spec.version}`,
  );
  const steps = [
    !own.firewall &&
      `make firewall ${names.firewall}, which opens only port ${API_PORT}, to ${capped(spec.api?.allowedRanges ?? [])}`,
    !own.network && !written.hetzner.network && `make network ${names.network}`,
    !own.balancer && `make the ${spec.api?.loadBalancer} load balancer ${names.loadBalancer}`,
    (own.stage ?? 'prepared') === 'prepared' && `start k3s ${spec.k3s.version} on a first server`,
    `install ${charts.join(', ')}`,
    ...Object.keys(spec.pools).map(
      (pool) =>
        hostsOf(pool).length > 0 &&
        `bring ${pool === CONTROL_PLANE ? 'the control plane' : `pool ${pool}`} to ${hostsOf(pool).join(', ')}`,
    ),
    "replace the first server, as its user data has the cluster's keys",
  ];
  return steps.filter((step) => step !== false);
}
