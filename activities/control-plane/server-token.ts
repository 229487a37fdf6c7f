// Hands the server token to one joining host. It lies in a Secret, which the host's short-lived bootstrap token may read.
import { LABEL } from '../../contract/stored/labels.ts';
import { SERVER_TOKEN_SECRET } from '../../contract/stored/names.ts';
import { passwordOf, serverToken } from '../../domain/bootstrap/join-token.ts';
import { usesAgentToken } from '../../domain/control-plane/server-flags.ts';
import type { KubeObject } from '../../domain/objects/kubernetes.ts';
import { SECRETS } from '../../kubernetes/kinds.ts';
import type { LockedHost, OwnedLock } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';
import { requireServerToken } from './observe.ts';

/** Kubernetes deletes the Secret with its owner, so it cannot outlast that token even if no run comes back. */
export async function offerServerToken(
  context: Context,
  host: LockedHost,
  ca: string,
  owner: KubeObject,
): Promise<void> {
  const { kube, connection } = context;
  const { agentToken } = connection;
  const stringData = {
    token: serverToken(ca, requireServerToken(context)),
    ...(agentToken && usesAgentToken(await kube.nodes()) && { 'agent-token': passwordOf(agentToken) }),
  };
  const metadata = {
    labels: { [LABEL.cluster]: host.identity.cluster },
    ownerReferences: [{ apiVersion: 'v1', kind: 'Secret', name: owner.name, uid: owner.uid }],
  };
  const existing = await kube.get(SECRETS, SERVER_TOKEN_SECRET);
  await host.write((apis) =>
    existing
      ? apis.kube.patch(SECRETS, existing, { metadata, stringData })
      : apis.kube.create(SECRETS, { metadata: { ...SERVER_TOKEN_SECRET, ...metadata }, stringData }),
  );
}

/** One that has been offered to a later host since stays. */
export async function withdrawServerToken({ kube }: Context, lock: OwnedLock, owner: KubeObject): Promise<void> {
  const secret = await kube.get(SECRETS, SERVER_TOKEN_SECRET);
  if (secret?.owners.some(({ uid }) => uid === owner.uid))
    await lock.write((apis) => apis.kube.delete(SECRETS, secret));
}
