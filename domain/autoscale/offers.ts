// The hosts that a pool could get, each as the node that the scheduler would see.
import { own } from '../../contract/collections.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { ServerType } from '../objects/cloud.ts';
import type { Resources } from '../objects/kubernetes.ts';
import { canRunOn, HOSTNAME } from '../objects/selectors.ts';
import type { PoolInventory } from '../plan/inventory.ts';
import { type Offer, offersFor } from '../pool/offers.ts';
import { daemonPodOf } from '../scheduling/daemon-pod.ts';
import { INSTANCE_TYPE, LOCATION_LABELS, newNode, ZONE } from '../scheduling/new-node.ts';
import { type NodeInfo, withPods } from '../scheduling/snapshot.ts';
import type { ScalingInput } from './types.ts';

/** Karpenter's allowance for what a virtual machine's kernel keeps of its nominal memory. */
const MEMORY_OVERHEAD = 0.075;
/** The system's share of the disk, and the kubelet's eviction threshold. */
const DISK_OVERHEAD = 0.15;
const KUBELET_MAX_PODS = 110;

export interface HostOffer extends Offer {
  pool: string;
  /** A new object each time, with its DaemonSets' pods. */
  nodeNamed: (name: string) => NodeInfo;
}

function estimated({ size }: ServerType): Resources {
  const { cores = 0, memoryGb = 0, diskGb = 0 } = size ?? {};
  return {
    cpu: cores * 1000,
    memory: Math.floor(memoryGb * 2 ** 30 * (1 - MEMORY_OVERHEAD)),
    'ephemeral-storage': Math.floor(diskGb * 1e9 * (1 - DISK_OVERHEAD)),
    pods: KUBELET_MAX_PODS,
  };
}

/** Labels that other controllers or people put on a Node cannot be foreseen, so a pod that selects one gets no host. */
export function nodeMaker(
  { name: poolName, pool, state }: PoolInventory,
  { type: typeName, location }: Pick<Offer, 'type' | 'location'>,
  { spec, list, daemonSets }: ScalingInput,
  peers: readonly NodeInfo[],
): HostOffer['nodeNamed'] | undefined {
  const type = list.types.find(({ name }) => name === typeName);
  if (!type) return undefined;
  const labels = {
    'kubernetes.io/os': 'linux',
    [LABEL.cluster]: spec.name,
    [LABEL.pool]: poolName,
    [INSTANCE_TYPE]: typeName,
  };
  const capacity = own(state.autoscaling?.learnt?.allocatable ?? {}, typeName) ?? estimated(type);
  const bare = newNode({ name: '', pool, type, location, like: { labels, capacity, daemons: [] }, peers });
  const fromCloudController =
    spec.k3s.cloudProvider === 'none' ? [INSTANCE_TYPE, ZONE, ...LOCATION_LABELS.slice(1)] : [];
  const given = Object.entries(bare.labels).filter(
    ([key]) => !fromCloudController.includes(key) || Object.hasOwn(pool.labels, key),
  );
  const template = { ...bare, labels: Object.fromEntries(given) };
  const daemons = daemonSets.filter((set) => set.deleteAt === undefined && canRunOn(set, template));
  return (name) =>
    withPods({ ...template, name, labels: { ...template.labels, [HOSTNAME]: name } }, daemons.map(daemonPodOf));
}

/** In the spec's order of preference. */
export function hostOffers(inventory: PoolInventory, input: ScalingInput, peers: readonly NodeInfo[]): HostOffer[] {
  return offersFor(inventory.template, inventory.pool.locations, input.list, input.now).flatMap((offer) => {
    const nodeNamed = nodeMaker(inventory, offer, input, peers);
    return nodeNamed ? [{ ...offer, pool: inventory.name, nodeNamed }] : [];
  });
}
