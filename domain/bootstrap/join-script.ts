// The script that turns a booted server into a node, and what systemd needs to repeat after a reboot.
import ipaddr from 'ipaddr.js';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { SERVER_TOKEN_SECRET } from '../../contract/stored/names.ts';
import { k3sRoleOf, type UserDataInput } from './input.ts';
import { PATHS } from './paths.ts';
import { shellFunctions } from './shell-functions.ts';

export function joinScript(input: UserDataInput): string {
  const network = networkSteps(input);
  const steps = [...network, '[ "$*" != network ] || exit 0', ...preparationSteps(input), ...k3sSteps(input)];
  return [
    '#!/bin/sh',
    // Operators' commands are in single quotes so that nothing in them is expanded here.
    '# shellcheck disable=SC1003,SC2016',
    'set -eu',
    'PATH=/usr/local/bin:/opt/bin:$PATH',
    `export INSTALL_K3S_VERSION=${quote(input.k3sVersion)}`,
    ...(network.length > 0 ? networkVariables(input.networkRange) : []),
    ...shellFunctions(
      steps.map((step) => step.replace(/ .*/s, '')),
      k3sRoleOf(input.pool),
    ),
    ...steps,
    '',
  ].join('\n');
}

/** Keeps k3s from starting without its volumes or its route, on any later boot too. */
export function unitDropIn({ pool, volumes }: UserDataInput): string {
  return [
    '[Unit]',
    ...volumes.map(({ mount }) => `RequiresMountsFor=${mount}`),
    '[Service]',
    ...(pool.publicNet.ipv4 ? [] : [`ExecStartPre=/bin/sh ${PATHS.script} network`]),
    '',
  ].join('\n');
}

function networkVariables(range: string): string[] {
  const first = ipaddr.IPv4.networkAddressFromCIDR(range).octets;
  const last = ipaddr.IPv4.broadcastAddressFromCIDR(range).octets;
  const toNumber = (octets: number[]): number => octets.reduce((sum, octet) => sum * 256 + octet);
  // Hetzner's gateway is the first address of the network, whichever subnet the server is in.
  const gateway = first.map((octet, index) => (index === 3 ? octet + 1 : octet)).join('.');
  return [
    `NETWORK=${quote(range)}`,
    `GATEWAY=${gateway}`,
    `FIRST_ADDRESS=${toNumber(first)}`,
    `LAST_ADDRESS=${toNumber(last)}`,
  ];
}

function networkSteps({ spec, pool }: UserDataInput): string[] {
  if (!pool.publicNet.ipv4) return ['wait_for_interface', 'route_through_gateway'];
  return spec.k3s.privateInterface ? ['wait_for_interface'] : [];
}

function preparationSteps({ pool, volumes }: UserDataInput): string[] {
  const { packages, commands } = pool.cloudInit;
  const outermostFirst = volumes.toSorted((a, b) => a.mount.length - b.mount.length);
  return [
    ...(pool.publicNet.ipv4 ? [] : ['store_route']),
    ...outermostFirst.map(({ device, mount, format }) => call('mount_volume', device, mount, format)),
    ...(packages.length > 0 ? [call('install_packages', ...packages)] : []),
    ...commands.map((command, index) => call('run_command', String(index + 1), command)),
  ];
}

function k3sSteps({ spec, pool, ipFamilies, token, clusterInit }: UserDataInput): string[] {
  // Hetzner's networks have no IPv6, so that half is the public address.
  const nodeIps = ipFamilies.map((family) => (family === 'IPv4' ? '$address' : '$address6'));
  const privateInterface = [
    // Once more, since a command may have renamed it.
    'wait_for_interface',
    ...(ipFamilies.includes('IPv6') ? ['wait_for_ipv6'] : []),
    `configure node-ip "${nodeIps.join(',')}"`,
    ...('flannel-iface' in pool.k3sConfig ? [] : ['configure flannel-iface "$interface"']),
  ];
  const { namespace, name } = SERVER_TOKEN_SECRET;
  const secret = `${spec.k3s.server.replace(/\/$/, '')}/api/v1/namespaces/${namespace}/secrets/${name}`;
  const asServer = clusterInit
    ? ['start_k3s server', call('join_from_now_on', spec.k3s.server)]
    : [call('fetch_server_token', secret, token), 'start_k3s server'];
  const start = isControlPlanePool(pool) ? asServer : ['start_k3s'];
  return ['describe_host', ...(spec.k3s.privateInterface ? privateInterface : []), ...start];
}

function call(name: string, ...args: string[]): string {
  return [name, ...args.map(quote)].join(' ');
}

function quote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
