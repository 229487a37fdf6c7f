// What goes with a cluster, and what stays. Each object is ours by its labels, and never by its name.
import type { Destruction } from '../../contract/activities/cluster.ts';
import type { DataConsent } from '../../contract/activities/retire.ts';
import type { Resource, Retained } from '../../contract/results.ts';
import { digest } from '../../contract/stored/digest.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { Labels } from '../../contract/values.ts';
import { claimOf } from '../disruption/data.ts';
import type { LoadBalancer } from '../disruption/load-balancers.ts';
import { hasControlPlaneRole } from '../host/hosts.ts';
import type { Image, PlacementGroup, Prices, ProjectObject, Server, Volume } from '../objects/cloud.ts';
import type { Claim, PersistentVolume } from '../objects/kubernetes.ts';
import { sum } from '../pool/offers.ts';
import { balancerCost, type Infrastructure, isServerOf, type ProjectObjects } from './infrastructure.ts';

const SERVICE_UID = 'hcloud-ccm/service-uid';

export interface ProjectContents extends ProjectObjects {
  own: Infrastructure;
  /** All of the project's. */
  servers: Server[];
  volumes: Volume[];
  certificates: ProjectObject[];
  /** Those that carry the cluster's name and UID. */
  groups: PlacementGroup[];
  images: Image[];
  prices: Prices | undefined;
}

/** What only the cluster's API knows. */
export interface InCluster {
  serviceUids: string[];
  volumes: readonly PersistentVolume[];
  claims: readonly Claim[];
}

export type Deletable = Resource & {
  id: number;
  kind: ProjectObject['kind'] | 'server' | 'volume' | 'image' | 'placement-group';
};

/**
 * The cloud controller labels a load balancer with its Service alone. With the API dead, it is the cluster's if all its
 * targets are, or if it has none and is in a network that no other server uses.
 */
function servesCluster(
  balancer: LoadBalancer,
  own: Infrastructure,
  servers: readonly Server[],
  serviceUids: readonly string[],
): boolean {
  const service = balancer.labels[SERVICE_UID];
  if (service === undefined) return false;
  if (LABEL.madeFor in balancer.labels) return balancer.labels[LABEL.madeFor] === own.clusterUid;
  const isOwnServer = (id: number): boolean => servers.some((server) => server.id === id);
  if (serviceUids.includes(service)) return true;
  if (balancer.servers.length > 0) return balancer.servers.every(({ id }) => isOwnServer(id));
  return (
    own.network !== undefined &&
    own.network.loadBalancers.includes(balancer.id) &&
    own.network.servers.every(isOwnServer)
  );
}

function madeByCloudController(
  cluster: string,
  project: ProjectContents,
  serviceUids: readonly string[],
): { balancers: LoadBalancer[]; certificates: ProjectObject[] } {
  const { own } = project;
  if (own.clusterUid === undefined) return { balancers: [], certificates: [] };
  const servers = project.servers.filter((server) => isServerOf(cluster, own, server));
  const balancers = project.balancers.filter((each) => servesCluster(each, own, servers, serviceUids));
  const services = [...serviceUids, ...balancers.flatMap(({ labels }) => labels[SERVICE_UID] ?? [])];
  const isOurs = ({ labels }: ProjectObject): boolean =>
    labels[LABEL.madeFor] === own.clusterUid || services.includes(labels[SERVICE_UID] ?? '');
  return { balancers, certificates: project.certificates.filter(isOurs) };
}

function volumesOf(project: ProjectContents): Volume[] {
  const { clusterUid } = project.own;
  return project.volumes.filter(
    ({ labels }) => clusterUid !== undefined && [labels[LABEL.madeFor], labels[LABEL.clusterUid]].includes(clusterUid),
  );
}

/** A volume that no PersistentVolume names may have been taken out of the cluster on purpose. */
function reclaimPolicyOf({ id }: Volume, { volumes, claims }: InCluster): string {
  const volume = volumes.find(({ source }) => source.is === 'csi' && source.handle === String(id));
  const isMarked = volume && claimOf(volume, claims)?.labels[LABEL.reclaimPolicy] === 'Retain';
  return volume?.reclaimPolicy === 'Delete' && !isMarked ? 'Delete' : 'Retain';
}

