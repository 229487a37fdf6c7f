// Why a host has to be replaced, rebuilt, upgraded or rebooted, and which of those it takes.
import prettyMs from 'pretty-ms';
import type { RunFacts } from '../../contract/activities/converge.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { RestartMethod } from '../../contract/values.ts';
import { isOlder } from '../control-plane/upgrade.ts';
import { rebootedAt } from '../host/boot.ts';
import { templateMismatches } from '../host/drift.ts';
import { installedAt, isAhead, isJoining } from '../host/hosts.ts';
import { unmendedDrift, whyNotRebuildable } from '../host/rebuild.ts';
import { awaitsRestart } from '../pool/restart.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import type { PlanInput } from './types.ts';

/** A replacement does what a rebuild does, and a rebuild all the rest. A host that needs the last two gets both in turn. */
const BY_STRENGTH = ['replace', 'rebuild', 'upgrade', 'reboot'] as const;

export interface Need {
  by: RestartMethod | 'upgrade';
  reason: string;
  /** Set for the drift from an image pin that moved by itself. */
  isUnapproved?: boolean;
}

function ageNeeds({ pool }: PoolInventory, { server, node, boot }: PresentHost, { startedAt }: RunFacts): Need[] {
  const { maxAge, reboot, rollout } = pool;
  // Measured from the run's start, or a rollout that takes longer than the limit would never end.
  const isOver = (since: number, limit = Infinity): boolean => startedAt - since > limit;
  const needs: (Need | false)[] = [
    isOver(installedAt(server), maxAge) && {
      by: rollout.strategy,
      reason: `it is older than ${prettyMs(maxAge ?? 0)}`,
    },
    isOver(boot.at, reboot.maxUptime) && {
      by: 'reboot',
      reason: `it has been up for over ${prettyMs(reboot.maxUptime ?? 0)}`,
    },
    // A host that asks again after each boot is rebooted once in a run.
    reboot.whenRequired &&
      boot.isRebootRequired &&
      rebootedAt(node) < startedAt && { by: 'reboot', reason: 'it reports that it needs a reboot' },
  ];
  return needs.filter((need) => need !== false);
}

/** A replacement that was only bought ahead is no reason of its own: without another, it is taken back. */
function unfinishedRoll({ replacements, template }: PoolInventory, host: PresentHost): Need[] {
  const paired = replacements.get(host.name);
  if (!paired || isAhead(paired.server)) return [];
  const isOfUse = !isJoining(paired.server) || templateMismatches(paired.server, paired.node, template).length === 0;
  return isOfUse ? [{ by: 'replace', reason: `its roll to ${paired.name} is unfinished` }] : [];
}

export function needsOf(inventory: PoolInventory, host: PresentHost, run: RunFacts): Need[] {
  const { pool, state, template } = inventory;
  const { restart } = state;
  // k3s's upgrade refuses an older version.
  const isUpgrade = template.upgrade === 'in-place' && isOlder(host.node?.kubeletVersion, template.k3sVersion);
  const drift = host.drift.map(({ field, reason }): Need => ({
    by: field === 'k3s' && isUpgrade ? 'upgrade' : pool.rollout.strategy,
    reason,
    isUnapproved: field === 'image' && state.pins[host.server.architecture]?.approved === false,
  }));
  const all: Need[] = [
    ...drift,
    ...ageNeeds(inventory, host, run),
    ...(restart && awaitsRestart(restart, host)
      ? [{ by: restart.by, reason: `${restart.requestedBy} asked for a restart` }]
      : []),
    ...(LABEL.clusterInit in host.server.labels
      ? [{ by: 'replace', reason: "its user data has the cluster's keys" } as const]
      : []),
    ...unfinishedRoll(inventory, host),
  ];
  // A reboot or an upgrade must not become a replacement through a pin that nobody has approved.
  const approved = all.filter(({ isUnapproved }) => !isUnapproved);
  return approved.length > 0 && approved.every(({ by }) => by === 'reboot' || by === 'upgrade') ? approved : all;
}

/** The one step that meets the most needs. */
export function strongestNeed(
  inventory: PoolInventory,
  host: PresentHost,
  { run, observation }: PlanInput,
): Need | undefined {
  const needs = needsOf(inventory, host, run);
  const by = BY_STRENGTH.find((method) => needs.some((need) => need.by === method));
  const reason = needs.map((need) => need.reason).join('; ');
  if (by !== 'rebuild') return by && { by, reason };

  const { server, drift } = host;
  const isOnlyMember = isControlPlanePool(inventory.pool) && inventory.countedHosts.length === 1;
  const obstacle =
    (isOnlyMember ? 'it is the only etcd member' : undefined) ??
    unmendedDrift(server, drift, inventory.template)[0]?.reason ??
    whyNotRebuildable(server, drift, inventory.template, observation.volumes);
  if (obstacle === undefined) return { by, reason };
  return {
    by: 'replace',
    reason:
      obstacle === reason
        ? `${reason}, which a rebuild cannot mend`
        : `${reason}; a rebuild will not do, as ${obstacle}`,
  };
}
