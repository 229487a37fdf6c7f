// When a scale-down that has begun is called off.
import type { Problem } from '../../contract/failures.ts';
import type { Freeze } from '../../contract/results.ts';
import { qualified } from '../../contract/text/words.ts';
import { podsToMove } from '../disruption/drain.ts';
import type { Node, Pod } from '../objects/kubernetes.ts';
import { optOutsOf } from './opt-outs.ts';
import { needsHost, unschedulableSince } from './shapes.ts';

/** An evicted pod's successor is often unschedulable for a moment, while its predecessor stops. */
const SUCCESSOR_MS = 30_000;

/** Those that the scheduler has given up on since the scale-down was decided. Kubernetes cuts times to whole seconds. */
export function pendingSince(at: number, pods: readonly Pod[]): Pod[] {
  return pods.filter((pod) => needsHost(pod) && unschedulableSince(pod) + 1000 > at);
}

export interface ScaleDownFacts {
  host: string;
  decidedAt: number;
  hasEvicted: boolean;
  node: Node | undefined;
  /** Those on the host, and those on no node. */
  pods: readonly Pod[];
  unscheduled: readonly Pod[];
  freezes: readonly Freeze[];
  now: number;
}

export function whyCalledOff(facts: ScaleDownFacts): Problem | undefined {
  const { host, decidedAt, hasEvicted, node, pods, freezes, now } = facts;
  const pending = pendingSince(decidedAt, facts.unscheduled);
  const arrived = podsToMove(pods).filter(({ created }) => created > decidedAt);
  const [why] = [
    ...(node ? optOutsOf(node, pods) : []),
    ...(hasEvicted
      ? []
      : [
          ...pending.map((pod) => `pod ${qualified(pod)} has turned up pending`),
          ...arrived.map((pod) => `pod ${qualified(pod)} has come to it`),
          ...freezes.map(() => 'rollouts have been paused'),
        ]),
  ];
  if (why) return { type: 'Aborted', message: `${host} stays, as ${why}.` };
  // This type has the host left alone for `rollout.backoff`, or the same pods would be evicted again after `idle`.
  const stuck = pending.find((pod) => now - unschedulableSince(pod) >= SUCCESSOR_MS);
  return (
    stuck && {
      type: 'DrainBlocked',
      message: `${host} stays, as pod ${qualified(stuck)} has found no node since its drain began.`,
    }
  );
}
