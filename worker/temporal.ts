// The Temporal SDK's runtime, and the worker's connection.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Logger as TemporalLogger, type LogMetadata, NativeConnection, Runtime } from '@temporalio/worker';
import { messageOf } from '../contract/text/words.ts';
import type { Log } from './log.ts';
import type { LogLevel } from './settings.ts';
import type { TemporalTarget } from './settings/temporal.ts';

const PROBE_MS = 2000;
const RETRY_MS = 2000;

/** Call it once, before anything connects to Temporal. */
export function installRuntime(log: Log): Runtime {
  const at =
    (level: 'trace' | LogLevel) =>
    (message: string, meta: LogMetadata = {}): void =>
      log[level](meta, message);
  const levels = { trace: at('trace'), debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  const logger: TemporalLogger = {
    ...levels,
    log: (level, message, meta) => levels[level.toLowerCase() as Lowercase<typeof level>](message, meta),
  };
  return Runtime.install({
    logger,
    // The command handles signals, since it has more to stop than the worker.
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
  });
}

async function connect({ connection: options, namespace }: TemporalTarget): Promise<NativeConnection> {
  const connection = await NativeConnection.connect(options);
  try {
    // A new Temporal answers before its namespace has been made, and a worker would fail on that.
    await connection.workflowService.describeNamespace({ namespace });
    return connection;
  } catch (error) {
    await connection.close();
    throw error;
  }
}

/** Gives undefined once `signal` aborts. Once connected, the SDK reconnects by itself. */
export async function awaitTemporal(
  target: TemporalTarget,
  log: Log,
  signal: AbortSignal,
): Promise<NativeConnection | undefined> {
  const where = { address: target.connection.address, namespace: target.namespace };
  while (!signal.aborted) {
    try {
      return await connect(target);
    } catch (error) {
      log.warn({ ...where, reason: messageOf(error) }, 'Waiting for Temporal');
    }
    await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
  }
  return undefined;
}

export function answers(connection: NativeConnection, namespace: string): Promise<boolean> {
  const asked = connection.withDeadline(Date.now() + PROBE_MS, () =>
    connection.workflowService.describeNamespace({ namespace }),
  );
  // The deadline bounds each try, and the SDK makes several.
  return Promise.race([asked.then(Boolean, () => false), sleep(PROBE_MS, false, { ref: false })]);
}
