// The labels that fleetwright sets, in both APIs.

export const LABEL = {
  /** On all that is ours, in both APIs. */
  cluster: 'fleetwright/cluster',
  pool: 'fleetwright/pool',
  /** On servers, volumes and placement groups: the UID of `kube-system`. */
  clusterUid: 'fleetwright/cluster-uid',
  /** On the server of a control-plane host: `control-plane`. No spec without `controlPlane` touches such a server. */
  role: 'fleetwright/role',
  /** On a server: `joining` or `member`. */
  state: 'fleetwright/state',
  /** On a server: the ID of the one that it replaces. */
  replaces: 'fleetwright/replaces',
  /** On a server that follows one which never got ready: which one in the series it is, from 2. */
  attempt: 'fleetwright/attempt',
  /** On a server that repair bought: how many it has bought in a row, each for a host that failed soon after joining. */
  repairs: 'fleetwright/repairs',
  /** On a joining server that has been given up for another, and is never adopted again. */
  unusable: 'fleetwright/unusable',
  /** On a server that a converge bought to reach a pool's count, and that is of no use once the count is lowered. */
  scaleUp: 'fleetwright/scale-up',
  /** On a replacement that a converge bought before its turn, and takes back if the rollout halts. */
  ahead: 'fleetwright/ahead',
  /** On a server: when it was last rebuilt, in milliseconds since the epoch. */
  rebuilt: 'fleetwright/rebuilt',
  /** On the pods of deploy/kubernetes/reboot-reporter.yaml. */
  rebootReporter: 'fleetwright/reboot-reporter',
  /** On a pool volume that was made for a server which never joined, and has passed to its successor. */
  inherited: 'fleetwright/inherited',
  /** On a server: the ID of the pinned image that it stands for. */
  image: 'fleetwright/image',
  /** On volumes, join tokens and hook Jobs. */
  host: 'fleetwright/host',
  /** On a pool volume: its name in the spec. */
  volume: 'fleetwright/volume',
  /** On a pool volume; an operator may set it on a claim too. */
  reclaimPolicy: 'fleetwright/reclaim-policy',
  /** On an image of a server's disk: the start of the name of the etcd snapshot that it holds. */
  etcdSnapshot: 'fleetwright/etcd-snapshot',
  /** On a Node that exists only to have k3s remove an etcd member. */
  memberRemoval: 'fleetwright/member-removal',
  /** On the network, firewall, load balancer and first server of a created cluster: the ID in its credentials. */
  creation: 'fleetwright/creation',
  /** On the same three: how far the cluster's life has come. See `CreationStage`. */
  stage: 'fleetwright/stage',
  /** On the server that began a cluster, whose user data has the keys. */
  clusterInit: 'fleetwright/cluster-init',
  /** On what a created cluster's own controllers made: the UID of its `kube-system`. */
  madeFor: 'fleetwright/made-for',
  /** On a Lease: `pool`, `host` or `statefulset`. */
  lock: 'fleetwright/lock',
  /** On a surged Deployment: a digest of the name of the node being drained. */
  surgedFor: 'fleetwright/surged-for',
  /** On a claim: a digest of the name of its StatefulSet, set before that is deleted. */
  statefulSet: 'fleetwright/statefulset',
} as const;

/** The server label that holds the digest of one part of the spec. */
export function digestLabel(field: string): string {
  return `fleetwright/digest-${field}`;
}
