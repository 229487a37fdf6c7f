// Clusters as other tools lay them out, around the sandbox's control plane.
import { appendFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { CLUSTER, CONTROL_PLANE_HOST, JOIN_ADDRESS, type Rig } from '../harness/index.ts';

export const FILE = 'cluster.yaml';

export async function readSpec(rig: Rig) {
  return parse(await readFile(join(rig.dir, FILE), 'utf8'));
}

/** The default timeouts suit real machines. */
export function shortenTimeouts(rig: Rig) {
  return appendFile(join(rig.dir, FILE), stringify({ timeouts: rig.spec().timeouts }));
}

/** Flags and variables, a firewall that selects on `cluster`, and no label for the pool. */
export async function hetznerK3s(rig: Rig, hosts: { pool: string; number: number; image?: string; config?: object }[]) {
  rig.cloud.addFirewall({ name: 'prod', selector: 'cluster=prod' });
  rig.cloud.addSshKey({ name: 'prod' });
  const added = hosts.map(async ({ pool, number, image = 'ubuntu-24.04', config }, index) => {
    const [name, ip] = [`prod-pool-${pool}-worker${number}`, `10.0.0.${10 + index}`];
    const agent = {
      'node-name': name,
      'kubelet-arg': ['cloud-provider=external', 'resolv-conf=/etc/k8s-resolv.conf'],
      'node-ip': ip,
      'node-external-ip': `203.0.113.${10 + index}`,
      'flannel-iface': 'enp7s0',
      ...config,
    };
    const server = await rig.addHost(
      name,
      { ip, image, labels: { cluster: 'prod', role: 'worker' } },
      { config: agent },
    );
    const env = { K3S_DATA_DIR: '/var/lib/rancher/k3s/data/0a1b', K3S_TOKEN: '********', K3S_URL: JOIN_ADDRESS };
    await rig.kube.patch('Node', name, { metadata: { annotations: { 'k3s.io/node-env': JSON.stringify(env) } } });
    return server;
  });
  return Promise.all(added);
}

export const TERRAFORM_LABELS = { provisioner: 'terraform', engine: 'k3s', cluster: 'prod', role: 'agent_node' };

export function microOsSnapshot(rig: Rig) {
  return rig.cloud.addImage({ type: 'snapshot', architecture: 'x86', labels: { 'microos-snapshot': 'yes' } });
}

/** A config file, snapshots, a subnet for the pool, and a firewall attached by ID. */
export function kubeHetzner(rig: Rig, hosts: { name: string; image: number; labels?: Record<string, string> }[]) {
  const added = hosts.map(({ name, image, labels }, index) => {
    const ip = `10.0.1.${101 + index}`;
    const config = {
      'flannel-iface': 'eth1',
      'kubelet-arg': ['cloud-provider=external', 'volume-plugin-dir=/var/lib/kubelet/volumeplugins'],
      'node-ip': ip,
      'node-label': ['k3s_upgrade=true'],
      'node-name': name,
      selinux: true,
      server: JOIN_ADDRESS,
      token: 'a-token',
    };
    return rig.addHost(name, { ip, image, firewalls: [CLUSTER], labels: labels ?? TERRAFORM_LABELS }, { config });
  });
  return Promise.all(added);
}

/** No cloud controller, so the provider ID is `k3s://NAME`. */
export function handBuilt(rig: Rig, name: string, server: Parameters<Rig['addHost']>[1] = {}) {
  const config = { server: JOIN_ADDRESS, token: 'a-token', 'flannel-iface': 'ens10' };
  return rig.addHost(name, { firewalls: [CLUSTER], ...server }, { config });
}

/** Makes the sandbox's lone server the first of three with these flags. They only look like etcd members. */
export async function threeServers(rig: Rig, labels: Record<string, string>, flagsOf: (ip: string) => string[]) {
  const first = rig.cloud.servers.find(CONTROL_PLANE_HOST)!;
  first.labels = { ...labels };
  const taints = {
    config: {
      'node-taint': ['node-role.kubernetes.io/control-plane=true:NoSchedule'],
      'kubelet-arg': ['cloud-provider=external'],
    },
  };
  const others = [2, 3].map((number) =>
    rig.addHost(
      `prod-master${number}`,
      { serverType: 'cx23', ip: `10.0.0.${number + 1}`, labels, firewalls: [CLUSTER] },
      taints,
    ),
  );
  const servers = [first, ...(await Promise.all(others))];
  for (const server of servers) {
    const start = server === first ? ['--cluster-init'] : ['--server', JOIN_ADDRESS];
    const args = JSON.stringify(['server', ...start, ...flagsOf(server.privateNet[0].ip)]);
    const roles = { 'node-role.kubernetes.io/control-plane': 'true', 'node-role.kubernetes.io/etcd': 'true' };
    await rig.kube.patch('Node', server.name, {
      metadata: { labels: roles, annotations: { 'k3s.io/node-args': args } },
    });
  }
  return servers;
}
