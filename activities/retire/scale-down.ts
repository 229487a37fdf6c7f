// The removal of a surplus or unneeded host is called off when the host turns out to be needed.
import { Failure } from '../../contract/failures.ts';
import { whyCalledOff } from '../../domain/autoscale/call-off.ts';
import type { Node } from '../../domain/objects/kubernetes.ts';
import { whyWantedAgain } from '../../domain/pool/count.ts';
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
  const { scaleDownAt: decidedAt, forCount, pool } = host.snapshot;
  const { hasEvicted = false } = host.journal;
  if (decidedAt === undefined && (forCount === undefined || hasEvicted)) return;
  const { record } = await requireOwnRecord(context);
  const wanted = !hasEvicted && whyWantedAgain(record, host.snapshot);
  if (wanted) throw new Failure('Aborted', `${host.name} stays, as ${wanted}.`);
  if (decidedAt === undefined) return;
  const [pods, unscheduled] = await Promise.all([context.kube.podsOn(host.nodeName), readUnscheduledPods(context)]);
  const now = Date.now();
  const freezes = freezesOf(pool, freezesIn(record, now));
  const problem = whyCalledOff({ host: host.name, decidedAt, hasEvicted, node, pods, unscheduled, freezes, now });
  if (problem) throw new Failure(problem.type, problem.message);
}
