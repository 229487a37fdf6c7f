// For tests of the autoscaler.
import type { AutoscalerStatus, ScalingDecision } from '../../contract/autoscaling.ts';
import type { Status } from '../../contract/status.ts';
import type { Server } from '../../domain/objects/cloud.ts';
import { isReady } from '../../sandbox/kube/objects.ts';
import { CLUSTER } from '../../sandbox/names.ts';
import type { Rig } from './rig.ts';

export const AUTOSCALER = `autoscale-cluster-${CLUSTER}`;

/** For `deployment`, `pod` and the like. */
export function asking(cpu: string, more: object = {}) {
  return { containers: [{ name: 'main', image: 'simulated', resources: { requests: { cpu } } }], ...more };
}

export function autoscalerRun(rig: Rig) {
  return rig.client.workflow.getHandle(AUTOSCALER);
}

export function autoscalerWhen(rig: Rig, wanted: (status: AutoscalerStatus) => unknown) {
  return rig.until(
    async () => {
      const { autoscaler } = await autoscalerRun(rig).query<Status>('status');
      if (autoscaler && wanted(autoscaler)) return autoscaler;
      throw new Error(`The autoscaler says: ${JSON.stringify(autoscaler, null, 1)}`);
    },
    { what: `the autoscaler's status to be ${wanted}` },
  );
}

/** Waits for a decision of this kind whose reason matches. */
export function decided(rig: Rig, kind: ScalingDecision['is'], reason: RegExp) {
  return autoscalerWhen(rig, ({ decisions }) => decisions.some((each) => each.is === kind && reason.test(each.reason)));
}

/** Waits until no step is under way, and the pools have these counts. */
export function scaledTo(rig: Rig, counts: Record<string, number>) {
  return autoscalerWhen(
    rig,
    ({ pools, actions }) =>
      actions.every(({ state }) => state !== 'running') &&
      Object.entries(counts).every(([pool, count]) => pools[pool]?.count === count),
  );
}

export async function allRunning(rig: Rig, app: string, replicas: number) {
  await rig.until(async () => (await rig.pods(app)).filter(isReady).length === replicas, {
    what: `${replicas} pods of ${app} to be ready`,
  });
}

/** The observer lets these go without a replacement, and no others. */
export function mayGo(rig: Rig, ...servers: Server[]) {
  for (const server of servers) rig.observer.mayGoUnreplaced(server);
}