/** The labels that keep on each object what the API and the servers show of it, for when those are gone. */
export function marksFor(
  cluster: string,
  project: ProjectContents,
  inCluster: InCluster | undefined,
): { object: ProjectObject | Volume; labels: Labels }[] {
  const { clusterUid = '' } = project.own;
  const { balancers, certificates } = madeByCloudController(cluster, project, inCluster?.serviceUids ?? []);
  const ofDriver = volumesOf(project).filter(({ labels }) => LABEL.madeFor in labels);
  const withPolicy = (volume: Volume): Labels => {
    if (inCluster) return { ...volume.labels, [LABEL.reclaimPolicy]: reclaimPolicyOf(volume, inCluster) };
    // A destroy that was given up before it began may have left a policy which has been changed since.
    const isCurrent = (key: string): boolean => key !== LABEL.reclaimPolicy || project.own.stage === 'destroying';
    return Object.fromEntries(Object.entries(volume.labels).filter(([key]) => isCurrent(key)));
  };
  return [
    ...[...balancers, ...certificates].map((object) => ({
      object,
      labels: { ...object.labels, [LABEL.madeFor]: clusterUid },
    })),
    ...ofDriver.map((object) => ({ object, labels: withPolicy(object) })),
  ].filter(({ object, labels }) => digest(object.labels) !== digest(labels));
}

function whyVolumeStays(
  volume: Volume,
  policy: string | undefined,
  data: DataConsent,
  others: readonly Server[],
): string | undefined {
  if (policy === 'Retain') return 'its reclaim policy is Retain';
  if (others.some(({ id }) => id === volume.attachedTo)) return 'another server has it attached';
  if (data === 'keep') return 'data is keep';
  return policy === 'Delete' ? undefined : "its reclaim policy could not be read, as the cluster's API does not answer";
}

/** `going` is in the order of deletion. The firewall is last, as its labels say whose the rest is. */
export function destructionOf(
  cluster: string,
  project: ProjectContents,
  { data, inCluster }: { data: DataConsent; inCluster: InCluster | undefined },
): Omit<Destruction, 'going'> & { going: Deletable[] } {
  const { prices } = project;
  const { own } = project;
  const servers = project.servers.filter((server) => isServerOf(cluster, own, server));
  const made = madeByCloudController(cluster, project, inCluster?.serviceUids ?? []);
  const balancers = [...made.balancers, ...(own.balancer ? [own.balancer] : [])];
  const staying = balancers.filter((each) => each.protected).map(({ labels }) => labels[SERVICE_UID]);
  // Other objects go on naming a deleted server for a while, so only those that are listed count as their users.
  const others = project.servers.filter((server) => !servers.includes(server));
  const isShared =
    others.some(({ id }) => own.network?.servers.includes(id)) ||
    project.balancers.some(
      (each) => own.network?.loadBalancers.includes(each.id) && (each.protected || !balancers.includes(each)),
    );
  const firewallUsers = others.filter((server) => server.firewalls?.includes(own.firewall?.id ?? 0));

  const going: Deletable[] = [];
  const retained: Retained[] = [];
  function sort(
    kind: Deletable['kind'],
    object: { id: number; name: string; protected?: boolean | undefined },
    why?: string | false,
    monthly?: number,
  ): void {
    const { id, name } = object;
    const reason = object.protected ? 'it is protected' : why;
    if (reason) retained.push({ kind, name, id, reason, monthly: monthly === undefined ? undefined : sum([monthly]) });
    else going.push({ kind, name, id });
  }

  // The control plane goes first: without the API no run can renew its lock, and so none buys a server.
  for (const server of servers.toSorted((a, b) => Number(hasControlPlaneRole(b)) - Number(hasControlPlaneRole(a))))
    sort('server', server);
  for (const each of balancers) sort('load-balancer', each, false, balancerCost(each, prices));
  for (const each of made.certificates)
    sort('certificate', each, staying.includes(each.labels[SERVICE_UID]) && 'its load balancer stays', 0);
  for (const each of volumesOf(project)) {
    const policy =
      inCluster && LABEL.madeFor in each.labels ? reclaimPolicyOf(each, inCluster) : each.labels[LABEL.reclaimPolicy];
    sort('volume', each, whyVolumeStays(each, policy, data, others), prices && each.size * prices.volumeGbMonthly);
  }
  for (const each of project.images) {
    const monthly = prices?.imageGbMonthly && each.sizeGb && each.sizeGb * prices.imageGbMonthly;
    sort(
      'image',
      { ...each, name: each.description },
      data === 'keep' && 'it has an etcd snapshot, and data is keep',
      monthly,
    );
  }
  for (const each of project.groups)
    sort('placement-group', each, others.some(({ id }) => each.servers.includes(id)) && 'another server is in it', 0);
  // Hetzner would delete a network that is in use, and detach everything from it.
  if (own.network) sort('network', own.network, isShared && 'something else is attached to it', 0);
  if (own.firewall) sort('firewall', own.firewall, firewallUsers.length > 0 && 'another server uses it', 0);
  return { going, retained, currency: prices?.currency };
}
