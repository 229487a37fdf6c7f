// Which hosts to buy for the pods that are left, and why any of them gets none.
import { offerId } from '../../contract/activities/autoscale.ts';
import type { StepOf } from '../../contract/activities/converge.ts';
import { grouped } from '../../contract/collections.ts';
import type { Hold } from '../../contract/results.ts';
import { capped, isoTime, qualified } from '../../contract/text/words.ts';
import { HOSTNAME } from '../objects/selectors.ts';
import { MOST_HOSTS } from '../plan/batch.ts';
import type { PoolInventory } from '../plan/inventory.ts';
import { canaryOf } from '../plan/templates.ts';
import { preferredLocations } from '../pool/placement.ts';
import { BETWEEN_PODS, doubtAbout, filterOf, NODE_ALONE } from '../scheduling/plugins.ts';
import { podAntiAffinity } from '../scheduling/pod-affinity.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import { withHeadroom } from './headroom.ts';
import { type HostOffer, hostOffers } from './offers.ts';
import { type Bin, type HostKind, pack, type Room } from './packing.ts';
import { lessBy, roomUntilProven, whyNoRoom } from './room.ts';
import type { PodGroup } from './shapes.ts';
import type { SimulatedCluster } from './simulate.ts';
import type { AutoscaledPool, BlockerOf, ScalingInput, ScalingVerdict } from './types.ts';

/** Stands for a price that Hetzner does not give, so that such a type comes last. */
const UNPRICED = 1e6;

/** Offers that are as good as each other for these pods. They differ in location, and a create falls back through them. */
interface Kind extends HostKind {
  type: string;
  locations: string[];
  inStock: boolean;
  /** Why it cannot be bought now. */
  blocker: Hold | undefined;
}

export interface Purchases {
  steps: StepOf<'add'>[];
  /** By step ID: how many pods of each shape. */
  boughtFor: Map<string, Record<string, number>>;
  verdicts: ScalingVerdict[];
}

export function addStep(
  inventory: PoolInventory,
  key: string,
  fields: Pick<StepOf<'add'>, 'locations' | 'reason' | 'serverType' | 'host'>,
): StepOf<'add'> {
  return {
    id: `add:${inventory.name}:${key}`,
    action: 'add',
    pool: inventory.name,
    urgency: 'lost',
    canary: canaryOf(inventory),
    ...fields,
  };
}

function kindsIn(
  inventory: PoolInventory,
  groups: readonly PodGroup[],
  simulation: Simulation,
  blockerOf: BlockerOf,
  input: ScalingInput,
): Kind[] {
  const ofPool = blockerOf(addStep(inventory, 'next', { locations: [], reason: '' }));
  const blockerFor = ({ type, location }: HostOffer): Hold | undefined => {
    const soldOut = input.backOffs.find(
      ({ id, until }) => id === offerId(inventory.name, type, location) && until > input.now,
    );
    return (
      ofPool ??
      (soldOut && {
        type: 'NoCapacity',
        message: `Hetzner had none in ${location}, and is asked again at ${isoTime(soldOut.until)}.`,
      })
    );
  };
  const samples = groups.map(({ sample }) => sample);
  const isLocal = ({ topologyKey }: { topologyKey: string }): boolean => topologyKey === HOSTNAME;
  const caresForDomains = samples.some(
    ({ spread, podAffinity, podAntiAffinity }) => ![...spread, ...podAffinity, ...podAntiAffinity].every(isLocal),
  );
  const filters = samples.map((pod) => filterOf(pod, simulation, [...NODE_ALONE, podAntiAffinity]));
  const alike = grouped(hostOffers(inventory, input, simulation.nodes), (offer) => {
    const node = offer.nodeNamed('new');
    const runs = filters.map((refuses) => Number(!refuses(node))).join('');
    return JSON.stringify([
      offer.type,
      offer.monthly,
      offer.inStock,
      blockerFor(offer),
      caresForDomains && offer.location,
      runs,
      node.requested,
    ]);
  });
  return [...alike.values()].map((offers) => {
    const [{ pool, type, monthly = UNPRICED, inStock, nodeNamed }] = offers;
    return {
      pool,
      type,
      monthly,
      inStock,
      nodeNamed,
      locations: offers.map(({ location }) => location),
      blocker: blockerFor(offers[0]),
    };
  });
}

