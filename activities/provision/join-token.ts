// The token with which a host joins. Any pod can read user data, so each host gets its own, for a short time.
import { randomInt } from 'node:crypto';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { HOME_NAMESPACE, JOINING_SERVERS_GROUP, tokenId } from '../../contract/stored/names.ts';
import { secureToken, staticToken } from '../../domain/bootstrap/join-token.ts';
import type { JoinToken } from '../../domain/plan/types.ts';
import { CONFIG_MAPS, type DataObject, SECRETS } from '../../kubernetes/kinds.ts';
import { offerServerToken, withdrawServerToken } from '../control-plane/server-token.ts';
import { deleting, earlierDeletions } from '../locks/deletions.ts';
import type { HostView, LockedHost, OwnedLock } from '../locks/owned.ts';
import type { Context } from '../runtime/context.ts';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';
const MARGIN_MS = 5 * 60_000;

function refOf(host: string): { namespace: string; name: string } {
  return { namespace: HOME_NAMESPACE, name: `bootstrap-token-${tokenId(host)}` };
}

async function readToken(context: Context, host: string): Promise<DataObject | undefined> {
  const secret = await context.kube.get(SECRETS, refOf(host));
  return secret?.labels[LABEL.host] === host ? secret : undefined;
}

/** Long enough for the readiness gate, and for an operator to repair the host while the run is parked. */
function expiration({ spec: { timeouts } }: LockedHost): string {
  return new Date(Date.now() + timeouts.ready + timeouts.resume + MARGIN_MS).toISOString();
}

function extend(host: LockedHost, secret: DataObject): Promise<DataObject> {
  return host.write(({ kube }) => kube.patch(SECRETS, secret, { stringData: { expiration: expiration(host) } }));
}

function mint(host: LockedHost): Promise<DataObject> {
  const labels = { [LABEL.cluster]: host.identity.cluster, [LABEL.pool]: host.snapshot.pool, [LABEL.host]: host.name };
  const stringData = {
    'token-id': tokenId(host.name),
    'token-secret': Array.from({ length: 16 }, () => ALPHABET[randomInt(ALPHABET.length)]).join(''),
    description: `fleetwright: lets ${host.name} join`,
    expiration: expiration(host),
    'usage-bootstrap-authentication': 'true',
    'usage-bootstrap-signing': 'true',
    'auth-extra-groups': isControlPlanePool(host.pool)
      ? JOINING_SERVERS_GROUP
      : 'system:bootstrappers:k3s:default-node-token',
  };
  return host.write(({ kube }) =>
    kube.create(SECRETS, {
      metadata: { ...refOf(host.name), labels },
      type: 'bootstrap.kubernetes.io/token',
      stringData,
    }),
  );
}

async function readCa({ kube }: Context): Promise<string> {
  const ca = (await kube.get(CONFIG_MAPS, { namespace: HOME_NAMESPACE, name: 'kube-root-ca.crt' }))?.data['ca.crt'];
  if (!ca) throw new Failure('ObservationFailed', "The cluster's CA is not in ConfigMap kube-system/kube-root-ca.crt.");
  return ca;
}

/** A server cannot join with the agents' token. */
function staticTokenOf({ connection }: Context, { pool }: HostView): string | undefined {
  return isControlPlanePool(pool) ? undefined : connection.agentToken;
}

/** A repeated create gets the same token, since the first one may yet turn out to have made the server. */
export async function joinTokenFor(context: Context, host: LockedHost): Promise<{ token: string; ca: string }> {
  const ca = await readCa(context);
  const agentToken = staticTokenOf(context, host);
  if (agentToken) return { ca, token: staticToken(ca, agentToken) };
  const existing = await readToken(context, host.name);
  const secret = await (existing ? extend(host, existing) : mint(host));
  context.notes.created.push({ kind: 'join-token', name: secret.name });
  const token = `${secret.data['token-id']}.${secret.data['token-secret']}`;
  if (!isControlPlanePool(host.pool)) return { ca, token: secureToken(ca, token) };
  await offerServerToken(context, host, ca, secret);
  return { ca, token };
}

/** Whether a server that has not joined still could. */
export async function checkJoinToken(context: Context, host: HostView): Promise<'valid' | 'expired'> {
  if (staticTokenOf(context, host)) return 'valid';
  return Date.parse((await readToken(context, host.name))?.data.expiration ?? '') > Date.now() ? 'valid' : 'expired';
}

export async function extendJoinToken(context: Context, host: LockedHost): Promise<void> {
  const secret = staticTokenOf(context, host) ? undefined : await readToken(context, host.name);
  if (secret) await extend(host, secret);
  if (secret && isControlPlanePool(host.pool)) await offerServerToken(context, host, await readCa(context), secret);
}

export async function revokeJoinToken(context: Context, lock: OwnedLock, host: string): Promise<void> {
  const secret = await readToken(context, host);
  const note = ({ name }: { name: string }): number => context.notes.deleted.push({ kind: 'join-token', name });
  if (!secret) return earlierDeletions(lock, 'join-token').forEach(note);
  if (secret.data['auth-extra-groups'] === JOINING_SERVERS_GROUP) await withdrawServerToken(context, lock, secret);
  const intent = deleting({ kind: 'join-token', name: secret.name, uid: secret.uid });
  if (await lock.write(({ kube }) => kube.delete(SECRETS, secret), intent)) note(secret);
}

export async function listJoinTokens({ kube, run }: Context): Promise<JoinToken[]> {
  const secrets = await kube.list(SECRETS, {
    namespace: HOME_NAMESPACE,
    labels: { [LABEL.cluster]: run.cluster, [LABEL.host]: true },
  });
  return secrets.map(({ labels, data }) => ({
    host: labels[LABEL.host] ?? '',
    pool: labels[LABEL.pool] ?? '',
    expires: Date.parse(data.expiration ?? ''),
  }));
}
