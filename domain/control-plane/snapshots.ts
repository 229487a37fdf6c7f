// When an etcd snapshot is taken, and what keeps one from going with the disk that it lies on.
import type { EtcdSnapshot } from '../objects/kubernetes.ts';

/** An upgrade that has been held back for longer, before its first host, takes a new one. */
const FRESH_MS = 3_600_000;

/** For one that stands in for those on a disk that is about to go. */
export const STAND_IN_PREFIX = 'fleetwright';

/** Also a label value. */
export function upgradePrefix(version: string): string {
  return `pre-upgrade-${version.replace('+', '-')}`;
}

function newestFor(version: string, all: readonly EtcdSnapshot[]): EtcdSnapshot | undefined {
  return all
    .filter(({ name, isReady }) => isReady && name.startsWith(`${upgradePrefix(version)}-`))
    .sort((a, b) => b.taken - a.taken)[0];
}

/** The one that an upgrade to this version can go by. `running` are the servers' versions. */
export function upgradeSnapshot(
  version: string,
  { running, snapshots, now }: { running: readonly string[]; snapshots: readonly EtcdSnapshot[]; now: number },
): EtcdSnapshot | undefined {
  const newest = newestFor(version, snapshots);
  // Once one server is upgraded, a new snapshot would no longer be one from before.
  return newest && (running.includes(version) || now - newest.taken < FRESH_MS) ? newest : undefined;
}

/** k3s has no way to copy a snapshot to another host, so the one from before an upgrade is kept with its whole disk. */
export type Keeping = { is: 'nothing' } | { is: 'disk-image'; snapshot: string } | { is: 'new-snapshot' };

/** `others` are the Nodes of the members that stay, and `upgradingTo` is set while any host runs an older version. */
export function whatToKeep(
  node: string,
  {
    snapshots,
    others,
    upgradingTo,
  }: { snapshots: readonly EtcdSnapshot[]; others: readonly string[]; upgradingTo: string | undefined },
): Keeping {
  const ready = snapshots.filter(({ isReady }) => isReady);
  const here = ready.filter(({ place }) => place.is === 'disk' && place.node === node);
  const elsewhere = ready.filter(({ place }) => place.is === 's3' || others.includes(place.node));
  const before = upgradingTo === undefined ? undefined : newestFor(upgradingTo, ready)?.name;
  const hasIt = ({ name }: EtcdSnapshot): boolean => name === before;
  if (before !== undefined && here.some(hasIt) && !elsewhere.some(hasIt)) return { is: 'disk-image', snapshot: before };
  return here.length > 0 && elsewhere.length === 0 ? { is: 'new-snapshot' } : { is: 'nothing' };
}
