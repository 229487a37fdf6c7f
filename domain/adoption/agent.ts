// The settings of a running k3s agent or server, sorted into what a new host can share and what it cannot.
import { grouped } from '../../contract/collections.ts';
import { REFUSED_SERVER_KEYS } from '../../contract/spec/control-plane.ts';
import { OWN_K3S_KEYS, type Pool } from '../../contract/spec/pool.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { type Flag, nodeArgsOf, valuesOf } from './node-args.ts';

const MASK = '********';
/** k3s masks only the secrets that it knows, and only in some spellings. */
const SECRET = /(^|-)(token|secret|password|(access|secret)-key|vpn-auth|datastore-endpoint)$/;
const PER_HOST = [...OWN_K3S_KEYS, 'config', 'node-internal-dns', 'node-external-dns'];
const PER_HOST_KUBELET = /^(cloud-provider|provider-id|hostname-override|node-labels|node-ip)(=|$)/;
/** These say how one server was started, or where it listens. */
const PER_SERVER = /^(cluster-(init|reset.*)|(advertise|bind)-address|disable-.*|K3S_CLUSTER_(INIT|RESET))$/;
const LISTS = /-arg$|^airgap-extra-registry$/;
/** A server's flags that may be given several times, or with commas. */
const COMMA_LISTS = /^(disable|tls-san)$/;
const RANGES = /^(cluster-cidr|service-cidr|cluster-dns)$/;
/** Hetzner's private interfaces. Their names differ by image and type, so the join script finds them. */
const PRIVATE_INTERFACE = /^(eth[1-9]|en[ps]\w+)$/;
/** Paths that k3s or the kubelet make by themselves. */
const MADE_BY_K3S = /^(data-dir|log|volume-plugin-dir|root-dir|cert-dir|pod-logs-dir|(\w+-)+cgroups?|cgroup-root)$/;
const MADE_BY_SERVER = /^(write-kubeconfig|default-local-storage-path|etcd-snapshot-dir|audit-log-path)$/;

export interface Agent {
  /** False if k3s left no record on the Node, so that the rest is guessed from the Node alone. */
  recorded: boolean;
  joinAddress: string | undefined;
  externalCloudProvider: boolean;
  privateInterface: boolean;
  config: Pool['k3sConfig'];
  nodeIps: string[];
  /** Keys of the labels that it registers with. */
  labelKeys: string[];
  /** Those that it registers with, as written. */
  taints: string[];
  /** Paths that `config` names. */
  files: string[];
  /** Names, never values, of what a new host will lack. */
  withheld: string[];
}

/** Of a label or a taint, as written. */
export function keyOf(written: string): string {
  return written.replace(/[=:].*/s, '');
}

/** `kubelet-arg: a=b` is about `a`. */
function subjectOf({ name, value }: Flag): Flag {
  const [, inner, rest = ''] = name.endsWith('-arg') ? (/^([^=]*)=?(.*)$/s.exec(value) ?? []) : [];
  return inner === undefined ? { name, value } : { name: inner, value: rest };
}

export function namesHost(value: string, { publicIpv4, publicIpv6, privateNets }: Server, node: Node): boolean {
  const own = [node.name, publicIpv4, ...privateNets.map(({ ip }) => ip)];
  const ipv6Prefix = publicIpv6?.replace(/:\/64$/, '');
  return value.split(/[=,:/]/).some((word) => own.includes(word)) || (!!ipv6Prefix && value.includes(ipv6Prefix));
}

function classifyFlag(flag: Flag, server: Server, node: Node, isServer: boolean): 'shared' | 'supplied' | 'withheld' {
  const { name, value } = flag;
  if (name === 'vpn-auth') return 'withheld';
  if (PER_HOST.includes(name) || (name === 'kubelet-arg' && PER_HOST_KUBELET.test(value))) return 'supplied';
  if (name === 'flannel-iface' && PRIVATE_INTERFACE.test(value)) return 'supplied';
  if (REFUSED_SERVER_KEYS.some(({ keys }) => keys.test(name)) && isServer)
    return PER_SERVER.test(name) ? 'supplied' : 'withheld';
  // One value may hold names of this host and of the whole cluster. `draftControlPlane` sorts them.
  if (name === 'tls-san' && !value.includes(MASK)) return 'shared';
  const holdsSecret = name !== 'etcd-s3-config-secret' && SECRET.test(subjectOf(flag).name);
  const isSecret = value.includes(MASK) || holdsSecret || /\/\/[^/]*@/.test(value);
  return isSecret || namesHost(value, server, node) || !/^[a-z][a-z0-9-]*$/.test(name) ? 'withheld' : 'shared';
}

function configOf(flags: readonly Flag[]): Agent['config'] {
  const entries = [...grouped(flags, ({ name }) => name)].map(([name, same]) => {
    const values = same.map(({ value }) => value);
    const last = values.at(-1) ?? '';
    if (LISTS.test(name)) return [name, [...new Set(values)]];
    const items = [...new Set(values.flatMap((value) => value.split(',').map((item) => item.trim())))];
    if (COMMA_LISTS.test(name)) return [name, items.filter(Boolean)];
    if (RANGES.test(name)) return [name, items.join()];
    return [name, last === 'true' || last === 'false' ? last === 'true' : last];
  });
  return Object.fromEntries(entries) as Agent['config'];
}

export function agentOf(server: Server, node: Node): Agent {
  const args = nodeArgsOf(node);
  const flags = args?.flags ?? [];
  const privateIps = server.privateNets.map(({ ip }) => ip);
  const isServer = args?.role === 'server';
  const shared = flags.filter((flag) => classifyFlag(flag, server, node, isServer) === 'shared');
  const withheld = flags
    .filter((flag) => classifyFlag(flag, server, node, isServer) === 'withheld')
    .map((flag) => subjectOf(flag).name);
  const listed = (name: string): string[] => valuesOf(args, name).flatMap((value) => value.split(','));
  return {
    recorded: args !== undefined,
    joinAddress: valuesOf(args, 'server').at(-1),
    // k3s's own controller is `external` to the kubelet too, so the provider ID says more than the flag.
    externalCloudProvider: node.providerId
      ? !node.providerId.startsWith('k3s://')
      : valuesOf(args, 'kubelet-arg').includes('cloud-provider=external'),
    privateInterface:
      args === undefined ||
      listed('node-ip').some((ip) => privateIps.includes(ip)) ||
      listed('flannel-iface').some((name) => PRIVATE_INTERFACE.test(name)),
    config: configOf(shared),
    nodeIps: listed('node-ip'),
    labelKeys: listed('node-label').map(keyOf),
    taints: listed('node-taint'),
    files: shared
      .map(subjectOf)
      .filter(
        ({ name, value }) => /^(unix:\/\/)?\//.test(value) && !MADE_BY_K3S.test(name) && !MADE_BY_SERVER.test(name),
      )
      .map(({ value }) => value),
    withheld: [...withheld, ...(args?.otherVariables ?? []).filter((name) => !isServer || !PER_SERVER.test(name))],
  };
}
