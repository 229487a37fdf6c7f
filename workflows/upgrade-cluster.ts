// upgrade-cluster: stores a version of k3s, converges on it, and believes only what the kubelets report.

import { ApplicationFailure, continueAsNew } from '@temporalio/workflow';
import type { HostVersions } from '../contract/activities/control-plane.ts';
import type { Input, ParsedInput } from '../contract/inputs.ts';
import { whyNotConverged } from '../contract/report.ts';
import type { ConvergeReport, DryRunResult, UpgradeResult } from '../contract/results.ts';
import { upgradedHosts, upgradeOrder, whyUnfinished } from './decisions/upgrade.ts';
import { asValue, detailsOf, failure } from './runtime/failure.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import type { Run } from './runtime/run.ts';
import { type Carried, Converge, popCarried } from './steps/converge.ts';

interface CarriedUpgrade extends Carried {
  before: HostVersions;
}

export function upgradeCluster(
  ...args: [input: Input<'upgrade-cluster'>, carried?: CarriedUpgrade]
): Promise<UpgradeResult | DryRunResult> {
  const progress = new Progress();
  const carried = popCarried<CarriedUpgrade>(args);
  const converge = new Converge(progress, carried);

  async function runbook(
    run: Run,
    { version, ...input }: ParsedInput<'upgrade-cluster'>,
  ): Promise<UpgradeResult | DryRunResult> {
    const observe = (): Promise<HostVersions> =>
      run.step('observeVersions', { version }, "Read the kubelets' versions");
    const before = carried?.before ?? (await observe());
    const request = { ...input, refreshImages: false, upgrade: carried ? undefined : { version } };
    const report = await converge
      .run(run, request, (next) => continueAsNew({ cluster: input.cluster, version }, { ...next, before }))
      .catch(reportIn);
    if (input.dryRun && report.status !== 'NotConverged')
      return { dryRun: true, wouldDo: upgradeOrder(report, before), warnings: report.warnings };

    const after = input.dryRun ? before : await observe().catch(asValue);
    if (after instanceof ApplicationFailure)
      throw failure(
        'UpgradeFailed',
        `The hosts' versions could not be read: ${after.message} ${whyNotConverged(report)}`,
        report,
      );
    const why = whyUnfinished(version, report, after);
    if (why) throw failure('UpgradeFailed', why, report);
    const { retained } = progress.status;
    return {
      from: before[0]?.version ?? version,
      to: version,
      hosts: upgradedHosts(before, after),
      retained,
      warnings: report.warnings,
    };
  }

  return runWorkflow('upgrade-cluster', args, progress, runbook, converge.cleanUp).finally(converge.end);
}

/** A converge whose plan fails half-way still reports what it has done. */
function reportIn(error: unknown): ConvergeReport {
  if (error instanceof ApplicationFailure && error.type === 'NotConverged')
    return detailsOf(error)[0] as ConvergeReport;
  throw error;
}
