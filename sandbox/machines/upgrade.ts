// Plays the script in the image rancher/k3s-upgrade, which replaces the host's k3s binary and ends its process.
import type { Pod } from '../kube/objects.ts';
import type { Machine } from './machine.ts';
import type { Outcome } from './pod-command.ts';
import type { World } from './world.ts';

const IMAGE = /(?:^|\/)k3s-upgrade:([^@]+)/;
const TAG = /^(v\d+\.\d+\.\d+(?:-rc\d+)?)-(k3s\d+)$/;

export interface UpgradeOutcome extends Outcome {
  /** The version that is on the disk afterwards, if the binary was replaced. */
  installs?: string;
}

export function isUpgrade(pod: Pod): boolean {
  return tagOf(pod) !== undefined;
}

export function isUpgradeImageMissing(pod: Pod, { behaviour }: Machine): boolean {
  return isUpgrade(pod) && (behaviour === 'upgrade-no-image' || versionOf(pod) === undefined);
}

export function upgradeOutcome(pod: Pod, { installed, behaviour }: Machine): UpgradeOutcome {
  const [current = '', wanted = ''] = [installed?.version, versionOf(pod)];
  const ends = (exitCode: number, line: string): Outcome => ({ exitCode, ms: 0, output: [line] });
  const { spec } = pod;
  const container = spec?.containers[0];
  const mount = container?.volumeMounts?.find(({ mountPath }) => mountPath === '/host');
  const hasRoot = spec?.volumes?.some(({ name, hostPath }) => name === mount?.name && hostPath?.path === '/');

  if (!spec?.hostPID) return ends(1, '[ERROR] No K3s pids found; is K3s running on this host?');
  if (!hasRoot) return ends(1, '[ERROR] Failed to fetch the k3s binary path');
  if (!container?.securityContext?.privileged) return ends(1, '[ERROR] Permission denied');
  if (current === wanted || behaviour === 'upgrade-no-change') return ends(0, '[INFO] Binary already been replaced');
  if (isLower(wanted, current)) return ends(1, `Error: Current ${current} is higher than ${wanted}`);
  if (mount?.readOnly) return ends(1, 'cp: Read-only file system');
  if (behaviour === 'upgrade-fails') return ends(1, 'cp: No space left on device');
  const exitCode = behaviour === 'upgrade-fails-late' ? 1 : 0;
  return { ...ends(exitCode, '[INFO] K3s binary has been replaced successfully'), installs: wanted };
}

/** systemd starts the new binary. Containers and the boot ID stay. */
export function restartAs(world: World, machine: Machine, version: string): void {
  if (machine.installed === undefined) return;
  machine.installed.version = version;
  if (machine.state.phase !== 'running') return;
  machine.state = { phase: 'restarting', until: Date.now() + world.timing.restartMs };
  world.servers?.stop(machine.server, 'graceful');
  world.wake(machine);
}

function tagOf({ spec }: Pod): string | undefined {
  return IMAGE.exec(spec?.containers[0]?.image ?? '')?.[1];
}

function versionOf(pod: Pod): string | undefined {
  const [, kubernetes, k3s] = TAG.exec(tagOf(pod) ?? '') ?? [];
  return kubernetes && `${kubernetes}+${k3s}`;
}

/** The script compares major, minor and patch, and nothing after them. */
function isLower(version: string, than: string): boolean {
  const [a = '', b = ''] = [version, than].map((each) => /\d+\.\d+\.\d+/.exec(each)?.[0]);
  return a.localeCompare(b, 'en', { numeric: true }) < 0;
}
