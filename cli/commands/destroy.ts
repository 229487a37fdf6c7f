import type { DataConsent } from '../../contract/activities/retire.ts';
import { clusterName, type ClusterOptions, namedCluster } from '../cluster-name.ts';
import { endingWith, isRunOpen, withWorker } from '../embedded.ts';
import { CommandError, EXIT, usageError } from '../errors.ts';
import { follow } from '../follow.ts';
import { finish, startAndFinish } from '../launch.ts';
import { cleaned, type JsonOption, say, show, warn } from '../output.ts';
import { resultLines, stepLines } from '../text/result.ts';

export interface DestroyOptions extends JsonOption, ClusterOptions {
  confirm?: string;
  data?: DataConsent;
  dryRun?: boolean;
}

export function run(options: DestroyOptions): Promise<number> {
  const { confirm, data, dryRun } = options;
  return withWorker(async (client, worker) => {
    const cluster = (await namedCluster(options)) ?? confirm ?? (await clusterName(client, options));
    if (confirm !== undefined && confirm !== cluster)
      throw usageError(`--confirm names ${confirm}, and the cluster is ${cluster}. Nothing was changed.`);

    const plan = await follow(client, await client.start('destroy-cluster', { cluster, data, dryRun: true }), {
      quiet: true,
    });
    warn(plan.warnings);
    if (dryRun) {
      show(options, plan, resultLines);
      return EXIT.success;
    }
    if (plan.wouldDo.length > 0) say(cleaned([`To destroy ${cluster}:`, ...stepLines(plan)]).join('\n'));
    if (confirm === undefined)
      throw new CommandError('NotConfirmed', `Nothing was changed. To destroy the cluster, add --confirm ${cluster}.`);
    const id = `destroy-cluster-${cluster}`;
    const isOpen = await isRunOpen(client, id);
    if (isOpen) say(`Following ${id}, which is still at work with the --data that it was started with.`);
    return endingWith(worker, client, id, () =>
      isOpen
        ? finish(client, client.run(id), options)
        : startAndFinish(client, 'destroy-cluster', { cluster, confirm, data }, { ...options, id }),
    );
  });
}
