// How k3s is asked to remove an etcd member. It does that only for a Node whose annotations name the member.
import { digest } from '../../contract/stored/digest.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import type { Labels } from '../../contract/values.ts';
import type { EtcdMember, Node } from '../objects/kubernetes.ts';
import { ETCD_ANNOTATION, ETCD_ROLE } from './members.ts';

export function isRemovalAsked({ annotations }: Pick<Node, 'annotations'>): boolean {
  return annotations[ETCD_ANNOTATION.remove] === 'true' && !(ETCD_ANNOTATION.removed in annotations);
}

export function namesMember(
  { labels, annotations }: Pick<Node, 'labels' | 'annotations'>,
  member: EtcdMember,
): boolean {
  const { name, address } = ETCD_ANNOTATION;
  return ETCD_ROLE in labels && annotations[name] === member.name && annotations[address] === member.address;
}

/** k3s does nothing while the Node says that an earlier member has been removed. */
export const REMOVAL_PATCH = {
  metadata: { annotations: { [ETCD_ANNOTATION.remove]: 'true', [ETCD_ANNOTATION.removed]: null } },
};

/** For a member that has no Node: one that never started, or whose Node went without k3s's finalizer. */
export function removalNode(
  cluster: string,
  member: EtcdMember,
): { metadata: { name: string; labels: Labels; annotations: Labels }; spec: object } {
  return {
    metadata: {
      name: `fleetwright-member-removal-${digest([member.name, member.address], 8)}`,
      labels: { [ETCD_ROLE]: 'true', [LABEL.cluster]: cluster, [LABEL.memberRemoval]: 'true' },
      annotations: {
        [ETCD_ANNOTATION.name]: member.name,
        [ETCD_ANNOTATION.address]: member.address,
        [ETCD_ANNOTATION.remove]: 'true',
      },
    },
    spec: { unschedulable: true },
  };
}

/** systemd restarts a removed server's k3s after five seconds, and that joins as a new member. */
export const BEFORE_RESTART_MS = 3000;
/** Some releases stay down after a removal, or start a cluster of their own. */
const STAYS_DOWN_MS = 30_000;

export interface RemovalFacts {
  /** The host's own members that etcd lists now, and how many others vote. */
  own: readonly EtcdMember[];
  otherVoters: number;
  /** How long ago etcd last listed one of its own. Undefined if it never had one. */
  listedAgoMs: number | undefined;
  /** Whether its learner has had a whole `timeouts.ready` to be promoted. */
  isStalled: boolean;
}

/**
 * A server takes a moment to go off, in which its k3s could join and be promoted. Two other voters outlast that. A
 * lone one would be left without a majority, so a removal that was seen late is repeated once k3s has joined again.
 */
export function mayPowerOff({ own, otherVoters, listedAgoMs, isStalled }: RemovalFacts): boolean {
  if (own.some(({ isLearner }) => !isLearner)) return false;
  if (otherVoters > 1 || isStalled) return true;
  return (
    own.length === 0 && (listedAgoMs === undefined || listedAgoMs < BEFORE_RESTART_MS || listedAgoMs > STAYS_DOWN_MS)
  );
}
