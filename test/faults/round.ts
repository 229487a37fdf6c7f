// One run of a workflow, with faults at some of its requests.
import type { WorkflowType } from '../../contract/names.ts';
import type { Exchange, Rig, Run } from '../harness/index.ts';
import { pointNamer } from './points.ts';
import type { Workers } from './workers.ts';

const ANSWERS = { refused: 'refuse', 429: 429, 500: 500, hang: 'hang', 'lost-reply': 'lose-reply' } as const;
export const FAULTS = ['killed', ...Object.keys(ANSWERS), 'terminated'];

/**
 * `choose` may give a fault for a request. Only one request of each step is picked on, so that the step gets there as
 * it would without faults. If a retry makes that request again, it may get another fault.
 *
 * Gives how the run ended, and throws if it failed: a fault that passes is no reason to.
 */
export async function playRound(
  rig: Rig,
  workers: Workers,
  { workflow, input }: { workflow: WorkflowType; input: object },
  choose: (request: string) => string | undefined,
) {
  const pointOf = pointNamer();
  const picked = new Map<string, { name: string; place: string }>();
  const chosen = new Map<Exchange, string>();
  let end: 'succeeded' | 'terminated' = 'succeeded';
  let started!: (run: Run) => void;
  const run = new Promise<Run>((resolve) => (started = resolve));

  const chooser = {
    onRequest(exchange: Exchange) {
      const point = workers.isDead(exchange) ? undefined : pointOf(exchange);
      if (!point || end === 'terminated') return;
      const target = picked.get(point.step) ?? point;
      const fault = target.place === point.place ? choose(target.name) : undefined;
      if (!fault) return;
      picked.set(point.step, target);
      chosen.set(exchange, fault);
      if (fault === 'terminated') end = 'terminated';
    },
  };
  const effects = {
    ...ANSWERS,
    killed: { after: (exchange: Exchange) => workers.killAt(exchange) },
    terminated: { after: async () => (await run).terminate() },
  };
  rig.proxy.inspectors.push(chooser);
  rig.proxy.inject({ when: (exchange) => workers.isDead(exchange), effect: 'reset' });
  for (const [fault, effect] of Object.entries(effects)) {
    rig.proxy.inject({ when: (exchange) => chosen.get(exchange) === fault, effect });
  }
  try {
    started(await rig.start(workflow, input as never));
    await (await run).result().catch(async (error) => {
      if (end !== 'terminated' || (await rig.failure(await run)).type !== 'TerminatedFailure') throw error;
    });
    return end;
  } finally {
    rig.proxy.inspectors.pop();
    rig.proxy.liftAll();
  }
}
