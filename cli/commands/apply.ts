import { confirmAndConverge, type ConfirmOptions } from '../confirm-and-converge.ts';
import { type ProposalOptions, readProposal } from '../proposal.ts';
import { withClient } from '../session.ts';

export async function run(options: ProposalOptions & ConfirmOptions & { message?: string }): Promise<number> {
  const proposal = { ...(await readProposal(options)), message: options.message };
  const wording = { source: () => 'The file', withoutSteps: 'Store this spec for' };
  return withClient((client) => confirmAndConverge(client, proposal, options, wording));
}
