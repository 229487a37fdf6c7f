import { outcomeById } from '../../client/history.ts';
import type { Fleetwright } from '../../client/index.ts';
import { hasEnded } from '../../contract/status.ts';
import { clusterName, type ClusterOptions } from '../cluster-name.ts';
import { EXIT } from '../errors.ts';
import { dryRunConverge } from '../launch.ts';
import { type JsonOption, show, warn } from '../output.ts';
import { withClient } from '../session.ts';
import { type OpenRun, type ScheduleStatus, statusLines } from '../text/status.ts';

export function run(options: ClusterOptions & JsonOption): Promise<number> {
  return withClient(async (client) => {
    const cluster = await clusterName(client, options);
    const { report, failure } = await dryRunConverge(client, { cluster, include: ['holds'] });
    warn(report.warnings);
    const error = failure && { type: failure.type, message: failure.message };
    const [runs, schedules] = await Promise.all([openRuns(client, cluster), schedulesOf(client, cluster)]);
    show(options, { error, cluster, ...report, runs, schedules }, statusLines);
    return failure ? EXIT.failure : EXIT.success;
  });
}

async function openRuns(client: Fleetwright, cluster: string): Promise<OpenRun[]> {
  const listed = await client.history({ cluster, open: true, limit: 100 });
  const runs = listed.map(async (entry) => {
    const run = client.run(entry.id);
    return { ...entry, status: await run.status().catch(() => null) };
  });
  // The list lags, so a run may have ended since.
  return (await Promise.all(runs)).filter(({ status }) => !status || !hasEnded(status.phase));
}

async function schedulesOf(client: Fleetwright, cluster: string): Promise<ScheduleStatus[]> {
  const schedules = (await client.schedules.list()).filter((schedule) => schedule.cluster === cluster);
  return Promise.all(
    schedules.map(async (schedule) => ({
      ...schedule,
      lastOutcome: schedule.lastRun === null ? null : await outcomeById(client.temporal, schedule.lastRun),
    })),
  );
}
