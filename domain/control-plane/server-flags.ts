// Whether a server made from the spec could join the control plane that runs, by the flags that its Nodes record.
import { own } from '../../contract/collections.ts';
import type { Problem } from '../../contract/failures.ts';
import { CONTROL_PLANE } from '../../contract/names.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped } from '../../contract/text/words.ts';
import { type NodeArgs, nodeArgsOf, valuesOf } from '../adoption/node-args.ts';
import type { LoadBalancer } from '../disruption/load-balancers.ts';
import { isNodeOf } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { balancerFaults } from './access.ts';
import { controlPlaneNodes, ETCD_ROLE } from './members.ts';

/** k3s refuses a server whose values of these differ from the cluster's. Each with its default. */
const CRITICAL: Record<string, string> = {
  'cluster-cidr': '10.42.0.0/16',
  'service-cidr': '10.43.0.0/16',
  'cluster-domain': 'cluster.local',
  'disable-cloud-controller': 'false',
  'disable-helm-controller': 'false',
  'disable-network-policy': 'false',
  'secrets-encryption': 'false',
  'secrets-encryption-provider': 'aescbc',
  'embedded-registry': 'false',
  'flannel-backend': 'vxlan',
  'flannel-ipv6-masq': 'false',
  'flannel-external-ip': 'false',
  'egress-selector-mode': 'agent',
  'supervisor-metrics': 'false',
};

/** These may be given several times, or with commas. Of any other flag, the last value counts. */
const LISTS = ['cluster-cidr', 'service-cidr'];

function criticalValues(given: (flag: string) => string[]): Record<string, string> {
  const items = (flag: string): string[] => given(flag).flatMap((value) => value.split(',').map((item) => item.trim()));
  const values = Object.fromEntries(
    Object.entries(CRITICAL).map(([flag, fallback]) => [
      flag,
      (LISTS.includes(flag) ? items(flag).join() : given(flag).at(-1)) || fallback,
    ]),
  );
  // By default, the tenth address of the service range.
  const tenth = values['service-cidr']?.replace(/(\d+)\/.*/, (_, last: string) => String(Number(last) + 10));
  return {
    ...values,
    'cluster-dns': items('cluster-dns')[0] ?? tenth ?? '',
    'disable: servicelb': String(items('disable').includes('servicelb')),
  };
}

function flagMismatches({ k3sConfig }: Pool, args: NodeArgs): string[] {
  const wanted = criticalValues((flag) => [own(k3sConfig, flag) ?? []].flat().map(String));
  const running = criticalValues((flag) => valuesOf(args, flag));
  const differing = Object.keys(running).filter((flag) => running[flag] !== wanted[flag]);
  return differing
    .filter((flag) => flag !== 'cluster-dns' || !differing.includes('service-cidr'))
    .map((flag) => `${flag} is ${running[flag]} there, and ${wanted[flag]} in the spec`);
}

function setsAny(node: Node, flags: RegExp, variables: RegExp): boolean {
  const args = nodeArgsOf(node);
  return (
    args !== undefined &&
    (args.flags.some(({ name }) => flags.test(name)) || args.otherVariables.some((name) => variables.test(name)))
  );
}

/** A server without it would take the server token as the agents' password, and so lock the agents out. */
export function usesAgentToken(nodes: readonly Node[]): boolean {
  return controlPlaneNodes(nodes).some((node) => setsAny(node, /^agent-token(-file)?$/, /^K3S_AGENT_TOKEN(_FILE)?$/));
}

/** Why the control plane is not k3s's embedded etcd. */
export function datastoreFault(nodes: readonly Node[]): string | undefined {
  const servers = controlPlaneNodes(nodes);
  if (servers.some((node) => setsAny(node, /^datastore-endpoint$/, /^K3S_DATASTORE_ENDPOINT$/)))
    return 'The cluster has an external datastore, and fleetwright manages only embedded etcd. Leave controlPlane out.';
  if (servers.some(({ labels }) => ETCD_ROLE in labels)) return undefined;
  return 'The cluster keeps its state in SQLite, which takes no second server. Restart its server once with `cluster-init`, which converts that to etcd, or leave controlPlane out.';
}

/** Why no server can be added to the control plane. `servers` are those that fleetwright has. */
export function whyUnmanageable(
  { spec, pool }: { spec: Spec; pool: Pool },
  seen: {
    nodes: readonly Node[];
    servers: readonly Server[];
    balancers: readonly LoadBalancer[];
    hasAgentToken: boolean;
  },
): Problem | undefined {
  const nodes = controlPlaneNodes(seen.nodes);
  const args = nodes.map(nodeArgsOf).find((each) => each?.role === 'server');
  const mismatches = args ? flagMismatches(pool, args) : [];
  const faults = [
    datastoreFault(nodes) ?? [],
    mismatches.length > 0
      ? `k3s would refuse a new server, as controlPlane.k3sConfig does not match the running ones: ${mismatches.join('; ')}.`
      : [],
    // A converge mends that of a created cluster.
    spec.api ? [] : balancerFaults(spec, seen.balancers),
  ].flat();
  if (faults.length > 0) return { type: 'InvalidSpec', message: faults.join(' ') };

  const foreign = nodes.filter(
    (node) => node.labels[LABEL.pool] !== CONTROL_PLANE && !seen.servers.some((server) => isNodeOf(node, server)),
  );
  if (foreign.length > 0) {
    return {
      type: 'NotOwned',
      message: `fleetwright has not adopted control-plane host ${capped(foreign.map(({ name }) => name).sort())}.`,
      advice: 'Run `fleetwright adopt -f FILE --control-plane`.',
    };
  }
  if (seen.hasAgentToken || !usesAgentToken(nodes)) return undefined;
  return {
    type: 'AccessDenied',
    message: 'The servers have an agent token, which a new one needs too, and the worker has none.',
    advice: 'Give it to the worker as FLEETWRIGHT_AGENT_TOKEN.',
  };
}
