import { confirm } from '../confirm.ts';
import { endingWith, isRunOpen, withWorker } from '../embedded.ts';
import { EXIT } from '../errors.ts';
import { follow } from '../follow.ts';
import { finish, startAndFinish } from '../launch.ts';
import { cleaned, type JsonOption, say, show, warn } from '../output.ts';
import { readSpecFile } from '../spec-file.ts';
import { resultLines, stepLines } from '../text/result.ts';

export interface CreateOptions extends JsonOption {
  file: string;
  yes?: boolean;
  dryRun?: boolean;
}

export async function run(options: CreateOptions): Promise<number> {
  const { spec, written } = await readSpecFile(options.file, 'apply');
  const input = { cluster: spec.name, spec: written };
  // With one ID for each cluster, the same command finds the run that an interrupted one has left.
  const id = `create-cluster-${spec.name}`;

  return withWorker(async (client, worker) => {
    const isOpen = !options.dryRun && (await isRunOpen(client, id));
    if (isOpen) say(`Following ${id}, which is still at work with the spec that it was started with.`);
    else {
      const plan = await follow(client, await client.start('create-cluster', { ...input, dryRun: true }), {
        quiet: true,
      });
      warn(plan.warnings);
      if (options.dryRun) {
        show(options, plan, resultLines);
        return EXIT.success;
      }
      if (plan.wouldDo.length > 0) {
        say(cleaned([`To create ${spec.name}:`, ...stepLines(plan)]).join('\n'));
        await confirm(`Create ${spec.name}?`, options);
      }
    }
    const code = await endingWith(worker, client, id, () =>
      isOpen
        ? finish(client, client.run(id), options)
        : startAndFinish(client, 'create-cluster', input, { ...options, id }),
    );
    say(`For access: fleetwright kubeconfig --cluster ${spec.name} > kubeconfig`);
    if (worker === 'embedded')
      say('To change or repair the cluster later, run `fleetwright worker` beside the other commands.');
    return code;
  });
}
