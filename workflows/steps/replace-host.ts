// Replaces one host with a new one. The caller has the locks of both.
import type { Consent } from '../../contract/activities/retire.ts';
import { stepsBeforeReplacement } from '../decisions/host-steps.ts';
import type { Run } from '../runtime/run.ts';
import type { Provisioned } from './join-host.ts';
import { provisionHost } from './provision-host.ts';
import { executeSteps, retireHost, runPreflight } from './retire-host.ts';

/** The first half of a replacement, which is all that is done for one that is bought ahead. */
export async function provisionReplacement(
  run: Run,
  host: string,
  newHost: string,
  consent: Consent,
): Promise<Provisioned> {
  run.hosts.track(host, 'old');
  const preflight = await runPreflight(run, host, { ...consent, before: 'replacing' });
  await executeSteps(run, host, stepsBeforeReplacement(preflight), { ...consent, count: 'keep', gateScope: 'all' });
  return provisionHost(run, newHost, { count: 'keep', onlyIn: preflight.onlyIn });
}

export async function replaceHost(run: Run, host: string, newHost: string, consent: Consent): Promise<Provisioned> {
  const added = await provisionReplacement(run, host, newHost, consent);
  // This runs the preflight again, since the new host has taken minutes to get ready.
  await retireHost(run, host, { ...consent, count: 'keep', gateScope: 'all', replacement: added.host });
  return added;
}
