// Declares the commands. Each one's code is loaded on demand, so that help and `validate` start at once.
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { RESTART_METHODS } from '../contract/values.ts';
import {
  approve,
  cluster,
  confirming,
  data,
  detach,
  dryRun,
  file,
  findingCluster,
  json,
  lasting,
  message,
  number,
  refreshImages,
  removing,
  yes,
} from './options.ts';

type Runner = { run(options: never): Promise<number> };

const { version } = createRequire(import.meta.url)('fleetwright/package.json') as { version: string };

export const program = new Command('fleetwright')
  .description('Creates k3s clusters on Hetzner Cloud, and adds, replaces, upgrades and removes their hosts.')
  .version(version)
  .exitOverride()
  .configureOutput({ outputError: () => undefined })
  .addHelpText(
    'after',
    `
Examples:
  fleetwright demo
  fleetwright create -f cluster.yaml
  fleetwright apply -f cluster.yaml
  fleetwright help roll-worker

Temporal is found through TEMPORAL_ADDRESS and the other TEMPORAL_* settings.
Exit codes: 0 success, 1 failure, 2 changes (plan --detailed-exitcode), 3 parked, 130 interrupted.`,
  );

/** A command's arguments reach `run` among its options, under their own names. */
function command(
  usage: string,
  summary: string,
  load: () => Promise<Runner>,
  examples: string[],
  on = program,
): Command {
  const declared = on.command(usage).description(summary);
  return declared
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  fleetwright ${example}`).join('\n')}`)
    .action(async () => {
      const args = declared.registeredArguments.map((each, index) => [each.name(), declared.args[index]] as const);
      const runner = await load();
      const options = { ...declared.opts(), ...Object.fromEntries(args) };
      process.exitCode = await runner.run(options as never);
    });
}

