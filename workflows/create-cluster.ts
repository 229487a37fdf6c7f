// create-cluster: begins a cluster on one server, and converges it. Each step looks first, so a new run carries on.

import { continueAsNew } from '@temporalio/workflow';
import type { Input, ParsedInput } from '../contract/inputs.ts';
import type { ConvergeReport, CreateClusterResult, DryRunResult, Resource } from '../contract/results.ts';
import { Progress } from './runtime/progress.ts';
import { runWorkflow } from './runtime/run-workflow.ts';
import type { Run } from './runtime/run.ts';
import { notConverged } from './steps/converge-report.ts';
import { type Carried, Converge, popCarried } from './steps/converge.ts';

export function createCluster(
  ...args: [input: Input<'create-cluster'>, carried?: Carried]
): Promise<CreateClusterResult | DryRunResult> {
  const progress = new Progress();
  const carried = popCarried(args);
  const converge = new Converge(progress, carried);

  async function runbook(run: Run, input: ParsedInput<'create-cluster'>): Promise<CreateClusterResult | DryRunResult> {
    const { cluster, spec, dryRun } = input;
    const convergeWith = (
      request: Partial<Pick<ParsedInput<'converge-cluster'>, 'spec' | 'releaseBrakes' | 'dryRun'>>,
    ): Promise<ConvergeReport> =>
      converge.run(
        run,
        { cluster, dryRun, refreshImages: false, approve: false, releaseBrakes: false, ...request },
        (next) => continueAsNew(input, next),
      );
    const finish = async ({ controlPlane = [], pools, warnings }: ConvergeReport): Promise<CreateClusterResult> => {
      const { server } = await run.step('finishCreation', { spec }, 'Mark the cluster as created');
      const { deleted } = progress.status;
      const isGone = ({ kind, name }: Resource): boolean =>
        deleted.some((each) => each.kind === kind && each.name === name);
      const created = progress.status.created.filter((each) => each.kind !== 'join-token' && !isGone(each));
      return {
        server,
        controlPlane,
        pools,
        created,
        warnings: [...new Set([...progress.status.warnings, ...warnings])],
      };
    };

    if (!carried) {
      const { stage, wouldDo, cost } = await run.step('planCreation', { spec }, 'Check the spec and the project');
      if (dryRun) return { dryRun, wouldDo, cost, warnings: progress.status.warnings };
      if (stage === 'created') {
        const report = await convergeWith({ dryRun: true });
        if (report.status !== 'Ready')
          progress.warn('The cluster exists, and is not as its spec says. `fleetwright plan` shows why.');
        return finish(report);
      }
      await begin(run, spec);
    }
    // The converge adds every other host, and last of all replaces the first server.
    const report = await convergeWith(carried ? {} : { spec, releaseBrakes: true });
    if (report.status !== 'Ready') throw notConverged(report);
    progress.enter('installing-add-ons');
    await run.wait('awaitAddOns', { which: 'all' }, run.timeouts.ready, 'Wait for the charts');
    return finish(report);
  }

  return runWorkflow('create-cluster', args, progress, runbook, converge.cleanUp).finally(converge.end);
}

async function begin(run: Run, spec: unknown): Promise<void> {
  const { progress, timeouts } = run;
  progress.enter('creating-infrastructure');
  await run.step('makeCredentials', {}, "Make the cluster's keys");
  await run.wait('createInfrastructure', { spec }, timeouts.ready, 'Make the firewall, network and load balancer');
  progress.enter('booting');
  await run.wait('startFirstServer', { spec }, timeouts.ready, 'Start the first server');
  progress.enter('awaiting-api');
  await run.wait('awaitApi', { spec }, timeouts.ready, 'Wait for the API, and give it the add-ons');
  progress.enter('installing-add-ons');
  await run.wait('awaitAddOns', { which: 'cloud-controller' }, timeouts.ready, "Wait for Hetzner's cloud controller");
  await run.wait('releaseLostLocks', {}, timeouts.gate, 'Take over from a run that was lost');
}
