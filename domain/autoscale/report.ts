// A decision as operators read it: in the status, in a dry run, and in Events.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import {
  describeDecision,
  SCALING_DECISIONS,
  type ScalingDecision,
  type ScalingReport,
} from '../../contract/autoscaling.ts';
import { grouped } from '../../contract/collections.ts';
import { digest } from '../../contract/stored/digest.ts';
import { isoTime, qualified } from '../../contract/text/words.ts';
import type { Decision } from './decide.ts';
import type { ScalingVerdict } from './types.ts';

const MOST_OF_A_KIND = 10;
const MOST_NAMES = 3;
const LONGEST_MESSAGE = 1000;
/** The API server drops an Event after an hour. */
const REPEAT_MS = 30 * 60_000;

export function scalingReport({ pools, verdicts }: Decision): ScalingReport {
  const decisions = [...grouped(verdicts, ({ is, pool, reason }) => `${is} ${pool} ${reason}`).values()].map(
    (alike) => {
      const [{ is, pool, reason }] = alike;
      const names = alike
        .flatMap((verdict) => ('pods' in verdict ? verdict.pods.map(qualified) : [verdict.host]))
        .sort();
      return {
        is,
        pool,
        count: names.length,
        names: names.slice(0, MOST_NAMES),
        reason: reason.slice(0, LONGEST_MESSAGE),
      };
    },
  );
  const order = ({ is }: ScalingDecision): number => SCALING_DECISIONS.indexOf(is);
  const sorted = decisions
    .filter(({ count }) => count > 0)
    .sort((a, b) => order(a) - order(b) || b.count - a.count || (a.reason < b.reason ? -1 : 1));
  // Each kind gets its share, or pods that wait for fifty hosts would hide one that gets none.
  const shown = [...grouped(sorted, ({ is }) => is).values()].flatMap((some) => {
    const rest = some.slice(MOST_OF_A_KIND);
    const count = rest.reduce((total, each) => total + each.count, 0);
    const others = rest
      .slice(0, 1)
      .map((first) => ({ ...first, pool: null, count, reason: `${rest.length} further reasons.` }));
    return rest.length > 1 ? [...some.slice(0, MOST_OF_A_KIND), ...others] : some;
  });
  return { pools, decisions: shown };
}

export function dryRunOf(decision: Decision): { steps: string[]; warnings: string[] } {
  const { decisions } = scalingReport(decision);
  const lineOf = (step: PlannedStep): string =>
    step.action === 'add' && step.serverType && !step.host
      ? `add a ${step.serverType} in ${step.locations[0]} to pool ${step.pool}, as ${step.reason}`
      : `${step.action} ${step.host ?? `in pool ${step.pool}`}, as ${step.reason}`;
  const unneeded = decision.verdicts.flatMap((verdict) =>
    verdict.is === 'unneeded' ? [`watch ${verdict.host}: ${verdict.reason.replace(/\.$/, '')}`] : [],
  );
  return {
    steps: [...decision.steps.map(lineOf), ...unneeded],
    warnings: decisions.filter(({ is }) => is === 'no-scale-up').map(describeDecision),
  };
}

/** cluster-autoscaler's reasons where it has one, so that dashboards and alerts carry over. A host that is kept gets none. */
const EVENT_REASONS: Partial<Record<ScalingVerdict['is'], string>> = {
  'scale-up': 'TriggeredScaleUp',
  'awaiting-host': 'AwaitingHost',
  'no-scale-up': 'NotTriggerScaleUp',
  'scale-down': 'ScaleDown',
  unneeded: 'Unneeded',
};

export type ScalingEvent = { metadata: { namespace: string; name: string } } & Record<string, unknown>;

/** The same verdict gives the same name for a while, so that an Event which is sent again is not stored twice. */
export function eventsOf(verdicts: readonly ScalingVerdict[], now: number): ScalingEvent[] {
  return verdicts.flatMap((verdict) => {
    const reason = EVENT_REASONS[verdict.is];
    if (!reason) return [];
    const objects =
      'pods' in verdict
        ? verdict.pods.map(({ namespace, name, uid }) => ({ kind: 'Pod', namespace, name, uid }))
        : [
            {
              kind: 'Node',
              namespace: undefined,
              name: verdict.node ?? verdict.host,
              uid: verdict.node ?? verdict.host,
            },
          ];
    return objects.map((object) => {
      // Which of the hosts on their way a pod is counted on changes as others arrive, and is no news.
      const news = [object.uid, reason, verdict.is !== 'awaiting-host' && verdict.reason, Math.floor(now / REPEAT_MS)];
      return {
        metadata: { namespace: object.namespace ?? 'default', name: `fleetwright.${digest(news)}` },
        involvedObject: { apiVersion: 'v1', ...object },
        type: verdict.is === 'no-scale-up' ? 'Warning' : 'Normal',
        reason,
        message: verdict.reason.slice(0, LONGEST_MESSAGE),
        source: { component: 'fleetwright' },
        firstTimestamp: isoTime(now),
        lastTimestamp: isoTime(now),
        count: 1,
      };
    });
  });
}