function whyNoHost(
  { sample }: PodGroup,
  kinds: readonly Kind[],
  simulation: Simulation,
  whyNot: (kind: Kind) => string,
): string {
  const tried = kinds.map((kind) => ({
    kind,
    why: simulation.trying(() => {
      const node = simulation.addNode(kind.nodeNamed('a new host'));
      return filterOf(sample, simulation, NODE_ALONE)(node) ?? filterOf(sample, simulation, BETWEEN_PODS)(node);
    }),
  }));
  const helping = tried.flatMap(({ kind, why }) => (why ? [] : [kind])).sort((a, b) => a.monthly - b.monthly);
  if (helping.length > 0) {
    const reasons = [...grouped(helping, whyNot)].map(
      ([why, [{ type, pool }]]) => `A ${type} in pool ${pool} would help. ${why}`,
    );
    return reasons.slice(0, 2).join(' ');
  }
  const byPool = [...grouped(tried, ({ kind }) => kind.pool)].map(
    ([pool, all]) =>
      `in pool ${pool} it would have ${capped([...new Set(all.map(({ why }) => why ?? ''))], 3, ', or ')}`,
  );
  const reason = `No new host would help: ${capped(byPool, 3, '; ') || 'Hetzner sells none of the types of a pool with autoscale'}.`;
  return reason + doubtAbout(sample, simulation);
}

/** The new hosts stay in the simulation, with their pods. */
export function scaleUp(
  groups: readonly PodGroup[],
  { simulation, pools }: SimulatedCluster,
  start: Room,
  blockerOf: BlockerOf,
  input: ScalingInput,
): Purchases {
  const purchases: Purchases = { steps: [], boughtFor: new Map(), verdicts: [] };
  const left = (): PodGroup[] => groups.filter(({ pods }) => pods.length > 0);
  if (left().length === 0) return purchases;
  const kinds = pools.flatMap((pool) => kindsIn(pool, left(), simulation, blockerOf, input));
  const poolOf = ({ pool }: Kind): AutoscaledPool => pools.find(({ name }) => name === pool) as AutoscaledPool;
  const boughtIn = (pool: string): StepOf<'add'>[] => purchases.steps.filter((step) => step.pool === pool);
  let room = start;

  function buy({ kind, groups: packed }: Bin<Kind>): void {
    const inventory = poolOf(kind);
    const node = simulation.addNode(kind.nodeNamed(`bought-${purchases.steps.length}`));
    const pods = packed.flatMap((group) => group.pods.splice(0, 1));
    for (const pod of pods) simulation.place(pod, node);
    const occupied = [
      ...inventory.presentHosts.map(({ server }) => server.location),
      ...boughtIn(kind.pool).flatMap(({ locations }) => locations.slice(0, 1)),
    ];
    const step = addStep(inventory, `${input.round}.${purchases.steps.length + 1}`, {
      serverType: kind.type,
      locations: preferredLocations({ ...inventory.pool, locations: kind.locations }, occupied),
      reason:
        pods.length > 0
          ? `${pods.length === 1 ? 'pod' : 'pods'} ${capped(pods.map(qualified), 3)} found no node`
          : 'the scheduler will not pack the other new hosts full',
    });
    purchases.steps.push(step);
    purchases.boughtFor.set(
      step.id,
      Object.fromEntries([...grouped(packed, ({ shape }) => shape)].map(([shape, { length }]) => [shape, length])),
    );
    purchases.verdicts.push({
      is: 'scale-up',
      pool: kind.pool,
      pods,
      reason: `Pool ${kind.pool} gets a ${kind.type}, of the cheapest set of hosts that fits.`,
    });
    room = lessBy(room, [kind]);
  }

  // Hetzner's stock flag is only a hint, so what it lists as sold out is still tried for pods that nothing else fits.
  for (const inStock of [true, false]) {
    const usable = kinds.filter((kind) => !kind.blocker && kind.inStock === inStock);
    if (usable.length === 0 || left().length === 0 || purchases.steps.length >= MOST_HOSTS) continue;
    const bins = withHeadroom(pack(left(), usable, simulation, room), usable, simulation, room);
    // The whole set is chosen first, or a pool that has no ready host yet would lose its pods to a dearer one.
    const trials = new Map(pools.map((pool) => [pool.name, roomUntilProven(pool)]));
    for (const bin of bins) if (boughtIn(bin.kind.pool).length < (trials.get(bin.kind.pool) ?? 0)) buy(bin);
    if (bins.some(({ kind }) => boughtIn(kind.pool).length >= (trials.get(kind.pool) ?? 0))) break;
  }

  const whyNot = (kind: Kind): string => {
    const why = whyNoRoom(kind, poolOf(kind), room, boughtIn(kind.pool).length, input);
    return why ? `But ${why}.` : (kind.blocker?.message ?? 'It is bought after the hosts that are being bought now.');
  };
  for (const group of left()) {
    const reason = whyNoHost(group, kinds, simulation, whyNot);
    purchases.verdicts.push({ is: 'no-scale-up', pool: null, pods: group.pods, reason });
  }
  return purchases;
}
