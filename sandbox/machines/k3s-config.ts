import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Server } from '../hetzner/index.ts';
import type { Taint } from '../kube/objects.ts';
import { publicIpv6Of } from './addresses.ts';

const CONFIG_FILE = '/etc/rancher/k3s/config.yaml';
const VERSION = /INSTALL_K3S_VERSION=["'\\]*(v\d+\.\d+\.\d+[\w+-]*)/;
/** The line of the join script that sets `node-ip`, from the addresses that it finds on the host. */
const NODE_IP = /^configure node-ip "(.*)"$/m;
const SERVER_ROLE = /^start_k3s '?server'?$/m;
const TOKEN_SOURCE = /^fetch_server_token '([^']*)' '([^']*)'$/m;
const LATER_SERVER = /^join_from_now_on '([^']*)'$/m;
const SECRET_FLAG = /token$|^(datastore-endpoint|etcd-s3-(access|secret)-key|vpn-auth)$/;
const RESERVED_CPU = /^(?:--)?(?:system|kube)-reserved=(?:.*,)?cpu=(\d+)m/;
const MASK = '********';
const TAINT = /^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/;

/** Under kubernetes.io and k8s.io, a kubelet may give itself these labels only. */
const RESERVED_LABEL = /^([^/]+\.)?(kubernetes|k8s)\.io\//;
const KUBELET_LABELS = [
  /^([^/]+\.)?(kubelet|node)\.kubernetes\.io\//,
  /^kubernetes\.io\/(hostname|os|arch)$/,
  /^beta\.kubernetes\.io\/(os|arch|instance-type)$/,
  /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/,
];

const strings = z.union([z.array(z.string()), z.string().transform((one) => [one])]).default([]);
const configSchema = z.looseObject({
  server: z.string().optional(),
  token: z.string().optional(),
  'node-name': z.string().optional(),
  'node-ip': strings,
  'node-label': strings,
  'node-taint': strings,
  'kubelet-arg': strings,
});
const fileSchema = z
  .object({ path: z.string(), content: z.string(), encoding: z.enum(['gz+b64', 'b64', 'base64']).optional() })
  .transform(({ path, content, encoding }) => {
    const bytes = Buffer.from(content, encoding ? 'base64' : 'utf8');
    return { path, content: (encoding === 'gz+b64' ? gunzipSync(bytes) : bytes).toString() };
  });
const cloudConfigSchema = z.object({ write_files: z.array(fileSchema) });

/** The content of k3s's config.yaml. */
export type K3sConfig = z.input<typeof configSchema>;

export interface K3sInstall {
  role: 'agent' | 'server';
  version: string;
  config: unknown;
  /** What a script adds as `node-ip`, with `$address` for the private address and `$address6` for the public IPv6. */
  nodeIp?: string | undefined;
  /** The Secret from which a script reads the server token, and the bootstrap token that it does so with. */
  tokenSource?: { url: string; bearer: string } | undefined;
  /** What a script adds as `server` once etcd has data. */
  laterServer?: string | undefined;
}

export interface NodeSettings extends Pick<K3sInstall, 'role' | 'tokenSource' | 'laterServer'> {
  config: Record<string, unknown>;
  name: string;
  version: string;
  server: string | undefined;
  token: string | undefined;
  /** From `node-ip`, or else those that k3s would find by the default routes. */
  nodeIps: string[];
  labels: Record<string, string>;
  taints: Taint[];
  externalCloudProvider: boolean;
  /** Of `system-reserved` and `kube-reserved`, which the kubelet takes off what is allocatable. Only CPU is played. */
  reservedMillicores: number;
  /** The configuration as flags, with secrets masked, as k3s shows it on the Node. */
  args: string[];
}

/** The files that cloud-init would write. */
export function filesOf(userData: string): { path: string; content: string }[] {
  if (!userData.startsWith('#cloud-config')) throw new Error('the user data does not start with #cloud-config');
  return cloudConfigSchema.safeParse(parseYaml(userData, 'the user data')).data?.write_files ?? [];
}

