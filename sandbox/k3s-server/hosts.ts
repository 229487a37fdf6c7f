// The control-plane hosts and the load balancer that a sandbox with embedded etcd starts with.
import { stringify } from 'yaml';
import type { MemberHost } from '../etcd/member.ts';
import type { NewServer } from '../hetzner/index.ts';
import { CLUSTER, CONTROL_PLANE_HOST, JOIN_ADDRESS, JOIN_IP } from '../names.ts';

export const LOAD_BALANCER = 'sandbox-api';
export const TARGET_LABELS = { role: 'control-plane' };
const LOCATIONS = ['fsn1', 'nbg1', 'hel1'];
const TAINT = 'node-role.kubernetes.io/control-plane=true:NoSchedule';

export interface HostOptions {
  /** Laid over the servers' flags, as keys of config.yaml. */
  serverConfig?: Record<string, unknown>;
  /** How the load balancer names its targets. Default: `server`. The selector is `role=control-plane`. */
  targets?: 'server' | 'label_selector';
}

/** The spec's `controlPlane` that describes these hosts. */
export interface ControlPlaneSpec {
  count: number;
  serverTypes: [string];
  locations: string[];
  image: { name: string };
  loadBalancer: string;
  taints: string[];
  k3sConfig: Record<string, unknown>;
}

export function initialHosts(count: number): MemberHost[] {
  if (!Number.isInteger(count) || count < 1 || count > 9) {
    throw new Error(`A sandbox has 1 to 9 control-plane hosts, not ${count}.`);
  }
  return Array.from({ length: count }, (_, index) => ({
    node: `${CONTROL_PLANE_HOST}-${index + 1}`,
    address: `10.0.0.${index + 3}`,
  }));
}

export function controlPlaneSpec(count: number, { serverConfig }: HostOptions): ControlPlaneSpec {
  return {
    count,
    serverTypes: ['cx23'],
    locations: [...LOCATIONS],
    image: { name: 'ubuntu-24.04' },
    loadBalancer: LOAD_BALANCER,
    taints: [TAINT],
    k3sConfig: {
      'disable-cloud-controller': true,
      disable: ['servicelb', 'traefik'],
      'cluster-cidr': '10.244.0.0/16',
      'tls-san': [JOIN_IP],
      ...serverConfig,
    },
  };
}

/** The order for one of them, with the user data that an operator would have written. */
export function initialServer(
  spec: ControlPlaneSpec,
  { node, address }: MemberHost,
  { index, version, token }: { index: number; version: string; token: string },
): NewServer & { userData: string } {
  const config = {
    ...(index === 0 ? { 'cluster-init': true } : { server: JOIN_ADDRESS }),
    token,
    'node-taint': spec.taints,
    'kubelet-arg': ['cloud-provider=external'],
    ...spec.k3sConfig,
  };
  const files = [
    { path: '/etc/rancher/k3s/config.yaml', content: stringify(config, { version: '1.1' }) },
    { path: '/root/join.sh', content: `export INSTALL_K3S_VERSION='${version}'\nstart_k3s server\n` },
  ];
  return {
    name: node,
    serverType: spec.serverTypes[0],
    location: LOCATIONS[index % LOCATIONS.length] as string,
    image: spec.image.name,
    network: CLUSTER,
    ip: address,
    firewalls: [CLUSTER],
    sshKeys: [CLUSTER],
    userData: `#cloud-config\n${stringify({ write_files: files })}`,
  };
}
