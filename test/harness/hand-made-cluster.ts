// A cluster made in an empty project without fleetwright, for the tests of the simulation.
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { createAuthority, issue } from '../../sandbox/empty/certificates.ts';
import type { Cloud } from '../../sandbox/hetzner/index.ts';
import type { Manifest } from '../../sandbox/index.ts';
import { serverTokenOf } from '../../sandbox/k3s-server/token.ts';

const TLS = '/var/lib/rancher/k3s/server/tls';
const PASSWORD = 'password';
export const BALANCER_IP = '10.0.0.2';

export type HandMade = Awaited<ReturnType<typeof layOut>>;

export interface Call {
  method?: string;
  headers?: Record<string, string>;
  body?: object;
  ca?: string;
  cert?: string;
  key?: string;
  servername?: string;
  timeoutMs?: number;
}

/** A network, a firewall that lets loopback in, a private load balancer and the keys, but no server yet. */
export async function layOut(cloud: Cloud, name: string, version = 'v1.34.3+k3s1') {
  const labels = { 'fleetwright/cluster': name };
  const network = cloud.addNetwork({ name, labels, ipRange: '10.0.0.0/16', subnets: ['10.0.0.0/22'] });
  const rule = { direction: 'in', protocol: 'tcp', port: '6443', sourceIps: ['127.0.0.1/32'] } as const;
  const firewall = cloud.addFirewall({ name, labels, rules: [{ ...rule, sourceIps: [...rule.sourceIps] }] });
  const balancer = cloud.loadBalancers.create({
    name,
    labels,
    network: network.id,
    publicInterface: false,
    services: [{ listenPort: 6443, destinationPort: 6443 }],
    targets: [{ type: 'label_selector', selector: 'role=server', usePrivateIp: true }],
  });
  const [serverCa, clientCa] = await Promise.all([createAuthority('server-ca'), createAuthority('client-ca')]);
  const admin = await issue(clientCa, { usage: 'client', user: 'operator', groups: ['ops', 'system:masters'] });
  const token = serverTokenOf(serverCa.cert, PASSWORD);
  const authorities = Object.entries({ 'server-ca': serverCa, 'client-ca': clientCa }).flatMap(
    ([file, { cert, key }]) => [
      { path: `${TLS}/${file}.crt`, content: cert },
      { path: `${TLS}/${file}.key`, content: key },
    ],
  );

  function userData(role: 'server' | 'agent', config: object, more: object[] = []) {
    const server = role === 'server' && {
      'tls-san': [BALANCER_IP],
      'node-taint': ['node-role.kubernetes.io/control-plane=true:NoSchedule'],
    };
    const script = `export INSTALL_K3S_VERSION='${version}'\nconfigure node-ip "$address"\nstart_k3s ${role}\n`;
    const content = stringify({ 'kubelet-arg': ['cloud-provider=external'], ...server, ...config });
    const files = [
      { path: '/etc/rancher/k3s/config.yaml', content },
      { path: '/root/join.sh', content: script },
    ];
    return `#cloud-config\n${stringify({ write_files: [...files, ...more] })}`;
  }
  const add = (host: string, role: string, data: string) =>
    cloud.addServer({
      name: `${name}-${host}`,
      serverType: 'cx23',
      location: 'fsn1',
      image: 'ubuntu-24.04',
      network: network.id,
      firewalls: [firewall.id],
      labels: { ...labels, role },
      userData: data,
    });
  const joining = { server: `https://${BALANCER_IP}:6443`, token };

  return {
    network,
    firewall,
    balancer,
    serverCa,
    clientCa,
    authorities,
    token,
    addFirst: (files: object[] = authorities) =>
      add('first', 'server', userData('server', { 'cluster-init': true, token: PASSWORD }, files)),
    addServer: (host: string, config?: object) => add(host, 'server', userData('server', { ...joining, ...config })),
    addAgent: (host: string, config?: object) =>
      add(host, 'agent', userData('agent', { ...joining, token: token.replace('::server:', '::node:'), ...config })),
    /** One request to port 6443 of a public address, as the administrator unless the call says otherwise. */
    ask: (address: string | null, path: string, call: Call = {}) =>
      ask(address!, path, { ca: serverCa.cert, ...admin, servername: 'kubernetes', ...call }),
  };
}

function ask(host: string, path: string, { body, timeoutMs = 5000, ...call }: Call) {
  if (!host.startsWith('127.')) throw new Error(`Tests talk to loopback only, and not to ${host}.`);
  const options = { host, port: 6443, path, agent: false, signal: AbortSignal.timeout(timeoutMs), ...call };
  return new Promise<{ status: number | undefined; body: Record<string, unknown> }>((resolve, reject) => {
    request(options, (reply) =>
      resolve(text(reply).then((content) => ({ status: reply.statusCode, body: JSON.parse(content) }))),
    )
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

export function helmChart(name: string, values: object = {}, spec: object = {}): Manifest {
  return {
    apiVersion: 'helm.cattle.io/v1',
    kind: 'HelmChart',
    metadata: { name, namespace: 'kube-system' },
    spec: { chart: name, valuesContent: stringify(values), ...spec },
  };
}

export function hcloudSecret(stringData: Record<string, string>): Manifest {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'hcloud', namespace: 'kube-system' }, stringData };
}
