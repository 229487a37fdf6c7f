// Which k3s a host gets, and which upgrades are refused.
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { capped } from '../../contract/text/words.ts';
import { compareVersions, joinVersion, MAX_MINORS_BEHIND } from '../bootstrap/k3s-version.ts';
import type { Node } from '../objects/kubernetes.ts';
import { controlPlaneNodes } from './members.ts';

/** k3s 1.34 brings etcd 3.6. Unless each member has first run etcd 3.5.26, members that were removed can come back. */
const ETCD_STEP = { beforeMinor: 34, version: 'v1.33.7+k3s3' };

const DEPRECATED_API = /^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm;

function minorOf(version: string): number {
  return Number(/^v?\d+\.(\d+)/.exec(version)?.[1]);
}

export function isOlder(version: string | undefined, than: string): boolean {
  return version !== undefined && compareVersions(version, than) === -1;
}

export function runsVersion(node: Pick<Node, 'kubeletVersion'> | undefined, version: string): boolean {
  return node !== undefined && compareVersions(node.kubeletVersion, version) === 0;
}

function oldestFirst(versions: readonly string[]): string[] {
  return versions.filter(Boolean).toSorted((a, b) => compareVersions(a, b) ?? 0);
}

/** Oldest first. */
export function serverVersions(nodes: readonly Pick<Node, 'labels' | 'kubeletVersion'>[]): string[] {
  return oldestFirst(controlPlaneNodes(nodes).map(({ kubeletVersion }) => kubeletVersion));
}

/** Whether the kubelets' versions are held to `k3s.version`. In any other spec, only a server's label is. */
export function managesVersions({ controlPlane, k3s }: Spec): boolean {
  return controlPlane !== undefined || k3s.upgrade === 'in-place';
}

/** The releases that the control plane has to run on its way, without the two ends. */
function releasesBetween(from: string, to: string): string[] {
  const { beforeMinor, version } = ETCD_STEP;
  const needsEtcdStep = minorOf(to) >= beforeMinor && isOlder(from, version);
  const first = Math.min(minorOf(from) + 1, needsEtcdStep ? beforeMinor - 1 : Infinity);
  return Array.from({ length: Math.max(0, minorOf(to) - first) }, (_, index) => first + index).map((minor) =>
    needsEtcdStep && minor === beforeMinor - 1 ? `${version} or later` : `v1.${minor}`,
  );
}

/** Why the control plane cannot go to this version in one upgrade. */
export function upgradeFault(
  to: string,
  nodes: readonly Pick<Node, 'name' | 'labels' | 'kubeletVersion'>[],
): string | undefined {
  const versions = serverVersions(nodes);
  const [oldest, newest] = [versions[0], versions.at(-1)];
  if (oldest === undefined || newest === undefined) return undefined;
  if (minorOf(to) < minorOf(newest))
    return `k3s.version ${to} is a minor downgrade from ${newest}, which k3s cannot do. Only the restore of a snapshot goes back.`;
  const between = releasesBetween(oldest, to);
  if (between.length > 0) {
    const why =
      minorOf(to) > minorOf(oldest) + 1
        ? 'skips a minor version'
        : 'brings etcd 3.6, before which each member has to run etcd 3.5.26';
    return `k3s.version ${to} ${why}. Upgrade in steps: ${[oldest, ...between, to].join(', then ')}.`;
  }
  const behind = nodes.filter(({ kubeletVersion }) => minorOf(to) - minorOf(kubeletVersion) > MAX_MINORS_BEHIND);
  return behind.length > 0 && minorOf(to) > minorOf(oldest)
    ? `k3s.version ${to} would leave ${capped(behind.map(({ name }) => name))} more than ${MAX_MINORS_BEHIND} minor versions behind. Upgrade those first.`
    : undefined;
}

/** What a new or rebuilt host installs. Until an upgrade has reached every server, an agent gets the oldest one's. */
export function installVersion(
  { k3s, controlPlane }: Spec,
  pool: Pool,
  {
    apiServerVersion,
    nodes,
  }: { apiServerVersion: string; nodes: readonly Pick<Node, 'name' | 'labels' | 'kubeletVersion'>[] },
): string {
  if (!controlPlane) return joinVersion(k3s.version, apiServerVersion);
  const oldest = serverVersions(nodes)[0] ?? apiServerVersion;
  if (!isControlPlanePool(pool) || k3s.version === 'cluster')
    return joinVersion(isOlder(oldest, k3s.version) ? 'cluster' : k3s.version, oldest);
  const fault = upgradeFault(k3s.version, nodes);
  if (fault) throw new Failure('InvalidSpec', fault);
  return k3s.version;
}

export function isMinorUpgrade(from: string, to: string): boolean {
  return minorOf(to) > minorOf(from);
}

/** From the API server's metrics, which have each deprecated API that it has been asked for since it started. */
export function removedApiWarnings(metrics: string, to: string): string[] {
  const removed = [...metrics.matchAll(DEPRECATED_API)].flatMap(([, text = '']) => {
    const labels = Object.fromEntries(
      [...text.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value]) => [key, value]),
    );
    const { group, version, resource, removed_release: release = '' } = labels;
    return minorOf(release) <= minorOf(to) ? [`${resource} of ${group ? `${group}/` : ''}${version}`] : [];
  });
  return removed.length > 0
    ? [`Something still uses APIs that ${to} no longer serves: ${capped([...new Set(removed)].sort(), 10)}.`]
    : [];
}
