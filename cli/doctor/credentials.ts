// The checks of this shell's token and kubeconfig. They need no Temporal.
import { Failure } from '../../contract/failures.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import type { ClusterRecord } from '../../contract/stored/record.ts';
import { counted, messageOf } from '../../contract/text/words.ts';
import { findHosts } from '../../domain/adoption/candidates.ts';
import { assertSameCluster, type Discovery } from '../../domain/adoption/discovery.ts';
import { specOf } from '../../domain/pool/record.ts';
import { hasVerdict } from '../../http/api-error.ts';
import type { Provider } from '../../providers/provider.ts';
import { type Access, discover, openAccess } from '../access.ts';
import { checkOtherAutoscaler } from './autoscalers.ts';
import { checkServerToken } from './etcd.ts';
import { failed, type Finding, hasFailed, ok, skipped } from './finding.ts';
import { APPLY_RBAC, checkRights, whoAmI } from './rights.ts';

export interface Examined {
  findings: Finding[];
  /** `unread` says nothing about whether there is one. */
  record: ClusterRecord | 'none' | 'unread';
}

const KUBECONFIG_FIX = 'Check KUBECONFIG and its current context with `kubectl auth whoami`.';

async function checkToken(provider: Provider): Promise<Finding> {
  try {
    await provider.project.networks();
    return ok('token', 'Hetzner accepts the token. Only a write shows whether it is read-only: --trial makes one.');
  } catch (error) {
    const fix = hasVerdict(error, 'denied')
      ? "Make a Read & Write token in the project's Security settings, and set it as HCLOUD_TOKEN."
      : 'Check HCLOUD_ENDPOINT and the way to it, and try again.';
    return failed('token', error, fix);
  }
}

function checkIdentity(seen: Discovery, cluster: string | undefined): Finding {
  const { record, networks } = seen;
  const hosts = findHosts(seen.servers, seen.nodes);
  if (cluster !== undefined) assertSameCluster(seen, cluster);
  if (record && !networks.some(({ id }) => id === record.networkId)) {
    throw new Failure('WrongCluster', `The token's project lacks the cluster's network ${record.networkId}.`);
  }
  return ok(
    'identity',
    `Token and kubeconfig belong together: the project has servers for ${hosts.length} of ${counted(seen.nodes.length, 'Node')}.`,
  );
}

async function examineIdentity(access: Access, cluster: string | undefined): Promise<Examined> {
  let record: Examined['record'] = 'unread';
  try {
    const seen = await discover(access);
    record = seen.record ?? 'none';
    return { findings: [checkIdentity(seen, cluster ?? seen.record?.cluster)], record };
  } catch (error) {
    const fix =
      error instanceof Failure && error.type === 'WrongCluster'
        ? "Use the token of the project that has the cluster's servers, that cluster's kubeconfig, and its name."
        : hasVerdict(error, 'denied')
          ? APPLY_RBAC
          : 'Mend that, and try again.';
    return { findings: [failed('identity', error, fix)], record };
  }
}

export async function examineCredentials(cluster: string | undefined, file: Spec | undefined): Promise<Examined> {
  let access: Access;
  try {
    access = openAccess(cluster);
  } catch (error) {
    const fix = 'Give this shell the settings of the worker: HCLOUD_TOKEN and KUBECONFIG, or FLEETWRIGHT_CLUSTERS.';
    return { findings: [failed('settings', error, fix)], record: 'unread' };
  }
  const { provider, kube } = access;
  const [token, login] = await Promise.all([
    checkToken(provider),
    Promise.all([kube.version(), whoAmI(kube)]).then(
      ([version, user]) => ({ user, finding: ok('kubernetes', `Kubernetes ${version} answers, to ${user}.`) }),
      (error: unknown) => ({ user: undefined, finding: failed('kubernetes', error, KUBECONFIG_FIX) }),
    ),
  ]);
  const { findings: identity, record }: Examined = hasFailed([token, login.finding])
    ? { findings: [skipped('identity', 'This needs both APIs.')], record: 'unread' }
    : await examineIdentity(access, cluster ?? access.name);
  const spec = file ?? (typeof record === 'string' ? undefined : specOf(record));
  const rights =
    login.user === undefined
      ? [skipped('rights', 'This needs Kubernetes.')]
      : await checkRights(kube, login.user, spec).catch((error: unknown) => [failed('rights', error, KUBECONFIG_FIX)]);
  const findings = [token, login.finding, ...rights, ...identity];
  const isKnown = identity.every(({ status }) => status === 'ok');
  // The server token opens a cluster, so it goes to no other than the one that the spec is for.
  if (spec?.controlPlane)
    findings.push(isKnown ? await checkServerToken(access) : skipped('etcd', "This needs the cluster's identity."));
  if (spec && isKnown)
    findings.push(
      ...(await checkOtherAutoscaler(access, spec).catch((error: unknown) => [
        skipped('autoscaler', messageOf(error)),
      ])),
    );
  return { findings, record };
}
