// Control-plane servers made by hand, and requests to them, for the tests of the simulation.
import { stringify } from 'yaml';
import type { Server } from '../../sandbox/hetzner/index.ts';
import { KubeApi } from '../../sandbox/index.ts';
import type { ControlPlaneRig } from '../harness/control-plane.ts';
import { CLUSTER, JOIN_ADDRESS } from '../harness/index.ts';

export const SECRET_PATH = '/api/v1/namespaces/kube-system/secrets/fleetwright-server-token';
export const MEMBER_NAME = 'etcd.k3s.cattle.io/node-name';
export const REMOVE = 'etcd.k3s.cattle.io/remove';
export const REMOVED_NAME = 'etcd.k3s.cattle.io/removed-node-name';

/** `config` is laid over one that joins. */
export function serverUserData(rig: ControlPlaneRig, config: object = {}, steps: string[] = []) {
  const joining = { server: JOIN_ADDRESS, token: rig.serverToken, 'kubelet-arg': ['cloud-provider=external'] };
  const script = [`export INSTALL_K3S_VERSION='${rig.k3sVersion}'`, ...steps, 'start_k3s server', ''];
  const files = [
    {
      path: '/etc/rancher/k3s/config.yaml',
      content: stringify({ ...joining, ...rig.controlPlane.spec.k3sConfig, ...config }),
    },
    { path: '/root/join.sh', content: script.join('\n') },
  ];
  return `#cloud-config\n${stringify({ write_files: files })}`;
}

export function addServer(rig: ControlPlaneRig, name: string, config?: object, steps?: string[]) {
  const order = { serverType: 'cx23', location: 'fsn1', image: 'ubuntu-24.04', network: CLUSTER };
  return rig.cloud.addServer({ name, ...order, userData: serverUserData(rig, config, steps) });
}

/** Stores the server token in its Secret, and returns a bootstrap token that may read it. */
export async function offerServerToken({ kube, serverToken }: ControlPlaneRig) {
  const [id, secret] = ['abcdef', '0123456789abcdef'];
  const metadata = { name: 'fleetwright-server-token', namespace: 'kube-system' };
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata };
  await kube.apply(
    { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { token: serverToken } },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, name: `bootstrap-token-${id}` },
      type: 'bootstrap.kubernetes.io/token',
      stringData: { 'token-id': id, 'token-secret': secret, 'usage-bootstrap-authentication': 'true' },
    },
    { ...rbac, kind: 'Role', rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }] },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { kind: 'Role', name: metadata.name },
      subjects: [{ kind: 'User', name: `system:bootstrap:${id}` }],
    },
  );
  return `${id}.${secret}`;
}

/** One request on a new connection, as the administrator, to one server or else to the load balancer. */
export function ask<T>(rig: ControlPlaneRig, path: string, { to, body, password }: Call = {}) {
  const api = new KubeApi({ ...rig.plane.admin, server: to ? rig.controlPlane.urlOf(to)! : rig.controlPlane.url });
  api.timeoutMs = 4000;
  const basic = `Basic ${btoa(`server:${password ?? rig.serverToken.split(':').at(-1)}`)}`;
  const headers = path.startsWith('/db/') ? { authorization: basic } : undefined;
  return api.send<T>(body ? 'POST' : 'GET', path, { body, headers }).finally(() => api.close());
}

interface Call {
  to?: Server;
  body?: object;
  password?: string;
}

export async function voterCondition({ kube }: ControlPlaneRig, name: string) {
  return (await kube.get('Node', name))?.status?.conditions?.find(({ type }) => type === 'EtcdIsVoter');
}

export function untilReason(rig: ControlPlaneRig, name: string, reason: string) {
  return rig.until(async () => (await voterCondition(rig, name))?.reason === reason, { what: `${name}: ${reason}` });
}

export function untilProblem(rig: ControlPlaneRig, name: string, problem: string) {
  return rig.until(() => rig.machines.get(name)?.problem?.includes(problem), { what: `${name}: ${problem}` });
}
