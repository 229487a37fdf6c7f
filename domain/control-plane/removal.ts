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
