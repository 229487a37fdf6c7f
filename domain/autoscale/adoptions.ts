import type { StepOf } from '../../contract/activities/converge.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { isUnusable } from '../host/hosts.ts';
import { adoptableNames } from '../plan/capacity.ts';
import { currentCost } from '../plan/size.ts';
import { hasRoomFor, type Room } from './packing.ts';
import { lessBy } from './room.ts';
import { addStep } from './scale-up.ts';
import type { AutoscaledPool, BlockerOf, ScalingInput } from './types.ts';

/** Servers that were bought for pods and never became members: a run was stopped, or they did not get ready. */
export function adoptions(
  pools: readonly AutoscaledPool[],
  start: Room,
  isWanted: boolean,
  blockerOf: BlockerOf,
  input: ScalingInput,
): { steps: StepOf<'add'>[]; room: Room } {
  let room = start;
  const steps = pools.flatMap((inventory) => {
    // The first of them make up the count, which is the planner's work.
    const names = adoptableNames(inventory).slice(Math.max(0, inventory.desired - inventory.countedHosts.length));
    const kept = inventory.kept.filter(
      ({ name, server }) => names.includes(name) && LABEL.scaleUp in server.labels && !isUnusable(server),
    );
    return (isWanted || !inventory.state.joinFailure ? kept : []).flatMap((host) => {
      const { type, location } = host.server;
      const kind = { pool: inventory.name, monthly: currentCost(host, inventory, input.list) ?? 0 };
      const step = addStep(inventory, `${input.round}.${host.name}`, {
        host: host.name,
        serverType: type,
        locations: [location],
        reason: 'its server was kept',
      });
      if (host.drift.length > 0 || blockerOf(step) || !hasRoomFor(kind, [], room)) return [];
      room = lessBy(room, [kind]);
      return [step];
    });
  });
  return { steps, room };
}
