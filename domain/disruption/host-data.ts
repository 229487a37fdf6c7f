// Which data only one host can reach, however a volume or a pod expresses that.
import type { DataConsent } from '../../contract/activities/retire.ts';
import { isControlPlaneLabel, type Pool } from '../../contract/spec/pool.ts';
import { capped, qualified } from '../../contract/text/words.ts';
import { type InPlaceOperation, keepsDisk } from '../../contract/values.ts';
import type { Claim, PersistentVolume, Pod } from '../objects/kubernetes.ts';
import {
  admits,
  HOSTNAME,
  isPinnedTo,
  namesOf,
  NODE_NAME,
  type Place,
  WIDER_THAN_A_HOST,
} from '../objects/selectors.ts';
import { HETZNER_CSI } from '../scheduling/snapshot.ts';
import { claimOf, holdsData, isUsedBy, judgeLocalData, type LocalData } from './data.ts';
import { staysOnHost } from './drain.ts';

/** What the system keeps, or makes anew at each boot. */
const SYSTEM_PATHS = [
  ...['/bin', '/boot', '/dev', '/etc', '/lib', '/lib64', '/proc', '/run', '/sbin', '/sys', '/tmp', '/usr', '/opt/cni'],
  ...['cache', 'lock', 'log', 'run', 'tmp'].map((name) => `/var/${name}`),
  ...['calico', 'cni', 'containerd', 'docker', 'kubelet', 'rancher/k3s/agent', 'rancher/k3s/data'].map(
    (name) => `/var/lib/${name}`,
  ),
];

const SHARED_WAIVER = 'list its hostPath in drain.sharedPaths if every host sees the same files there';

function isUnder(path: string, directories: readonly string[]): boolean {
  return directories.some((directory) => `${path}/`.startsWith(`${directory.replace(/\/+$/, '')}/`));
}

export interface HostFacts {
  node: Place;
  pool: Pool;
  /** Whether it has ever been in service. If not, a volume that nothing ties to it is not on its disk. */
  member: boolean;
  /** The nodes that stay. */
  others: readonly Place[];
  /** Those of the whole cluster. */
  pods: readonly Pod[];
  /** Unset if the host goes. */
  operation?: InPlaceOperation | undefined;
}

/**
 * - `tied`: its affinity lets no other node mount it.
 * - `written`: a directory that another node would mount too, and find empty.
 * - `maybe`: such a directory, and nothing says on which host it was written.
 */
export type Locality = 'tied' | 'written' | 'maybe' | 'elsewhere';

/** Whether the affinity needs a label that the next host of the pool would not be given. */
function needsLabelOfItsOwn({ affinity }: PersistentVolume, { pool }: HostFacts): boolean {
  const isGiven = (key: string): boolean =>
    ![HOSTNAME, NODE_NAME].includes(key) &&
    (WIDER_THAN_A_HOST.test(key) ||
      /(^|\.)(kubernetes\.io|hetzner\.cloud|fleetwright)\//.test(key) ||
      Object.hasOwn(pool.labels, key));
  return affinity.every((term) => term.some(({ key, operator }) => operator === 'In' && !isGiven(key)));
}

export function localityOf(volume: PersistentVolume, facts: HostFacts): Locality {
  const { node, others, pool } = facts;
  const { affinity, source, claim } = volume;
  if (!holdsData(volume)) return 'elsewhere';
  if (isPinnedTo(affinity, namesOf(node))) return 'tied';
  if (source.is === 'host' && isUnder(source.path, pool.drain.sharedPaths)) return 'elsewhere';
  if (!isLocalityOpen(volume, node)) return 'elsewhere';
  const users = facts.pods.filter((pod) => pod.node !== undefined && isUsedBy(claim, [pod]));
  const isUsedHere = users.some((pod) => pod.node === node.name && !staysOnHost(pod));
  if (!admits(affinity, node) && !isUsedHere) return 'elsewhere';
  const rivals = others.filter((other) => admits(affinity, other));
  const isOnlyNode = affinity.length > 0 && rivals.length === 0;
  if (source.is !== 'host') return isOnlyNode && needsLabelOfItsOwn(volume, facts) ? 'tied' : 'elsewhere';
  if (isUsedHere) return isOnlyNode ? 'tied' : 'written';
  if (!facts.member) return 'elsewhere';
  if (isOnlyNode) return 'tied';
  if (users.length > 0) return 'elsewhere';
  return rivals.every(isReservedForControlPlane) ? 'written' : 'maybe';
}

