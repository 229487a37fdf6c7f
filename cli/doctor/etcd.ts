// Whether this shell has the server token, and k3s takes it. Only a spec with `controlPlane` needs it.
import { counted } from '../../contract/text/words.ts';
import { hasVerdict } from '../../http/api-error.ts';
import { etcdMembers } from '../../kubernetes/k3s.ts';
import type { Access } from '../access.ts';
import { failed, type Finding, ok } from './finding.ts';

const TOKEN_FIX =
  "Set FLEETWRIGHT_SERVER_TOKEN, or serverTokenFile in the clusters file, here and for the worker. It is in a server's /var/lib/rancher/k3s/server/token.";

export async function checkServerToken({ serverToken: token, kube }: Access): Promise<Finding> {
  if (!token) return failed('etcd', 'The spec has controlPlane, and there is no server token.', TOKEN_FIX);
  try {
    const members = await etcdMembers(kube, token);
    return ok('etcd', `k3s accepts the server token, and lists ${counted(members.length, 'etcd member')}.`);
  } catch (error) {
    const fix = hasVerdict(error, 'denied')
      ? TOKEN_FIX
      : 'Check that the cluster has embedded etcd, and that the kubeconfig names port 6443 of the servers, or a TCP load balancer in front of it.';
    return failed('etcd', error, fix);
  }
}
