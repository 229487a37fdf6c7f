// Tells pods and Nodes what the autoscaler has decided. A failure here never stops a decision.
import type { Decision } from '../../domain/autoscale/decide.ts';
import { eventsOf, type ScalingEvent } from '../../domain/autoscale/report.ts';
import { ApiError, hasCode } from '../../http/api-error.ts';
import { EVENTS } from '../../kubernetes/kinds.ts';
import type { Connection, Context } from '../runtime/context.ts';

const AT_ONCE = 10;

/** By cluster: the names of the Events that are there already. */
const sent = new WeakMap<Connection, Set<string>>();

/** The rest of them follow at the next call. */
export async function postEvents(
  context: Context,
  { verdicts }: Pick<Decision, 'verdicts'>,
  most: number,
): Promise<void> {
  const events = eventsOf(verdicts, Date.now());
  const before = sent.get(context.connection);
  const done = new Set(events.map(({ metadata }) => metadata.name).filter((name) => before?.has(name)));
  sent.set(context.connection, done);
  const post = async (event: ScalingEvent): Promise<void> => {
    try {
      await context.kube.create(EVENTS, event);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.verdict === 'denied')
        context.warn(
          'The worker may not create Events beside pods, so only `fleetwright autoscale status` has its reasons. `fleetwright doctor` names the right.',
        );
      if (error.verdict === 'transient' && !hasCode(error, 'AlreadyExists')) return;
    }
    done.add(event.metadata.name);
  };
  const due = events.filter(({ metadata }) => !done.has(metadata.name)).slice(0, most);
  for (let start = 0; start < due.length; start += AT_ONCE)
    await Promise.all(due.slice(start, start + AT_ONCE).map(post));
}
