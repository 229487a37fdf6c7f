import { RunFailed } from '../../client/index.ts';
import { AFTER_CANCELLED_CONVERGE } from '../../contract/text/advice.ts';
import { describeResource } from '../../contract/text/status-text.ts';
import { CommandError, EXIT } from '../errors.ts';
import { findRun } from '../find-run.ts';
import { follow } from '../follow.ts';
import { finish, type RunOptions } from '../launch.ts';
import { say, show, warn } from '../output.ts';
import { withClient } from '../session.ts';

export function run(options: RunOptions & { id: string }): Promise<number> {
  const { id } = options;
  return withClient(async (client) => {
    const open = await findRun(client, id);
    await open.cancel();
    say('It stops at the next safe point.');
    if (options.detach) {
      if (['converge-cluster', 'upgrade-cluster'].includes((await open.describe()).type)) say(AFTER_CANCELLED_CONVERGE);
      return finish(client, open, options);
    }
    try {
      await follow(client, open);
    } catch (error) {
      if (!(error instanceof RunFailed) || error.type !== 'Cancelled') throw error;
      const status = await open.status().catch(() => null);
      warn(status?.warnings ?? []);
      show(options, { id, outcome: 'cancelled', status }, ({ status: last }) => [
        'The run is cancelled.',
        ...(last?.deleted ?? [])
          .filter(({ kind }) => kind !== 'join-token')
          .map((resource) => `It had deleted ${describeResource(resource)}.`),
        ...(last?.keptServer ? [`Server ${last.keptServer.name} is kept, for the next run to adopt.`] : []),
        ...(last?.outcome ? [last.outcome.next] : []),
      ]);
      return EXIT.success;
    }
    throw new CommandError('Refused', `The run completed before it could stop. See: fleetwright follow ${id}`);
  });
}
