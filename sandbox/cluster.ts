import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { parseAllDocuments } from 'yaml';
import { type Cloud, type HetznerOptions, type HetznerSimulator, startHetzner } from './hetzner/index.ts';
import type { ReplicatedControlPlane } from './k3s-server/cluster.ts';
import type { HostOptions } from './k3s-server/hosts.ts';
import { type EmbeddedEtcd, startServers } from './k3s-server/index.ts';
import { serverTokenOf } from './k3s-server/token.ts';
import { type KubeAccess, KubeApi } from './kube/api.ts';
import type { Manifest, Resources } from './kube/resources.ts';
import { addControlRoutes } from './machines/control.ts';
import { CSI_DRIVER } from './machines/csi.ts';
import type { Timing } from './machines/machine.ts';
import { Machines, type MachinesOptions } from './machines/machines.ts';
import { singleCluster } from './machines/membership.ts';
import { CLUSTER, CONTROL_PLANE_HOST, JOIN_ADDRESS, JOIN_IP } from './names.ts';
import type { ControlPlaneAccess } from './programs/control-plane.ts';

export { CLUSTER, CONTROL_PLANE_HOST, JOIN_ADDRESS };

const TOKEN_LIFETIME_SECONDS = 365 * 86_400;

export interface SimulationOptions
  extends Omit<HetznerOptions, 'token'>, Pick<MachinesOptions, 'isSimulated'>, HostOptions {
  /** What the first machines play. Default: the API server's version. Only with embedded etcd does `/version` follow. */
  k3sVersion?: string;
  timing?: Partial<Timing>;
}

/** The simulated half of a sandbox. */
export interface Simulation {
  hetzner: HetznerSimulator;
  machines: Machines;
  hcloudToken: string;
  /** The static alternative to a bootstrap token. */
  agentToken: string;
  /** In the secure form. It lets a server in only with embedded etcd. */
  serverToken: string;
  /** Only on a replicated control plane. */
  embeddedEtcd: EmbeddedEtcd | undefined;
  /** Of the first machines. */
  k3sVersion: string;
  close(): Promise<void>;
}

/** Starts a Hetzner project and its machines around a control plane: a host for each etcd member, and no workers. */
export async function startSimulation(
  plane: ControlPlaneAccess | ReplicatedControlPlane,
  options: SimulationOptions = {},
): Promise<Simulation> {
  const { timing, isSimulated, actionMs, limits } = options;
  const k3sVersion = options.k3sVersion ?? (await k3sVersionOf(plane.admin));
  const serverToken = serverTokenOf(plane.admin.ca, randomBytes(16).toString('hex'));
  const [hcloudToken, agentToken] = [randomBytes(32).toString('hex'), randomBytes(16).toString('hex')];
  const hetzner = await startHetzner({ actionMs, limits, token: hcloudToken });
  const machines = new Machines({ cloud: hetzner.cloud, version: k3sVersion, timing, isSimulated }, (fleet) =>
    singleCluster(fleet, { ...plane, joinAddress: JOIN_ADDRESS, agentToken }),
  );
  const close = async (): Promise<void> => {
    machines.close();
    await hetzner.close();
  };
  try {
    await machines.clusters.start();
    addControlRoutes(hetzner.control, machines);
    layOutProject(hetzner.cloud);
    const embeddedEtcd =
      'etcd' in plane
        ? await startServers(plane, machines, { ...options, version: k3sVersion, token: serverToken })
        : undefined;
    if (embeddedEtcd === undefined) await addLoneServer(hetzner.cloud, machines);
    return { hetzner, machines, hcloudToken, agentToken, serverToken, embeddedEtcd, k3sVersion, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Applies what an operator would have: Hetzner's CSI driver and the worker's RBAC. Returns the worker's access. */
export async function prepareCluster(kube: Resources, rbacFile: string): Promise<KubeAccess> {
  const rbac = parseAllDocuments(await readFile(rbacFile, 'utf8')).map((document) => document.toJS() as Manifest);
  await kube.apply(rbac, {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSIDriver',
    metadata: { name: CSI_DRIVER },
    spec: { attachRequired: true },
  });
  const { status } = await kube.api.create<{ status: { token: string } }>(
    '/api/v1/namespaces/fleetwright/serviceaccounts/fleetwright/token',
    { spec: { expirationSeconds: TOKEN_LIFETIME_SECONDS } },
  );
  return { ...kube.api.access, token: status.token };
}

async function k3sVersionOf(admin: KubeAccess): Promise<string> {
  const api = new KubeApi(admin);
  const { gitVersion } = await api.get<{ gitVersion: string }>('/version').finally(() => api.close());
  return `${gitVersion.replace(/[-+].*/, '')}+k3s1`;
}

function layOutProject(cloud: Cloud): void {
  cloud.addNetwork({ name: CLUSTER, ipRange: '10.0.0.0/16', subnets: ['10.0.0.0/24', '10.0.1.0/24', '10.0.16.0/20'] });
  cloud.addFirewall({ name: CLUSTER });
  cloud.addSshKey({ name: CLUSTER });
}

async function addLoneServer(cloud: Cloud, machines: Machines): Promise<void> {
  const server = cloud.addServer({
    name: CONTROL_PLANE_HOST,
    serverType: 'cx23',
    location: 'fsn1',
    image: 'ubuntu-24.04',
    network: CLUSTER,
    ip: JOIN_IP,
    firewalls: [CLUSTER],
    sshKeys: [CLUSTER],
  });
  await machines.adopt(server, {
    role: 'server',
    config: {
      'node-taint': ['node-role.kubernetes.io/control-plane=true:NoSchedule'],
      'kubelet-arg': ['cloud-provider=external'],
    },
    labels: { 'node-role.kubernetes.io/control-plane': 'true' },
  });
}
