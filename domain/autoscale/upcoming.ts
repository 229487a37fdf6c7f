// The hosts that are on their way, or on their way back. Pods that will fit those get no other.
import type { StepOf } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import { staysOnHost } from '../disruption/drain.ts';
import { isJoining, isUnusable, replacedId } from '../host/hosts.ts';
import type { PoolInventory, PresentHost } from '../plan/inventory.ts';
import { isOverdue } from '../plan/operations.ts';
import type { HostLock } from '../plan/types.ts';
import { type Offer, offersFor } from '../pool/offers.ts';
import type { Simulation } from '../scheduling/simulation.ts';
import { type NodeInfo, withPods } from '../scheduling/snapshot.ts';
import { pendingSince } from './call-off.ts';
import { hasSettled } from './learning.ts';
import { nodeMaker } from './offers.ts';
import { unschedulableSince } from './shapes.ts';
import type { ScalingInput } from './types.ts';

/** By then a pending pod has called a scale-down off, unless that is in a hook, which nothing interrupts. */
const CALL_OFF_MS = 60_000;

export interface Upcoming extends Pick<Offer, 'type' | 'location'> {
  inventory: PoolInventory;
  /** Undefined for one that has yet to be named. */
  name: string | undefined;
  node: string | undefined;
}

/** Locks of new hosts whose server is not there yet. */
export function ordersIn({ locks, presentHosts }: PoolInventory): HostLock[] {
  return locks.filter(
    ({ host, order, lockedBy, journal }) =>
      order &&
      lockedBy &&
      !['stopping', 'deleting', 'gone'].includes(journal.stage) &&
      !presentHosts.some(({ name }) => name === host),
  );
}

function isComing({ server, lock }: PresentHost, { spec, now, cluster }: ScalingInput): boolean {
  if (!lock?.lockedBy || lock.journal.stage !== 'running') return false;
  if (isJoining(server))
    return (
      !isUnusable(server) &&
      lock.order !== undefined &&
      (lock.isInFlight === true || now - server.created < spec.timeouts.ready)
    );
  if (lock.operation) return !lock.journal.operation || !isOverdue(lock.journal.operation, { spec, now });
  return (
    lock.scaleDownAt !== undefined &&
    pendingSince(lock.scaleDownAt, cluster.pods).every((pod) => now - unschedulableSince(pod) < CALL_OFF_MS)
  );
}

/** `adds` are the steps that are about to begin. */
export function upcomingIn(inventory: PoolInventory, adds: readonly StepOf<'add'>[], input: ScalingInput): Upcoming[] {
  // The pods of a host that runs will take the room of its replacement.
  const isSpokenFor = (replaces: number | undefined): boolean =>
    inventory.presentHosts.some(({ server, healthy }) => server.id === replaces && healthy);
  const firstChoice = (locations: readonly string[]): Pick<Offer, 'type' | 'location'>[] =>
    offersFor(inventory.template, locations, input.list, input.now).slice(0, 1);
  const mine = adds.filter(({ pool }) => pool === inventory.name);
  const isSettling = (host: PresentHost): boolean =>
    own(inventory.state.autoscaling?.boughtFor ?? {}, host.name) !== undefined &&
    host.healthy &&
    !hasSettled(host, input.now);
  const withServer = inventory.presentHosts.filter(
    (host) =>
      mine.some((step) => step.host === host.name) ||
      isSettling(host) ||
      (isComing(host, input) && !(isJoining(host.server) && isSpokenFor(replacedId(host.server)))),
  );
  return [
    ...withServer.map(({ name, node, server: { type, location } }) => ({ name, node: node?.name, type, location })),
    ...ordersIn(inventory).flatMap(({ host, order, journal }) => {
      if (!order || isSpokenFor(journal.replaces)) return [];
      const [offer] = order.type ? [{ ...order, type: order.type }] : firstChoice([order.location]);
      return offer ? [{ ...offer, ...journal.candidate, name: host, node: host }] : [];
    }),
    ...mine
      .filter((step) => !withServer.some(({ name }) => name === step.host))
      .flatMap(({ locations }) =>
        firstChoice(locations).map((offer) => ({ ...offer, name: undefined, node: undefined })),
      ),
  ].map((each) => ({ ...each, inventory }));
}

/** Each gets its node as it will be once it is in service: without a cordon or start-up taints, and with its DaemonSets. */
export function addUpcoming(
  simulation: Simulation,
  all: readonly Upcoming[],
  input: ScalingInput,
): Map<NodeInfo, Upcoming> {
  const registered = new Map(simulation.nodes.map((node) => [node.name, node]));
  return new Map(
    all.flatMap((upcoming, index) => {
      const expected = nodeMaker(
        upcoming.inventory,
        upcoming,
        input,
        simulation.nodes,
      )?.(upcoming.node ?? upcoming.name ?? `upcoming-${index}`);
      if (!expected) return [];
      const real = registered.get(expected.name);
      if (real) simulation.removeNode(real);
      // A device plugin reports its resource some time after the kubelet has reported its own.
      const reported = Object.entries(real?.allocatable ?? {}).filter(([, amount]) => amount > 0);
      const allocatable = { ...expected.allocatable, ...Object.fromEntries(reported) };
      const node = withPods(
        {
          ...expected,
          labels: { ...expected.labels, ...real?.labels },
          allocatable,
        },
        [...expected.pods, ...(real?.pods.filter((pod) => !staysOnHost(pod)) ?? [])],
      );
      return [[simulation.addNode(node), upcoming] as const];
    }),
  );
}
