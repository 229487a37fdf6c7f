import { z } from 'zod';

const times = z.int().positive();
const status = z.int().min(400).max(599);

const effectSchema = z.discriminatedUnion('kind', [
  /** The API's own error body. */
  z.strictObject({ kind: z.literal('error'), status, code: z.string().min(1), message: z.string().optional() }),
  /** A proxy's page, such as a captive portal's 200 or a gateway's 404. */
  z.strictObject({ kind: z.literal('html'), status: status.or(z.literal(200)) }),
  /** No reply until the client gives up. */
  z.strictObject({ kind: z.literal('hang') }),
  z.strictObject({ kind: z.literal('reset') }),
  /** The only effect under which the request is carried out. The connection is then reset. */
  z.strictObject({ kind: z.literal('lost-reply') }),
]);

export const requestFaultSchema = z.strictObject({
  method: z.string().toUpperCase().optional(),
  /** The source of a regular expression, tested on the path after `/v1`. */
  path: z.string().refine(isPattern, 'not a regular expression'),
  /** Without it, the fault lasts until it is cleared. */
  times: times.optional(),
  effect: effectSchema,
});

export const createFaultSchema = z.strictObject({
  times: times.default(1),
  outcome: z.enum([
    // `start_server` fails, and the server stays off. If it is created stopped, its first `poweron` fails.
    'start-fails',
    // Its first `attach_to_network` fails, in the create or later, and the server stays off.
    'attach-fails',
    // If the create starts the server, it runs before its `attach_to_network` ends.
    'attaches-late',
    // `create_server` fails, and the server is gone.
    'never-exists',
    // `create_server` fails with `unknown_error`, yet the server runs.
    'unknown-error',
    // Every action succeeds, yet the server is off.
    'left-off',
    // `create_server` takes `slowMs`.
    'slow',
  ]),
  slowMs: z.int32().min(0).max(86_400_000).default(300_000),
});

export const shutdownFaultSchema = z.strictObject({ ignoreShutdown: z.union([z.int(), z.literal('all')]) });

export type FaultEffect = z.infer<typeof effectSchema>;
export type RequestFault = z.infer<typeof requestFaultSchema>;
export type CreateFault = z.infer<typeof createFaultSchema>;
export type CreateOutcome = CreateFault['outcome'];
export type Fault = RequestFault | CreateFault | z.infer<typeof shutdownFaultSchema>;

type FailingCommand = 'start_server' | 'attach_to_network' | 'rebuild_server';

function isPattern(source: string): boolean {
  try {
    new RegExp(source);
    return true;
  } catch {
    return false;
  }
}

/** What is set to go wrong. Where several faults match, the oldest applies. */
export class Faults {
  readonly #requests = new Set<RequestFault>();
  readonly #creates = new Set<CreateFault>();
  readonly #ignoringShutdown = new Set<number | 'all'>();
  readonly #failingActions = new Map<number, FailingCommand>();

  /** Returns a function that lifts the fault. */
  add(fault: RequestFault): () => void {
    const added = requestFaultSchema.parse(fault);
    this.#requests.add(added);
    return () => void this.#requests.delete(added);
  }

  /** Makes the next accepted create go wrong after its 201. */
  failNextCreate(fault: z.input<typeof createFaultSchema>): void {
    this.#creates.add(createFaultSchema.parse(fault));
  }

  /** Makes a server ignore ACPI: its `shutdown` and `reboot` actions succeed, and it runs on. */
  ignoreShutdown(server: number | 'all' = 'all'): void {
    this.#ignoringShutdown.add(server);
  }

  /** Makes the server's next rebuild end in an error, with its disk as it was. */
  failNextRebuild(server: number): void {
    this.#failingActions.set(server, 'rebuild_server');
  }

  /** The faults in force, each with the `times` that it has left. */
  list(): Fault[] {
    const shutdowns = [...this.#ignoringShutdown].map((ignoreShutdown) => ({ ignoreShutdown }));
    return structuredClone([...this.#requests, ...this.#creates, ...shutdowns]);
  }

  clear(): void {
    for (const faults of [this.#requests, this.#creates, this.#ignoringShutdown, this.#failingActions]) faults.clear();
  }

  // The rest is for the simulator, which asks as it works.

  takeRequestFault(method: string, path: string): FaultEffect | undefined {
    return take(this.#requests, (fault) => (fault.method ?? method) === method && new RegExp(fault.path).test(path))
      ?.effect;
  }

  takeCreateFault(server: number): CreateFault | undefined {
    const fault = take(this.#creates, () => true);
    if (fault?.outcome === 'start-fails') this.#failingActions.set(server, 'start_server');
    if (fault?.outcome === 'attach-fails') this.#failingActions.set(server, 'attach_to_network');
    return fault;
  }

  takeActionFault(server: number, command: FailingCommand): boolean {
    return this.#failingActions.get(server) === command && this.#failingActions.delete(server);
  }

  ignoresShutdown(server: number): boolean {
    return this.#ignoringShutdown.has(server) || this.#ignoringShutdown.has('all');
  }
}

function take<T extends { times?: number }>(faults: Set<T>, matches: (fault: T) => boolean): T | undefined {
  const fault = [...faults].find(matches);
  if (fault?.times !== undefined && --fault.times === 0) faults.delete(fault);
  return fault;
}
