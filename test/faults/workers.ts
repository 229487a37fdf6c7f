// The one worker of a cluster in the sweep, and its deaths.
import { CompleteAsyncError } from '@temporalio/activity';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import type { Exchange, Rig } from '../harness/index.ts';
import './name-steps.mjs';

const NAME_STEPS = { NODE_OPTIONS: `--import=${new URL('name-steps.mjs', import.meta.url)}` };

export class Workers {
  #inProcess?: Awaited<ReturnType<Rig['addWorker']>>;
  #process?: Promise<Awaited<ReturnType<Rig['spawnWorker']>>>;
  readonly #deadAttempts = new Set<string>();

  constructor(private readonly rig: Rig) {}

  /** With nothing cached, so that the run makes every request. */
  async freshInProcess() {
    if (!this.#inProcess) await this.#stop();
    this.#inProcess ??= await this.rig.addWorker({ options: { interceptors: { activity: [this.#silenceDead] } } });
    this.#inProcess.forget();
  }

  freshProcess() {
    return (this.#process = this.#stop().then(() => this.rig.spawnWorker({ env: NAME_STEPS })));
  }

  /**
   * A process gets SIGKILL, and a successor. That takes seconds of CPU, so a worker in this process only plays dead:
   * its caches are lost, and neither the APIs nor Temporal hear from the attempt again.
   */
  async killAt({ activity }: Exchange) {
    if (!this.#inProcess) return void (await this.freshProcess());
    this.#deadAttempts.add(`${activity!.id} ${activity!.attempt}`);
    this.#inProcess.forget();
  }

  isDead({ activity }: Pick<Exchange, 'activity'>) {
    return activity !== undefined && this.#deadAttempts.has(`${activity.id} ${activity.attempt}`);
  }

  readonly #silenceDead: ActivityInterceptorsFactory = (context) => {
    const { heartbeat } = context;
    const { activityType: type, workflowExecution, activityId, attempt } = context.info;
    const isDead = () => this.isDead({ activity: { type, id: `${workflowExecution!.runId}/${activityId}`, attempt } });
    Object.assign(context, { heartbeat: (details: unknown) => isDead() || heartbeat(details) });
    const reportNothing = () => (isDead() ? Promise.reject(new CompleteAsyncError()) : undefined);
    return { inbound: { execute: (input, next) => next(input).finally(reportNothing) } };
  };

  async #stop() {
    const [inProcess, process] = [this.#inProcess, this.#process];
    this.#inProcess = this.#process = undefined;
    await (await process)?.kill();
    await inProcess?.stop();
  }
}
