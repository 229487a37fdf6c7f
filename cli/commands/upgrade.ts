import { parseInput } from '../../contract/inputs.ts';
import { clusterName } from '../cluster-name.ts';
import { confirmPlan, type ConvergeOptions } from '../confirm-and-converge.ts';
import { EXIT } from '../errors.ts';
import { startAndFinish } from '../launch.ts';
import { withClient } from '../session.ts';

export function run(options: ConvergeOptions & { to: string; message?: string }): Promise<number> {
  const { message, approve: releaseBrakes } = options;
  // As k3s's release page, `kubectl get nodes` and an image's tag have it, with or without the `v`.
  const version = options.to
    .trim()
    .replace(/^v?/, 'v')
    .replace(/-(k3s\d+)$/, '+$1');
  return withClient(async (client) => {
    const cluster = await clusterName(client, options);
    const input = { cluster, version, message, releaseBrakes };
    parseInput('upgrade-cluster', [input]);
    const wording = { source: () => 'The new version', withoutSteps: 'Store this version for' };
    const report = await confirmPlan(client, { cluster, upgrade: { version }, releaseBrakes }, options, wording);
    return report
      ? startAndFinish(client, 'upgrade-cluster', { ...input, approve: report.destructive }, options)
      : EXIT.success;
  });
}
