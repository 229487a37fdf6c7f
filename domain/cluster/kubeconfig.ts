// How a created cluster's API is reached.
import type { Credentials } from '../../contract/stored/credentials.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { API_PORT } from '../control-plane/access.ts';
import type { LoadBalancer } from '../disruption/load-balancers.ts';
import { isJoining } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import { precedes } from '../plan/surplus.ts';

/** Every k3s server's certificate has this name, and none has its public address. */
const SERVER_NAME = 'kubernetes';

export function apiUrl(address: string): string {
  return `https://${address}:${API_PORT}`;
}

/** Best first. A host is in the load balancer only from its vote until its drain. */
export function apiAddresses(servers: readonly Server[]): string[] {
  const rank = (server: Server): number[] => [
    Number(server.loadBalancers.length === 0),
    Number(isJoining(server)),
    Number(LABEL.clusterInit in server.labels),
  ];
  return servers
    .filter(({ status }) => status === 'running' || status === 'migrating')
    .sort((a, b) => Number(precedes(rank(b), rank(a))) - Number(precedes(rank(a), rank(b))))
    .flatMap(({ publicIpv4 }) => publicIpv4 ?? []);
}

/** For people. A public load balancer's address lasts, and a member's only as long as that host. */
export function advertisedUrl(balancer: LoadBalancer | undefined, servers: readonly Server[]): string | undefined {
  const address = balancer?.publicIpv4 ?? apiAddresses(servers)[0];
  return address && apiUrl(address);
}

export function kubeconfigOf(name: string, server: string, { serverCa, admin }: Credentials): object {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [
      {
        name,
        cluster: { server, 'tls-server-name': SERVER_NAME, 'certificate-authority-data': btoa(serverCa.certificate) },
      },
    ],
    users: [{ name, user: { 'client-certificate-data': btoa(admin.certificate), 'client-key-data': btoa(admin.key) } }],
  };
}
