import {
  type Client,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { type Command, STATUS_QUERY } from '../contract/names.ts';
import type { Status } from '../contract/status.ts';
import { ClientError, RunFailed } from './errors.ts';

/** Longer than a dead worker's runs take to move to another one. */
const ANSWER_MS = 8000;

/** The commands that each workflow type handles. Temporal would leave any other update waiting. */
const OBEYED: Partial<Record<string, Command[]>> = {
  'add-node': ['resume', 'abort'],
  'roll-worker': ['resume', 'abort'],
  'delete-host': ['resume', 'abort'],
  'reboot-host': ['resume', 'abort'],
  'rebuild-host': ['resume', 'abort'],
  'roll-control-plane': ['resume', 'abort'],
  'converge-cluster': ['pause', 'resume'],
  'upgrade-cluster': ['pause', 'resume'],
  'create-cluster': ['pause', 'resume'],
};

/** A handle on one run. */
export class Run<Result> {
  /** The workflow ID. */
  readonly id: string;
  readonly #client: Client;
  readonly #handle: WorkflowHandle;

  constructor(client: Client, id: string, runId?: string) {
    this.id = id;
    this.#client = client;
    this.#handle = client.workflow.getHandle(id, runId);
  }

  /** Waits for the end, through any parking. Throws `RunFailed`. */
  async result(): Promise<Result> {
    try {
      return (await this.#handle.result()) as Result;
    } catch (error) {
      throw error instanceof WorkflowFailedError ? new RunFailed(this.id, error.cause) : this.#explained(error);
    }
  }

  /** A worker answers this, also for a run that has ended. */
  status(): Promise<Status> {
    return this.#ask(() => this.#handle.query<Status>(STATUS_QUERY));
  }

  /** What Temporal itself knows, so it needs no worker. */
  async describe(): Promise<{ type: string; isOpen: boolean }> {
    const { type, status } = await this.#ask(() => this.#handle.describe());
    return { type, isOpen: status.name === 'RUNNING' };
  }

  /** The error that Temporal is retrying a step for. The run itself hears of it only if it lasts `timeouts.api`. */
  async retrying(): Promise<string | undefined> {
    const { pendingActivities } = (await this.#ask(() => this.#handle.describe())).raw;
    // An activity that is running again keeps its last failure, but has no next attempt.
    const failing = pendingActivities?.find(
      (each) => each.lastFailure?.applicationFailureInfo && each.nextAttemptScheduleTime,
    );
    return failing?.lastFailure?.message ?? undefined;
  }

  /** For a parked run, or a paused converge. Like `abort` and `pause`, it gives the run's answer. */
  resume(): Promise<string> {
    return this.#command('resume');
  }

  /** For a parked run. It then fails as `Aborted`. */
  abort(): Promise<string> {
    return this.#command('abort');
  }

  /** For a converge, which finishes its batch first. Other converges do no voluntary work meanwhile. */
  pause(): Promise<string> {
    return this.#command('pause');
  }

  /** Asks the run to stop at its next safe point. */
  async cancel(): Promise<void> {
    await this.#openType();
    await this.#ask(() => this.#handle.cancel());
  }

  async #command(name: Command): Promise<string> {
    const type = await this.#openType();
    if (!OBEYED[type]?.includes(name)) {
      throw new ClientError('Refused', `A run of ${type} takes no ${name}. To stop it: fleetwright cancel ${this.id}`);
    }
    return this.#ask(() => this.#handle.executeUpdate<string, []>(name));
  }

  async #openType(): Promise<string> {
    const { type, isOpen } = await this.describe();
    if (isOpen) return type;
    throw new ClientError('Refused', `The run has ended. To see how: fleetwright follow ${this.id}`);
  }

  async #ask<T>(call: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + ANSWER_MS;
    try {
      return await this.#client.withDeadline(deadline, call);
    } catch (error) {
      // Temporal gives up a little before the deadline, so that its reply arrives.
      if (Date.now() < deadline - ANSWER_MS / 4) throw this.#explained(error);
      throw new ClientError('NoWorker', `No worker answered for ${this.id}. Is \`fleetwright worker\` running?`, {
        cause: error,
      });
    }
  }

  #explained(error: unknown): unknown {
    if (error instanceof WorkflowNotFoundError) return new ClientError('NotFound', `There is no run ${this.id}.`);
    if (error instanceof WorkflowUpdateFailedError) return new ClientError('Refused', (error.cause ?? error).message);
    return error;
  }
}
