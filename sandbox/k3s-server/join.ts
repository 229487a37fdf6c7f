import type { EtcdCluster } from '../etcd/cluster.ts';
import { type EtcdMember, type MemberHost, memberName } from '../etcd/member.ts';

/**
 * The member that this host is to be: the one that an earlier try added and never started, or one yet to be added.
 * Throws where k3s or etcd refuses. Real peer URLs are all different here, so the clash of addresses is played.
 */
export async function memberFor(etcd: EtcdCluster, host: MemberHost): Promise<EtcdMember> {
  const listed = await etcd.list();
  if (listed.some(({ name }) => name?.replace(/-[^-]*$/, '') === host.node)) {
    throw new Error('duplicate node name found, please use a unique name for this node');
  }
  const sameAddress = listed.find(({ member }) => member.host.address === host.address);
  if (sameAddress === undefined) return etcd.newMember(host);
  if (sameAddress.name !== undefined) throw new Error('etcdserver: Peer URLs already exists');
  return Object.assign(sameAddress.member, { host, name: memberName(host) });
}

/** Throws while etcd refuses: beside another learner, or unless all voters have been connected for five seconds. */
export async function addAsLearner(etcd: EtcdCluster, member: EtcdMember): Promise<void> {
  // The last try may have worked although its reply was lost.
  await etcd.list();
  if (member.role === 'new') await etcd.addLearner(member);
}
