// A removal that the autoscaler has begun is called off when the host turns out to be needed.
import { Failure } from '../../contract/failures.ts';
import { whyCalledOff } from '../../domain/autoscale/call-off.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { freezesIn, freezesOf } from '../../domain/pool/freeze.ts';
import type { Watch } from '../../kubernetes/kube.ts';
import type { HostView, LockedHost } from '../locks/owned.ts';
import { requireOwnRecord } from '../observe/identity.ts';
import { readUnscheduledPods, UNSCHEDULED } from '../observe/scheduling-state.ts';
import type { Context } from '../runtime/context.ts';

/** What a wait has to watch for that. */
export function scaleDownWatches({ snapshot }: HostView): Watch[] {
  return snapshot.scaleDownAt === undefined ? [] : [UNSCHEDULED];
}

/** Any other removal goes on. The failure's compensation puts the host back in service. */
export async function assertStillUnneeded(context: Context, host: LockedHost, node: Node | undefined): Promise<void> {
  const { scaleDownAt: decidedAt, pool } = host.snapshot;
  if (decidedAt === undefined) return;
  const [pods, unscheduled, { record }] = await Promise.all([
    context.kube.podsOn(host.nodeName),
    readUnscheduledPods(context),
    requireOwnRecord(context),
  ]);
  const now = Date.now();
  const { hasEvicted = false } = host.journal;
  const freezes = freezesOf(pool, freezesIn(record, now));
  const problem = whyCalledOff({ host: host.name, decidedAt, hasEvicted, node, pods, unscheduled, freezes, now });
  if (problem) throw new Failure(problem.type, problem.message);
}
