import type { Input } from '../../contract/inputs.ts';
import type { ConvergeReport } from '../../contract/results.ts';
import { incompletePlan } from '../../domain/plan/refusals.ts';
import { clusterName, type ClusterOptions } from '../cluster-name.ts';
import { convergeOn, type ConvergeOptions } from '../confirm-and-converge.ts';
import { CommandError, EXIT } from '../errors.ts';
import { dryRunConverge, launch, type LaunchOptions } from '../launch.ts';
import { type JsonOption, show } from '../output.ts';
import { withClient } from '../session.ts';
import { revisionLines, rolloutLines } from '../text/rollout.ts';

type RestartOptions = ConvergeOptions & NonNullable<Input<'converge-cluster'>['restart']> & { cancel?: boolean };

export function restart(options: RestartOptions): Promise<number> {
  const { pool, by, olderThan, ignoreWindows, cancel } = options;
  const request = cancel ? { cancelRestart: { pool } } : { restart: { pool, by, olderThan, ignoreWindows } };
  return convergeOn(request, options, {
    source: () => 'The restart',
    withoutSteps: cancel ? 'Cancel the restart in' : 'Converge',
  });
}

export function undo(options: ConvergeOptions & { toRevision?: number; message?: string }): Promise<number> {
  const { toRevision, message } = options;
  const wording = {
    source: (report: ConvergeReport) => `Revision ${report.toRevision}`,
    withoutSteps: 'Store that revision for',
  };
  return convergeOn({ undo: { toRevision }, message }, options, wording);
}

export function pause(
  options: LaunchOptions & Pick<Input<'pause-rollout'>, 'pool' | 'for' | 'message'>,
): Promise<number> {
  const { pool, message } = options;
  return launch('pause-rollout', { pool, for: options.for, message }, options);
}

export function resume(options: LaunchOptions & { pool?: string }): Promise<number> {
  return launch('resume-rollout', { pool: options.pool }, options);
}

/** A rollout that has halted is a status like any other, so it does not make the command fail. */
export function status(options: ClusterOptions & JsonOption): Promise<number> {
  return withClient(async (client) => {
    const cluster = await clusterName(client, options);
    const [{ report }, open] = await Promise.all([
      dryRunConverge(client, { cluster }),
      client.history({ cluster, open: true, limit: 100 }),
    ]);
    // Without some of its facts, a plan leaves steps out.
    const gap = incompletePlan(report.problems);
    if (gap) throw new CommandError(gap.type, gap.message);
    const { freezes = [], rollouts = {} } = report;
    const runs = open
      .filter(({ type }) => ['converge-cluster', 'upgrade-cluster', 'create-cluster'].includes(type))
      .map(({ id }) => id);
    show(options, { cluster, freezes, rollouts, runs }, rolloutLines);
    return EXIT.success;
  });
}

export function history(options: ClusterOptions & JsonOption): Promise<number> {
  return withClient(async (client) => {
    const { report } = await dryRunConverge(client, {
      cluster: await clusterName(client, options),
      include: ['revisions'],
    });
    show(options, report.revisions ?? [], revisionLines);
    return EXIT.success;
  });
}
