// The options that several commands share.
import { type Command, InvalidArgumentError, Option } from 'commander';

export function number(least: number, isValid = Number.isFinite): (text: string) => number {
  return (text) => {
    if (text.trim() !== '' && isValid(Number(text)) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a number, ${least} or more.`);
  };
}

export const json = (): Option => new Option('--json', 'print the result, or the failure, as JSON');
export const file = (): Option => new Option('-f, --file <FILE>', 'the spec file, or - for standard input');
export const cluster = (): Option =>
  new Option('--cluster <NAME>', 'default: FLEETWRIGHT_CLUSTER, or the only one known');
export const yes = (): Option => new Option('-y, --yes', 'do not ask for confirmation');
export const dryRun = (): Option => new Option('--dry-run', 'check, and say what would be done');
export const detach = (): Option => new Option('--detach', "print the run's ID, and do not follow it");
export const refreshImages = (): Option => new Option('--refresh-images', 'move the image pins to the newest matches');
export const approve = (): Option =>
  new Option('--approve', 'release the brakes: halted rollouts, moved pins, mass repair, limits.change');

export const message = (what: string): Option => new Option('-m, --message <TEXT>', what);
export const lasting = (): Option => new Option('--for <DURATION>', 'such as 90m or 3d; default: until it is lifted');
export const data = (what = 'the data on the host'): Option =>
  new Option('--data <WHAT>', `discard consents to losing ${what}; default: keep`).choices(['keep', 'discard']);

/** For a command that shows a plan, asks, and converges. */
export function confirming(declared: Command): Command {
  return findingCluster(declared).addOption(yes()).addOption(approve()).addOption(dryRun()).addOption(detach());
}

export function findingCluster(declared: Command): Command {
  return declared
    .addOption(cluster())
    .option('-f, --file <FILE>', "take the cluster's name from this spec file")
    .addOption(json());
}

export function removing(declared: Command): Command {
  return findingCluster(declared)
    .addOption(data())
    .option('--force', 'for a dead host: fence it, then pass over disruption budgets')
    .addOption(dryRun())
    .addOption(detach());
}
