// The node that a pool's next host would be.
import { own } from '../../contract/collections.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Labels } from '../../contract/values.ts';
import { permanentTaintsOf } from '../host/taints.ts';
import type { ServerType } from '../objects/cloud.ts';
import type { Pod, Resources } from '../objects/kubernetes.ts';
import { canRunOn, HOSTNAME } from '../objects/selectors.ts';
import { HETZNER_CSI, lessPoolVolumes, type NodeInfo, withPods } from './snapshot.ts';

export const INSTANCE_TYPE = 'node.kubernetes.io/instance-type';
export const LOCATION_LABELS = ['csi.hetzner.cloud/location', 'topology.kubernetes.io/region'];
export const ZONE = 'topology.kubernetes.io/zone';
/** What Hetzner's CSI driver reports for every server. */
const HETZNER_VOLUME_LIMIT = 16;
const GIB = 2 ** 30;
/** As Hetzner's cloud controller names them. */
const ZONES: Labels = { fsn1: 'fsn1-dc14', nbg1: 'nbg1-dc3', hel1: 'hel1-dc2' };

export interface NewHost {
  name: string;
  pool: Pool;
  type: Pick<ServerType, 'name' | 'architecture' | 'size'>;
  location: string;
  /** What it is expected to get beside the pool's settings, going by a host like it. */
  like: { labels: Labels; capacity: Resources; daemons: readonly Pod[] };
  /** The nodes that exist, which show the zone of each location. */
  peers: readonly NodeInfo[];
}

/** Nothing is reserved of its size: what the kubelet will keep back is not known. */
function capacityOf({ type: { name, size }, like }: NewHost): Resources {
  const sized = {
    cpu: (size?.cores ?? Infinity) * 1000,
    memory: (size?.memoryGb ?? Infinity) * GIB,
    'ephemeral-storage': (size?.diskGb ?? Infinity) * GIB,
  };
  return like.labels[INSTANCE_TYPE] === name ? like.capacity : { pods: Infinity, ...like.capacity, ...sized };
}

export function newNode(host: NewHost): NodeInfo {
  const { name, pool, type, location, like, peers } = host;
  const isThere = (labels: Labels): boolean => LOCATION_LABELS.some((key) => labels[key] === location);
  const zone = [like, ...peers].find(({ labels }) => isThere(labels) && labels[ZONE])?.labels[ZONE];
  const labels = {
    ...like.labels,
    ...Object.fromEntries(LOCATION_LABELS.map((key) => [key, location])),
    [ZONE]: zone ?? own(ZONES, location) ?? `${location}-dc1`,
    [HOSTNAME]: name,
    [INSTANCE_TYPE]: type.name,
    'kubernetes.io/arch': type.architecture === 'arm' ? 'arm64' : 'amd64',
    ...pool.labels,
  };
  const node = {
    name,
    labels,
    taints: permanentTaintsOf(pool),
    allocatable: capacityOf(host),
    volumeLimits: lessPoolVolumes({ [HETZNER_CSI]: HETZNER_VOLUME_LIMIT }, pool.volumes.length),
  };
  // A DaemonSet's pod has an affinity for the very node that it is on.
  return withPods(
    node,
    like.daemons.filter((pod) => canRunOn({ ...pod, affinity: [] }, node)),
  );
}