/** Finds what cloud-init would install. Nothing in the user data is executed. */
export function readUserData(userData: string): K3sInstall {
  const files = filesOf(userData);
  const file = files.findLast(({ path }) => path === CONFIG_FILE);
  if (file === undefined) throw new Error(`the user data does not write ${CONFIG_FILE}`);
  const scripts = files.map(({ content }) => content).join('\n');
  const version = VERSION.exec(`${scripts}\n${userData}`)?.[1];
  if (version === undefined) throw new Error('the user data does not set INSTALL_K3S_VERSION');
  const [, url, bearer = ''] = TOKEN_SOURCE.exec(scripts) ?? [];
  return {
    role: SERVER_ROLE.test(scripts) ? 'server' : 'agent',
    version,
    config: parseYaml(file.content, CONFIG_FILE),
    nodeIp: NODE_IP.exec(scripts)?.[1],
    tokenSource: url === undefined ? undefined : { url, bearer },
    laterServer: LATER_SERVER.exec(scripts)?.[1],
  };
}

/** Throws where k3s or its kubelet would refuse to start. */
export function nodeSettings(
  { role, version, config, nodeIp, tokenSource, laterServer }: K3sInstall,
  server: Server,
): NodeSettings {
  const parsed = configSchema.safeParse(config);
  if (!parsed.success) throw new Error(`${CONFIG_FILE} is not valid: ${z.prettifyError(parsed.error)}`);
  const { data } = parsed;
  const [privateIp = '', ipv6 = ''] = [server.privateNet[0]?.ip, publicIpv6Of(server)];
  if (nodeIp !== undefined) data['node-ip'] = [nodeIp.replace('$address6', ipv6).replace('$address', privateIp)];
  const given = data['node-ip'].flatMap((ips) => ips.split(','));
  return {
    role,
    tokenSource,
    laterServer,
    config: data,
    name: data['node-name'] ?? server.name,
    version,
    server: data.server,
    token: data.token,
    nodeIps: (given.length > 0 ? given : [server.publicIpv4 ?? privateIp, ipv6]).filter((ip) => ip !== ''),
    labels: Object.fromEntries(data['node-label'].map(parseLabel)),
    taints: data['node-taint'].map(parseTaint),
    externalCloudProvider: data['kubelet-arg'].some((arg) => /^(--)?cloud-provider=external$/.test(arg)),
    reservedMillicores: data['kubelet-arg'].reduce((total, arg) => total + Number(RESERVED_CPU.exec(arg)?.[1] ?? 0), 0),
    args: [role, ...Object.entries(data).flatMap(([key, value]) => flags(key, value)), ...flags('token', tokenSource)],
  };
}

function parseYaml(text: string, what: string): unknown {
  try {
    // cloud-init and k3s both read YAML 1.1, where `yes` and `0644` are not text.
    return parse(text, { version: '1.1', logLevel: 'error' });
  } catch {
    // The parser's message would quote the text, and so perhaps the token.
    throw new Error(`${what} is not valid YAML`);
  }
}

function parseLabel(label: string): [string, string] {
  const [key = '', value = ''] = label.split('=');
  if (RESERVED_LABEL.test(key) && !KUBELET_LABELS.some((allowed) => allowed.test(key))) {
    throw new Error(`unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [${key}]`);
  }
  return [key, value];
}

function parseTaint(taint: string): Taint {
  const [, key, value, effect] = TAINT.exec(taint) ?? [];
  if (key === undefined || effect === undefined) throw new Error(`invalid taint spec: ${taint}`);
  return { key, value, effect };
}

function flags(key: string, value: unknown): string[] {
  const items = [value ?? []].flat().map((item) => (typeof item === 'string' ? item : JSON.stringify(item)));
  return items.flatMap((item) => [`--${key}`, SECRET_FLAG.test(key) ? MASK : item]);
}
