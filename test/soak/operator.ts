// Plays a script's actions, and writes each run into the history.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowFailedError } from '@temporalio/client';
import { Schedules } from '../../client/schedules.ts';
import type { WorkflowType } from '../../contract/names.ts';
import { CLUSTER } from '../../sandbox/index.ts';
import { AUTOSCALER } from '../harness/autoscaling.ts';
import { failureOf } from '../harness/runs.ts';
import { until } from '../harness/until.ts';
import type { World } from '../harness/world.ts';
import { firstSpec, serverAt, type SoakRig, uploadImage, WORKLOADS } from './cluster.ts';
import type { History, Operation } from './history.ts';
import type { Action } from './script.ts';

const MOST_OPEN_RUNS = 4;
/** No run of a soak has a reason to stay open for this long. */
const RUN_MS = 600_000;
const PAUSE_MS = 3000;
const PARKS = /^(add-node|roll-.*|(delete|reboot|rebuild)-host)$/;
const OBEYED_BY = { resume: PARKS, abort: PARKS, pause: /^(converge|upgrade)-cluster$/, cancel: /./ };

export class Operator {
  /** The spec as the operator has it on disk. */
  file;
  #patch = 0;

  constructor(
    private readonly rig: SoakRig,
    private readonly history: History,
    private readonly log: (line: string) => void,
  ) {
    this.file = firstSpec(rig);
  }

  /** Gives false if there was nothing to act on. */
  async play(action: Action, world: World): Promise<boolean> {
    if (action.do === 'await-runs') await this.awaitRuns();
    else if (action.do === 'start-autoscaler') return this.startAutoscaler();
    else if (action.do === 'stop-autoscaler') return succeeds(this.#autoscaler().cancel());
    else if (action.do === 'upload-image') uploadImage(this.rig, action.version);
    else if (action.do === 'scale-workload') await until(() => this.#scale(world, action));
    else if ('run' in action) return this.#command(action.do, action.run);
    else {
      await this.awaitRuns(MOST_OPEN_RUNS - 1);
      if (action.do === 'apply') await this.#apply(action);
      else if (action.do === 'upgrade') await this.#upgrade();
      else {
        const node = action.host && serverAt(world, action.host)?.name;
        if (action.host && !node) return false;
        await this.start(action.type, { ...action.input, ...(node && { node }) });
      }
    }
    return true;
  }

  async start(type: WorkflowType, input: object) {
    const start = Date.now();
    // Temporal may be restarting.
    const { workflowId: id } = await until(() => this.rig.start(type, input as never), { timeoutMs: RUN_MS });
    const operation: Operation = { id, type, input: { ...input }, start };
    this.history.operations.push(operation);
    this.log(`${id} starts: ${JSON.stringify({ ...input, spec: undefined })}`);
    return { ended: this.#follow(operation) };
  }

  async run(type: WorkflowType, input: object) {
    const { ended } = await this.start(type, input);
    await this.awaitRuns();
    return ended;
  }

  async awaitRuns(most = 0) {
    const what = 'runs to end';
    await until(() => this.history.open().length <= most, { timeoutMs: RUN_MS, what }).catch(() => {
      throw new Error(`progress: these runs do not end: ${this.history.open().map(({ id }) => id)}`);
    });
  }

  /** Gives false if one runs. It never ends by itself, so it is no operation of the history. */
  startAutoscaler() {
    return succeeds(this.rig.start('autoscale-cluster', {}, { workflowId: AUTOSCALER }));
  }

  async endAutoscaler() {
    if (!(await succeeds(this.#autoscaler().cancel()))) return;
    const hasEnded = async () => (await this.#autoscaler().describe()).status.name !== 'RUNNING';
    await until(hasEnded, { timeoutMs: RUN_MS, what: 'the cancelled autoscaler to end' });
  }

  #autoscaler() {
    return this.rig.client.workflow.getHandle(AUTOSCALER);
  }

  async setSchedule() {
    const schedules = new Schedules(this.rig.client, this.rig.taskQueue);
    await until(() => schedules.set({ cluster: CLUSTER, when: { every: '20s' } }));
  }

  /** Ends the schedule, and puts the runs that it has started into the history. */
  async deleteSchedule() {
    await new Schedules(this.rig.client, this.rig.taskQueue).delete(`converge-${CLUSTER}`);
    await this.followScheduledRuns();
  }

  async followScheduledRuns() {
    const query = `TemporalScheduledById = "converge-${CLUSTER}"`;
    for await (const { workflowId: id, startTime, closeTime } of this.rig.client.workflow.list({ query })) {
      if (this.history.operations.some((each) => each.id === id)) continue;
      const operation = { id, type: 'converge-cluster', input: {}, start: startTime.getTime() };
      this.history.operations.push(operation);
      const ended = this.#follow(operation, closeTime?.getTime());
      if (closeTime) await ended;
    }
  }

  async #follow(operation: Operation, closedAt?: number) {
    // Past the rig's own check of a result, which takes the world to hold still.
    const handle = this.rig.client.workflow.getHandle(operation.id);
    const { message = '', ...end } = await handle.result().then(
      (value) => ({ outcome: 'ok', value, message: value.status }),
      async (error) => {
        if (!(error instanceof WorkflowFailedError)) return { outcome: 'lost', message: error.message };
        const { type, message, details } = await failureOf({ ...handle, result: () => Promise.reject(error) });
        return { outcome: type, message, value: details.at(-1) };
      },
    );
    operation.end = { at: closedAt ?? Date.now(), ...end };
    this.log(`${operation.id} ends: ${end.outcome} ${message}`);
    return { ...operation.end, message };
  }

  async #scale({ kube }: World, { name, replicas }: Extract<Action, { do: 'scale-workload' }>) {
    await kube.apply(WORKLOADS[name](replicas));
    return true;
  }

  async #apply({ pool, edit, typo }: Extract<Action, { do: 'apply' }>) {
    const spec = structuredClone(this.file);
    const before = spec.pools[pool];
    spec.pools[pool] = { ...before, ...edit, rollout: { backoff: before.rollout.backoff, ...edit.rollout } };
    if (!typo) this.file = spec;
    await this.start('converge-cluster', { spec });
  }

  async #upgrade() {
    const version = `v1.35.${this.#patch++}+k3s1`;
    this.file = { ...this.file, k3s: { ...this.file.k3s, version } };
    await this.start('upgrade-cluster', { version });
  }

  /** A run that has just closed refuses, and one that is not parked drops `resume` and `abort`. */
  async #command(command: 'resume' | 'abort' | 'pause' | 'cancel', index: number) {
    const open = this.history.open().filter(({ type }) => OBEYED_BY[command].test(type));
    const operation = open.at(index % open.length);
    if (!operation) return false;
    const handle = this.rig.client.workflow.getHandle(operation.id);
    this.log(`${operation.id} gets ${command}`);
    if (command === 'pause') void sleep(PAUSE_MS).then(() => handle.signal('resume').catch(() => {}));
    return succeeds(command === 'cancel' ? handle.cancel() : handle.signal(command));
  }
}

export function succeeds(call: Promise<unknown>) {
  return call.then(
    () => true,
    () => false,
  );
}
