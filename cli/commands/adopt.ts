import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { counted, messageOf } from '../../contract/text/words.ts';
import type { HostAdoption } from '../../domain/adoption/host-adoption.ts';
import { controlPlaneHandoverSteps, handoverSteps, toolOf } from '../../domain/adoption/tools.ts';
import { ApiError } from '../../http/api-error.ts';
import { openAccess } from '../access.ts';
import { adoptHost, type Adoption, planAdoption } from '../adoption/adopt-host.ts';
import { confirm } from '../confirm.ts';
import { CommandError, EXIT } from '../errors.ts';
import { clean, type JsonOption, print, printJson, say, warn } from '../output.ts';
import { readSpecFile } from '../spec-file.ts';
import { table } from '../table.ts';

export interface AdoptOptions extends JsonOption {
  file: string;
  host?: string[];
  pool?: string;
  controlPlane?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

const ACTIONS = { adopt: 'adopt', mend: 'mend its labels', none: 'ours already' };

function rowOf({ host, settings, action, pending }: HostAdoption): object {
  return { name: host.node.name, serverId: host.server.id, pool: settings.poolName, action, pending };
}

function describe({ selection, hostAdoptions }: Adoption): string {
  const rows = [
    ...hostAdoptions.map(({ host: { node, server }, settings, action, pending }) => {
      const later = pending.length > 0 ? `; at the next apply, ${pending.join(', and ')}` : '';
      return [node.name, settings.poolName, server.type, server.location, ACTIONS[action] + later];
    }),
    ...[...selection.unmatched, ...selection.leftAlone].map(({ name, reason }) => [
      name,
      '-',
      '-',
      '-',
      `leave: ${reason}`,
    ]),
  ];
  return table(
    ['HOST', 'POOL', 'TYPE', 'LOCATION', 'ACTION'],
    rows.map((row) => row.map(clean)),
  );
}

function handover(todo: readonly HostAdoption[]): Set<string> {
  const steps = todo
    .filter(({ action }) => action === 'adopt')
    .flatMap(({ host, settings }) =>
      (isControlPlanePool(settings.pool) ? controlPlaneHandoverSteps : handoverSteps)(toolOf(host.server)),
    );
  return new Set(steps);
}

function question(todo: readonly HostAdoption[]): string {
  const members = todo.filter(({ settings }) => isControlPlanePool(settings.pool)).length;
  const share = members > 0 ? `, ${members} of the control plane,` : '';
  return `Let fleetwright replace and delete ${counted(todo.length, 'host')}${share} from now on?`;
}

export async function run(options: AdoptOptions): Promise<number> {
  const { file, host = [], pool, controlPlane, yes, dryRun = false, json } = options;
  const { spec } = await readSpecFile(file);
  const access = openAccess(spec.name);
  const adoption = await planAdoption(access, spec, { hosts: host, pool, controlPlane });
  const { selection, hostAdoptions, warnings } = adoption;
  const todo = hostAdoptions.filter(({ action }) => action !== 'none');
  const done: string[] = [];
  const { leftAlone, unmatched } = selection;
  const report = { dryRun, hosts: hostAdoptions.map(rowOf), done, unmatched, leftAlone, warnings };

  // It is the result of a dry run, and otherwise what the question is about.
  (dryRun && !json ? print : say)(describe(adoption));
  warn(warnings);
  if (hostAdoptions.length === 0 && unmatched.length > 0) {
    const message = 'No worker matches a pool of the file, so nothing was changed. Name them with --host and --pool.';
    throw new CommandError('InvalidInput', message, { facts: report });
  }

  if (!dryRun && todo.length > 0) {
    for (const step of handover(todo)) say(`- ${step}`);
    await confirm(question(todo), { yes });
    for (const hostAdoption of todo) {
      await adoptHost(access, adoption, hostAdoption).catch((error: unknown) => {
        const type = error instanceof Failure || error instanceof ApiError ? error.type : 'Error';
        const state = `${done.length} of ${todo.length} are done. It is safe to run this command again.`;
        throw new CommandError(type, `${messageOf(error)} ${state}`, { facts: report });
      });
      done.push(hostAdoption.host.node.name);
      say(`${hostAdoption.host.node.name}: in pool ${hostAdoption.settings.poolName}`);
    }
  }

  if (json) printJson(report);
  else if (todo.length === 0) print('There is nothing to adopt.');
  else if (!dryRun)
    print(`Adopted ${counted(done.length, 'host')}. To see the plan and store the spec: fleetwright apply -f ${file}`);
  return EXIT.success;
}
