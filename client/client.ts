import { randomBytes } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { type Input, parseInput } from '../contract/inputs.ts';
import type { WorkflowType } from '../contract/names.ts';
import type { DryRunResult, Results } from '../contract/results.ts';
import { ensureAutoscaler, openAutoscalers } from './autoscaler.ts';
import { history, type HistoryEntry, type HistoryFilter } from './history.ts';
import { type Memo, memoOf, summaryOf } from './memo.ts';
import { Run } from './run.ts';
import { Schedules } from './schedules.ts';
import { knownClusters } from './visibility.ts';
import { hasWorker, requirePickUp, requireWorker } from './workers.ts';

/** What a run gives, by its type and by whether it is a dry run. A converge gives its report either way. */
export type ResultOf<T extends WorkflowType, Dry extends boolean = false> = T extends 'converge-cluster'
  ? Results[T]
  : Dry extends true
    ? DryRunResult
    : Results[T];

export interface StartOptions {
  /** Default: the type, what the run is about, and a random ending. */
  id?: string;
  /** Queue the run even though no worker polls now. */
  withoutWorker?: boolean;
}

interface Settings {
  taskQueue: string;
  startedBy: string;
  close: () => Promise<void>;
}

/** `connect` makes one. */
export class Fleetwright {
  /** For whatever this class does not cover. */
  readonly temporal: Client;
  readonly taskQueue: string;
  readonly schedules: Schedules;
  readonly close: () => Promise<void>;
  readonly #startedBy: string;

  constructor(temporal: Client, { taskQueue, startedBy, close }: Settings) {
    this.temporal = temporal;
    this.taskQueue = taskQueue;
    this.schedules = new Schedules(temporal, taskQueue);
    this.close = close;
    this.#startedBy = startedBy;
  }

  /** Starts nothing if the input is not valid, or if there is no worker: the run would begin at some unknown time. */
  async start<T extends WorkflowType, Dry extends boolean = false>(
    type: T,
    input: Input<T> & { dryRun?: Dry | undefined },
    { id, withoutWorker = false }: StartOptions = {},
  ): Promise<Run<ResultOf<T, Dry>>> {
    parseInput(type, [input]);
    if (!withoutWorker) await this.requireWorker();
    const memo = memoOf(input, this.#startedBy);
    const handle = await this.temporal.workflow.start(type as string, {
      taskQueue: this.taskQueue,
      workflowId: id ?? readableId(type, memo),
      args: [input],
      memo,
      staticSummary: summaryOf(type, memo),
    });
    if (!withoutWorker) await requirePickUp(this.temporal, this.taskQueue, handle);
    return this.run(handle.workflowId);
  }

  /** A handle on a run that was started in any way. */
  run<Result = unknown>(id: string): Run<Result> {
    return new Run(this.temporal, id);
  }

  /** Starts `autoscale-cluster`, unless the cluster has one. */
  async startAutoscaler(cluster: string): Promise<{ id: string; outcome: 'started' | 'already-running' }> {
    parseInput('autoscale-cluster', [{ cluster }]);
    await this.requireWorker();
    return ensureAutoscaler(this.temporal, this.taskQueue, cluster, this.#startedBy);
  }

  /** The open runs of `autoscale-cluster`: one or none, unless two were started in the same moment. */
  async autoscalers(cluster: string): Promise<Run<never>[]> {
    return (await openAutoscalers(this.temporal, this.taskQueue, cluster)).map((id) => this.run<never>(id));
  }

  history(filter: HistoryFilter = {}): Promise<HistoryEntry[]> {
    return history(this.temporal, this.taskQueue, filter);
  }

  /** The clusters of the open and the successful runs that Temporal still lists. */
  clusters(): Promise<string[]> {
    return knownClusters(this.temporal, this.taskQueue);
  }

  hasWorker(): Promise<boolean> {
    return hasWorker(this.temporal, this.taskQueue);
  }

  /** Throws `NoWorker` unless one polls within a few seconds. */
  requireWorker(): Promise<void> {
    return requireWorker(this.temporal, this.taskQueue);
  }
}

function readableId(type: WorkflowType, { cluster, target, dryRun }: Memo): string {
  const about = target?.startsWith(`${cluster}-`) ? [target] : [cluster, target];
  const words = [dryRun && 'dry-run', type, ...about].filter(Boolean).join('-');
  return `${words.replaceAll('/', '-').slice(0, 100)}-${randomBytes(4).toString('hex')}`;
}
