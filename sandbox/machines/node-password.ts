// k3s ties a node's name to a password on its disk, in a Secret that the Node owns.
import { type KubeApi, tolerate } from '../kube/api.ts';
import type { Node } from '../kube/objects.ts';
import { ownedBy } from './node-object.ts';

const SECRETS = '/api/v1/namespaces/kube-system/secrets';

function secretName(node: string): string {
  return `${node}.node-password.k3s`;
}

export async function isPasswordRejected(api: KubeApi, node: string, password: string): Promise<boolean> {
  const secret = await api.get<{ data: { hash: string } }>(`${SECRETS}/${secretName(node)}`).catch(tolerate(404));
  return secret !== undefined && atob(secret.data.hash) !== password;
}

export async function storePassword(api: KubeApi, node: Node, password: string): Promise<void> {
  const metadata = { ...ownedBy(node), name: secretName(node.metadata.name) };
  const secret = { metadata, type: 'k3s.cattle.io/node-password', stringData: { hash: password } };
  await api.create(SECRETS, secret).catch(tolerate(409));
}
