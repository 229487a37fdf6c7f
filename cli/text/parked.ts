// What is said of a parked run, after its cause: what it has left, the remedy, and the two ways on.
import type { Problem } from '../../contract/failures.ts';
import type { Status } from '../../contract/status.ts';
import { remedyFor } from '../../contract/text/advice.ts';

export function parkedLines(id: string, { keptServer, created, deleted }: Status, cause: Problem): string[] {
  const added = created.findLast(({ kind, name }) => kind === 'server' && !deleted.some((gone) => gone.name === name));
  const server = keptServer ?? added;
  return [
    ...(server ? [`The new server ${server.name} (${server.id}) is kept.`] : []),
    remedyFor(cause),
    `  To carry on after that: fleetwright resume ${id}`,
    `  To undo its work:       fleetwright abort ${id}`,
  ];
}