/** Not from the spec's schema, which `--help` would then have to load. */
function memberCount(text: string): number {
  if (/^[1357]$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected 1, 3, 5 or 7.');
}

program.commandsGroup('Try it:');

command('demo', "Show a cluster's life on a sandbox, narrated", () => import('./commands/demo.ts'), ['demo --keep'])
  .option('--keep', 'leave the cluster and the sandbox up afterwards, until interrupted')
  .addOption(json());

command('sandbox', 'Run a cluster to rehearse on, until interrupted', () => import('./commands/sandbox.ts'), [
  'sandbox --dir /tmp/box    # then, in another shell: . /tmp/box/env',
])
  .requiredOption('--dir <DIR>', 'for env, cluster.yaml, kubeconfigs and logs')
  .option('--no-worker', 'start no worker')
  .option('--boot-seconds <N>', 'how long a machine takes to boot', number(0), 2)
  .option('--control-plane <N>', 'run 1, 3, 5 or 7 real etcd members, already adopted', memberCount)
  .addOption(new Option('--empty', 'an empty project, for `create`').conflicts('controlPlane'))
  .addOption(json());

program.commandsGroup('Set up:');

command('worker', 'Run the worker, which holds the credentials', () => import('./commands/worker.ts'), [
  'worker    # with HCLOUD_TOKEN and KUBECONFIG set',
  'worker --clusters clusters.yaml --listen 127.0.0.1:9464',
])
  .option('--clusters <FILE>', 'serve the clusters that this file lists')
  .option('--data-dir <DIR>', 'for the database of a local Temporal, when none is configured')
  .option('--listen <HOST:PORT>', 'serve health checks and metrics here');

command('init', 'Write a spec from a running cluster, or for a new one', () => import('./commands/init.ts'), [
  'init --new --cluster prod -o cluster.yaml',
  'init --cluster prod -o cluster.yaml',
  'init --control-plane -o cluster.yaml',
])
  .option('--cluster <NAME>', 'the name to give the cluster')
  .option('-o, --output <FILE>', 'write the spec here')
  .option('--control-plane', 'describe the control plane too')
  .addOption(new Option('--new', 'write a starter for `create`').conflicts('controlPlane'))
  .addOption(json());

command('create', 'Create a cluster in a Hetzner project', () => import('./commands/create.ts'), [
  'create -f cluster.yaml    # with HCLOUD_TOKEN set',
  'create -f cluster.yaml --dry-run',
])
  .addOption(file().makeOptionMandatory())
  .addOption(yes())
  .addOption(dryRun())
  .addOption(json());

findingCluster(
  command(
    'kubeconfig',
    "Print an administrator's access to a created cluster",
    () => import('./commands/kubeconfig.ts'),
    ['kubeconfig --cluster prod > kubeconfig'],
  ),
);

findingCluster(
  command('destroy', 'Delete a created cluster', () => import('./commands/destroy.ts'), [
    'destroy --cluster prod    # lists what would go',
    'destroy --confirm prod --data discard',
  ]),
)
  .option('--confirm <NAME>', "the cluster's name; without it nothing is deleted")
  .addOption(data('its volumes whose reclaim policy is Delete'))
  .addOption(dryRun());

command('adopt', 'Label running hosts as ours', () => import('./commands/adopt.ts'), [
  'adopt -f cluster.yaml --dry-run',
  'adopt -f cluster.yaml --pool workers --host worker-1 worker-2',
  'adopt -f cluster.yaml --control-plane',
])
  .addOption(file().makeOptionMandatory())
  .option('--host <NAME...>', 'only these hosts')
  .option('--pool <NAME>', 'the pool to adopt them into')
  .option('--control-plane', "adopt the control-plane hosts too, into the file's controlPlane")
  .addOption(yes())
  .addOption(dryRun())
  .addOption(json());

command('doctor', 'Check access and set-up', () => import('./commands/doctor.ts'), [
  'doctor',
  'doctor -f cluster.yaml --trial --pool workers',
])
  .addOption(file())
  .addOption(cluster())
  .option('--trial', 'boot one tainted host and remove it, to prove the spec')
  .option('--pool <NAME>', 'the pool of the trial host')
  .addOption(json());

program.commandsGroup('Work from a spec:');

command('validate', 'Check a spec file, offline', () => import('./commands/validate.ts'), [
  'validate -f cluster.yaml',
  'validate -f cluster.yaml --json    # the spec as understood',
])
  .addOption(file().makeOptionMandatory())
  .addOption(json());

const get = program.command('get').description('get spec: print it with its defaults');

command(
  'spec',
  "Print the stored spec or a file's, with its defaults, in a form that apply accepts",
  () => import('./commands/get-spec.ts'),
  ['get spec > cluster.yaml', 'get spec -f cluster.yaml    # offline'],
  get,
)
  .addOption(file().conflicts('cluster'))
  .addOption(cluster())
  .addOption(json());

command('plan', 'Show what apply would change, and why', () => import('./commands/plan.ts'), [
  'plan -f cluster.yaml',
  'plan -f cluster.yaml --detailed-exitcode',
])
  .addOption(file().makeOptionMandatory())
  .option('--detailed-exitcode', 'exit 0 for no changes, 1 for an error, 2 for changes')
  .addOption(refreshImages())
  .addOption(approve())
  .addOption(json());

command('apply', 'Show the changes, confirm, and make them', () => import('./commands/apply.ts'), [
  'apply -f cluster.yaml',
  'apply -f cluster.yaml --yes --refresh-images',
])
  .addOption(file().makeOptionMandatory())
  .addOption(yes())
  .addOption(message('for `rollout history`'))
  .option('--overwrite', 'with --yes: let the file undo counts changed by add-node, delete-host or scale')
  .addOption(approve())
  .addOption(refreshImages())
  .addOption(detach())
  .addOption(json());

findingCluster(
  command('converge', 'Converge on the stored spec', () => import('./commands/converge.ts'), [
    'converge',
    'converge --cluster prod --approve',
  ]),
)
  .addOption(approve())
  .addOption(dryRun())
  .addOption(detach());

findingCluster(
  command('status', 'Show pools, hosts, drift and open runs', () => import('./commands/status.ts'), [
    'status',
    'status --cluster prod --json',
  ]),
);

confirming(
  command('upgrade', 'Upgrade k3s: the control plane first, then the pools', () => import('./commands/upgrade.ts'), [
    'upgrade --to v1.35.0+k3s1 --dry-run',
    'upgrade --to v1.35.0+k3s1 --yes',
  ]),
)
  .requiredOption('--to <VERSION>', 'a k3s release')
  .addOption(message('for `rollout history`'));

program.commandsGroup('Work on a pool:');

confirming(
  command('scale <pool> <count>', "Set a pool's count", () => import('./commands/scale.ts'), ['scale workers 5 --yes']),
);

const rollout = program.command('rollout').description('Restart, pause, resume, watch or undo a rollout');

function rolloutCommand(usage: string, summary: string, examples: string[]): Command {
  const verb = usage.replace(/ .*/, '') as keyof typeof import('./commands/rollout.ts');
  return command(
    usage,
    summary,
    async () => ({ run: (await import('./commands/rollout.ts'))[verb] }),
    examples,
    rollout,
  );
}

confirming(
  rolloutCommand('restart <pool>', 'Replace, rebuild or reboot each host of a pool, once', [
    'rollout restart workers --by reboot',
    'rollout restart workers --older-than 30d --ignore-windows --yes',
  ]),
)
  .addOption(new Option('--by <HOW>', "default: the pool's rollout.strategy").choices(RESTART_METHODS))
  .option('--older-than <DURATION>', 'only hosts that are older, or with --by reboot have been up for longer')
  .option('--ignore-windows', "do not wait for the pool's rollout.windows")
  .addOption(new Option('--cancel', 'drop what is left of a restart').conflicts(['by', 'olderThan', 'ignoreWindows']));

findingCluster(
  rolloutCommand('pause [pool]', 'Freeze voluntary work, in the cluster or a pool', [
    'rollout pause --for 3d -m "Black Friday"',
    'rollout pause workers',
  ]),
)
  .addOption(lasting())
  .addOption(message('why'))
  .addOption(dryRun());

findingCluster(rolloutCommand('resume [pool]', 'Lift a freeze; it starts no converge', ['rollout resume'])).addOption(
  dryRun(),
);

findingCluster(rolloutCommand('status', 'Show what is done, in flight and left, and an estimate', ['rollout status']));

findingCluster(rolloutCommand('history', "List the spec's revisions, with their changes", ['rollout history']));

confirming(
  rolloutCommand('undo', 'Go back to a revision, image pins included', [
    'rollout undo',
    'rollout undo --to-revision 3 --yes',
  ]),
)
  .option('--to-revision <N>', 'default: the one before the latest', number(1, Number.isInteger))
  .addOption(message('for `rollout history`'))
  .option('--overwrite', 'with --yes: let the revision undo counts changed by add-node, delete-host or scale');

const autoscale = program.command('autoscale').description('Start, stop or watch the autoscaler');
const autoscaler = (verb: 'start' | 'stop' | 'status') => async (): Promise<Runner> => ({
  run: (await import('./commands/autoscale.ts'))[verb],
});

findingCluster(
  command(
    'start',
    'Start the autoscaler, unless it runs',
    autoscaler('start'),
    ['autoscale start', 'autoscale start --dry-run    # what it would do now'],
    autoscale,
  ),
).addOption(dryRun());

findingCluster(
  command(
    'stop',
    'Stop the autoscaler; the pools keep their counts',
    autoscaler('stop'),
    ['autoscale stop'],
    autoscale,
  ),
);

findingCluster(
  command(
    'status',
    'Show each decision of the autoscaler, with its reason',
    autoscaler('status'),
    ['autoscale status'],
    autoscale,
  ),
);

program.commandsGroup('Work on one host:');

const rolls = (): Promise<typeof import('./commands/roll.ts')> => import('./commands/roll.ts');

findingCluster(
  command('add-node <pool>', 'Add a host to a pool, and raise its count', () => import('./commands/add-node.ts'), [
    'add-node workers',
  ]),
)
  .addOption(dryRun())
  .addOption(detach());

removing(
  command('roll-worker <node>', 'Replace a host, new one first', async () => ({ run: (await rolls()).worker }), [
    'roll-worker prod-workers-3f9a1c2',
    'roll-worker prod-workers-3f9a1c2 --force --data discard',
  ]),
);

removing(
  command(
    'roll-control-plane <node>',
    'Replace a control-plane host, without losing quorum',
    async () => ({ run: (await rolls()).controlPlane }),
    ['roll-control-plane prod-control-plane-3f9a1c2 --dry-run'],
  ),
);

removing(
  command(
    'delete-host [node]',
    'Drain and delete a host, and lower its count',
    () => import('./commands/delete-host.ts'),
    ['delete-host prod-workers-3f9a1c2 --dry-run', 'delete-host --statefulset db/shard-2'],
  ),
)
  .option('--statefulset <NS/NAME>', 'retire this StatefulSet and its claims, in place of a node')
  .option('--keep-count', 'leave the count, so that the next converge adds a host');

const inPlace = (): Promise<typeof import('./commands/in-place.ts')> => import('./commands/in-place.ts');
const holds = (): Promise<typeof import('./commands/hold.ts')> => import('./commands/hold.ts');

findingCluster(
  command(
    'reboot-host <node>',
    'Drain a host, reboot it, and put it back',
    async () => ({ run: (await inPlace()).reboot }),
    ['reboot-host prod-workers-3f9a1c2'],
  ),
)
  .addOption(dryRun())
  .addOption(detach());

findingCluster(
  command(
    'rebuild-host <node>',
    'Drain a host, and give its server a fresh disk',
    async () => ({ run: (await inPlace()).rebuild }),
    ['rebuild-host prod-workers-3f9a1c2 --dry-run'],
  ),
)
  .addOption(data())
  .addOption(dryRun())
  .addOption(detach());

findingCluster(
  command('hold <node>', 'Keep a host from disruption', async () => ({ run: (await holds()).hold }), [
    'hold prod-workers-3f9a1c2 --for 4h -m "long import"',
  ]),
)
  .addOption(lasting())
  .addOption(message('why'))
  .addOption(dryRun());

findingCluster(
  command('release <node>', 'Lift the hold of a host', async () => ({ run: (await holds()).release }), [
    'release prod-workers-3f9a1c2',
  ]),
).addOption(dryRun());

program.commandsGroup('Runs and schedules:');

command('follow <id>', 'Follow a run to its end', () => import('./commands/follow.ts'), ['follow ID']).addOption(
  json(),
);

for (const [name, summary, load] of [
  ['resume', 'Carry on with a parked or paused run', () => import('./commands/resume.ts')],
  ['abort', "Undo a parked run's work", () => import('./commands/abort.ts')],
  ['cancel', 'Stop a run at its next safe point', () => import('./commands/cancel.ts')],
] as const) {
  command(`${name} <id>`, summary, load, [`${name} ID`])
    .addOption(detach())
    .addOption(json());
}

command('pause <id>', 'Pause a converge after its batch', () => import('./commands/pause.ts'), ['pause ID']).addOption(
  json(),
);

command('history', 'List who did what, and how it ended', () => import('./commands/history.ts'), [
  'history',
  'history --cluster prod --all --limit 100',
])
  .option('--cluster <NAME>', 'only this cluster')
  .option('--all', "include dry runs, and a converge's children")
  .option('--limit <N>', 'the most runs to list', number(1, Number.isInteger), 20)
  .addOption(json());

command('unlock', 'Free the locks of runs that no longer exist', () => import('./commands/unlock.ts'), [
  'unlock',
  'unlock --delete fleetwright-host-prod-workers-3f9a1c2',
])
  .option('--delete <LEASE...>', 'also delete these Leases, which cannot be read')
  .addOption(yes())
  .addOption(json());

const schedule = program.command('schedule').description('Converge, or check for drift, on a schedule');
const schedules = (): Promise<typeof import('./commands/schedule.ts')> => import('./commands/schedule.ts');
const scheduleId = 'default: converge-CLUSTER, or with --check, check-CLUSTER';

findingCluster(
  command(
    'set [id]',
    `Create or change a schedule (ID ${scheduleId})`,
    async () => ({ run: (await schedules()).set }),
    ['schedule set --every 10m', 'schedule set --cron "0 6 * * MON-FRI" --time-zone Europe/Berlin --check'],
    schedule,
  ),
)
  .addOption(new Option('--every <DURATION>', 'such as 10m or 1h30m').conflicts(['cron', 'timeZone']))
  .option('--cron <EXPRESSION>', 'five fields, in quotes')
  .option('--time-zone <ZONE>', 'for --cron, an IANA name; default: UTC')
  .option('--check', 'only check for drift, and change nothing');

command('list', 'List the schedules', async () => ({ run: (await schedules()).list }), ['schedule list'], schedule)
  .option('--cluster <NAME>', 'only this cluster')
  .addOption(json());

for (const [verb, summary] of [
  ['pause', 'Start no more runs'],
  ['resume', 'Start runs again'],
  ['trigger', 'Start a run now, unless one is under way'],
  ['delete', 'Delete a schedule; a run under way goes on'],
] as const) {
  const load = async (): Promise<Runner> => ({ run: (await schedules()).acting(verb) });
  findingCluster(command(`${verb} [id]`, summary, load, [`schedule ${verb}`, `schedule ${verb} ID`], schedule)).option(
    '--check',
    "the cluster's drift check, in place of its converge",
  );
}

program.commandsGroup('Help:').helpCommand('help [command]', "Show a command's options, and examples");
