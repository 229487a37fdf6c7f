import { ClientError, type Fleetwright, type Schedule, scheduleId, type When } from '../../client/index.ts';
import { clusterName, type ClusterOptions } from '../cluster-name.ts';
import { EXIT, usageError } from '../errors.ts';
import { dryRunConverge } from '../launch.ts';
import { type JsonOption, show, warn } from '../output.ts';
import { withClient } from '../session.ts';
import { scheduleTable } from '../text/schedules.ts';

type Options = ClusterOptions & JsonOption & { id?: string; check?: boolean };
type Times = { every?: string; cron?: string; timeZone?: string };

const DONE = {
  pause: 'is paused',
  resume: 'runs again',
  trigger: 'starts a run now, unless one is under way; `fleetwright history` shows it',
  delete: 'is deleted',
};

export function set(options: Options & Times): Promise<number> {
  const when = whenOf(options);
  return withClient(async (client) => {
    const cluster = await clusterName(client, options);
    await tryOut(client, cluster);
    const schedule = await client.schedules.set({ cluster, when, id: options.id, check: options.check });
    show(options, schedule, (saved) => withLastRun([saved]));
    return EXIT.success;
  });
}

export async function list(options: JsonOption & { cluster?: string }): Promise<number> {
  const all = await withClient((client) => client.schedules.list());
  const wanted = all.filter(({ cluster }) => options.cluster === undefined || cluster === options.cluster);
  show(options, wanted, (schedules) => (schedules.length > 0 ? withLastRun(schedules) : 'There are no schedules.'));
  return EXIT.success;
}

export function acting(verb: keyof typeof DONE): (options: Options) => Promise<number> {
  return (options) =>
    withClient(async (client) => {
      const id = options.id ?? scheduleId(await clusterName(client, options), options.check);
      if (verb === 'trigger') await client.requireWorker();
      await client.schedules[verb](id);
      show(options, { id, done: verb }, (result) => `Schedule ${result.id} ${DONE[verb]}.`);
      return EXIT.success;
    });
}

function whenOf({ every, cron, timeZone }: Times): When {
  if (every !== undefined) return { every };
  if (cron !== undefined) return { cron, timeZone };
  throw usageError('Say when, with --every 10m or with --cron "0 6 * * *".');
}

/** Runs a dry run first, since a schedule for a mistyped cluster would fail for ever with nobody watching. */
async function tryOut(client: Fleetwright, cluster: string): Promise<void> {
  try {
    await dryRunConverge(client, { cluster });
  } catch (error) {
    if (!(error instanceof ClientError) || error.type !== 'NoWorker') throw error;
    warn([`No worker is running, so cluster ${cluster} was not checked, and scheduled runs will wait for one.`]);
  }
}

function withLastRun(schedules: Schedule[]): string {
  return scheduleTable(schedules, 'LAST RUN', ({ lastRun }) => lastRun ?? '-');
}
