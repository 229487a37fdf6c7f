import { EXIT } from '../errors.ts';
import { dryRunConverge } from '../launch.ts';
import { type JsonOption, show, warn } from '../output.ts';
import { type ProposalOptions, readProposal } from '../proposal.ts';
import { withClient } from '../session.ts';
import { reportLines } from '../text/report.ts';

export async function run(options: ProposalOptions & JsonOption & { detailedExitcode?: boolean }): Promise<number> {
  const proposal = await readProposal(options);
  const { report, failure } = await withClient((client) => dryRunConverge(client, proposal));
  warn(report.warnings);
  if (failure && options.json) throw failure;
  show(options, report, (each) => reportLines(each));
  // The failure's message has the advice, which the report lacks.
  if (failure?.type === 'LimitExceeded') throw failure;
  if (failure) return EXIT.failure;
  const hasChanges = report.plan.length + report.overwrites.length + (report.specChanges?.length ?? 0) > 0;
  return options.detailedExitcode && hasChanges ? EXIT.changes : EXIT.success;
}