function isReservedForControlPlane({ labels, taints }: Place): boolean {
  return (
    Object.keys(labels).some(isControlPlaneLabel) &&
    taints.some(({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith('node.kubernetes.io/'))
  );
}

/** Whether the volume alone does not show its locality, so that it takes the cluster's nodes and pods to tell. */
export function isLocalityOpen(volume: PersistentVolume, node: Place): boolean {
  const { affinity, source } = volume;
  const mayBeLocal =
    source.is === 'host' || (source.is === 'csi' && source.driver !== HETZNER_CSI && affinity.length > 0);
  const isByHostname =
    affinity.length > 0 &&
    affinity.every((term) =>
      term.some(({ key, operator, values }) => key === HOSTNAME && operator === 'In' && values.length === 1),
    );
  return (
    holdsData(volume) && mayBeLocal && !isPinnedTo(affinity, namesOf(node)) && (!isByHostname || admits(affinity, node))
  );
}

/** A rebuild keeps the pool's volumes, and mounts them where they were. */
function outlasts(path: string | undefined, pool: Pool, operation: InPlaceOperation | undefined): boolean {
  const mounts = pool.volumes.map(({ mount }) => mount);
  return keepsDisk(operation) || (operation === 'rebuild' && path !== undefined && isUnder(path, mounts));
}

/** Whether the pod can run nowhere else until the host is back. `kept` is as in `HostData`. */
export function waitsForHost(pod: Pod, kept: readonly PersistentVolume[]): boolean {
  return kept.some(({ claim }) => claim && claim.namespace === pod.namespace && pod.claims.includes(claim.name));
}

export interface HostData extends LocalData {
  /** The volumes that are tied to the host, and that outlast its reboot or rebuild. */
  kept: PersistentVolume[];
  warnings: string[];
}

/** The claim of a directory that other nodes mount too is never deleted: they may have data of their own in it. */
export function judgeHostData(
  volumes: readonly PersistentVolume[],
  claims: readonly Claim[],
  facts: HostFacts,
  data: DataConsent,
): HostData {
  const isKept = ({ source }: PersistentVolume): boolean =>
    outlasts(source.is === 'host' ? source.path : undefined, facts.pool, facts.operation);
  const located = volumes.map((volume) => ({ volume, locality: localityOf(volume, facts) }));
  const withLocality = (wanted: Locality): PersistentVolume[] =>
    located.filter(({ locality }) => locality === wanted).map(({ volume }) => volume);
  const kept = (wanted: Locality): PersistentVolume[] => withLocality(wanted).filter(isKept);
  const judged = (wanted: Locality, consent: DataConsent): LocalData =>
    judgeLocalData(
      withLocality(wanted)
        .filter((volume) => !isKept(volume))
        .map((volume) => ({ volume, claim: claimOf(volume, claims) })),
      consent,
    );
  const [tied, written, maybe] = [judged('tied', data), judged('written', data), judged('maybe', 'keep')];
  const host = facts.node.name;
  return {
    atRisk: [
      ...tied.atRisk,
      ...written.atRisk.map(({ name, reason }) => ({ name, reason: `${reason}; ${SHARED_WAIVER}` })),
    ],
    discardable: tied.discardable,
    kept: kept('tied'),
    warnings: [
      ...kept('written').map(
        ({ name }) =>
          `Nothing ties the hostPath volume ${name} to ${host}, so its pod moves and leaves its files behind.`,
      ),
      ...written.discardable.map(
        (claim) => `What claim ${qualified(claim)} holds on ${host} is lost with it. The claim is kept.`,
      ),
      ...maybe.atRisk.map(
        ({ name }) => `${name} is a hostPath volume that no pod uses. If it was written on ${host}, that data is lost.`,
      ),
    ],
  };
}

/** A DaemonSet's files belong to the host, and go with it by design. */
export function hostPathWarnings(
  node: string,
  pods: readonly Pod[],
  pool: Pool,
  operation?: InPlaceOperation,
): string[] {
  const holdsFiles = (path: string): boolean =>
    !/^\/*$|\.sock(et)?$/.test(path) &&
    !outlasts(path, pool, operation) &&
    !isUnder(path, [...SYSTEM_PATHS, ...pool.drain.sharedPaths]);
  return pods.flatMap((pod) => {
    const paths = pod.finished || staysOnHost(pod) ? [] : pod.writableHostPaths.filter(holdsFiles);
    return paths.length > 0
      ? [`Pod ${qualified(pod)} writes to the hostPath ${capped(paths)}, and what is there does not move off ${node}.`]
      : [];
  });
}
