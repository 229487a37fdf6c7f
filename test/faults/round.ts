// One run of a workflow, with faults at some of its requests.
import type { Exchange, Rig, Run } from '../harness/index.ts';
import './name-steps.mjs';
import { pointNamer } from './points.ts';
import type { Workflow } from './scenarios.ts';

const ANSWERS = { refused: 'refuse', 429: 429, 500: 500, hang: 'hang', 'lost-reply': 'lose-reply' } as const;
export const FAULTS = [...Object.keys(ANSWERS), 'killed', 'terminated'];

const NAME_STEPS = { NODE_OPTIONS: `--import=${new URL('name-steps.mjs', import.meta.url)}` };

/** The one worker of a cluster. Only a process of its own can be killed, but that takes seconds to start. */
export class Workers {
  #inProcess?: Awaited<ReturnType<Rig['addWorker']>>;
  #process?: Promise<Awaited<ReturnType<Rig['spawnWorker']>>>;

  constructor(private readonly rig: Rig) {}

  /** With nothing cached, so that the run makes every request. */
  async freshInProcess() {
    if (!this.#inProcess) await this.#stop();
    (this.#inProcess ??= await this.rig.addWorker()).forget();
  }

  /** Ends the worker before it, with SIGKILL if that is a process. */
  freshProcess() {
    return (this.#process = this.#stop().then(() => this.rig.spawnWorker({ env: NAME_STEPS })));
  }

  async #stop() {
    const [inProcess, process] = [this.#inProcess, this.#process];
    this.#inProcess = this.#process = undefined;
    await (await process)?.kill();
    await inProcess?.stop();
  }
}

/**
 * `choose` may give a fault for a request. Only one request of each step is picked on, so that the step gets there as
 * it would without faults. If a retry makes that request again, it may get another fault.
 *
 * Gives how the run ended, and throws if it failed: a fault that passes is no reason to.
 */
export async function playRound(
  rig: Rig,
  workers: Workers,
  { workflow, input }: { workflow: Workflow; input: object },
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
      const point = pointOf(exchange);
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
    killed: { after: () => workers.freshProcess() },
    terminated: { after: async () => (await run).terminate() },
  };
  rig.proxy.inspectors.push(chooser);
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
