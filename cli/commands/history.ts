import type { HistoryEntry, HistoryFilter } from '../../client/index.ts';
import { isoTime } from '../../contract/text/words.ts';
import { EXIT } from '../errors.ts';
import { type JsonOption, show } from '../output.ts';
import { withClient } from '../session.ts';
import { table } from '../table.ts';
import { outcomeCell } from '../text/result.ts';
import { span } from '../text/units.ts';

export async function run(options: HistoryFilter & JsonOption): Promise<number> {
  const entries = await withClient((client) => client.history(options));
  const head = ['STARTED', 'BY', 'RUN', 'TOOK', 'OUTCOME'];
  show(options, entries, (all) => (all.length > 0 ? table(head, all.map(rowOf)) : 'Temporal lists no such runs.'));
  return EXIT.success;
}

function rowOf(entry: HistoryEntry): string[] {
  const { type, startedBy, started, ended, outcome } = entry;
  const took = ended ? span(Date.parse(ended) - Date.parse(started)) : '-';
  return [isoTime(started), startedBy, runCell(entry), took, outcomeCell(type, outcome)];
}

/** An ID that the client made names the type and the target. Any other ID is followed by those. */
function runCell({ id, type, cluster, target, dryRun }: HistoryEntry): string {
  const unsaid = [dryRun && 'dry-run', type, cluster, target].filter((fact) => fact && !id.includes(fact));
  return unsaid.length > 0 ? `${id} (${unsaid.join(' ')})` : id;
}
