import { z } from 'zod';
import type { Firewall, FirewallRule, ProjectObject, UsedNetwork } from '../../domain/objects/cloud.ts';
import type { InfrastructureApi } from '../provider.ts';
import type { Api } from './api.ts';
import * as wire from './wire.ts';

const COLLECTIONS: Record<ProjectObject['kind'], string> = {
  network: 'networks',
  firewall: 'firewalls',
  'load-balancer': 'load_balancers',
  certificate: 'certificates',
};

const network: z.ZodType<UsedNetwork> = z.intersection(
  z.intersection(wire.network, wire.projectObject('network')),
  z
    .object({ servers: z.array(z.number()), load_balancers: z.array(z.number()).default([]) })
    .transform(({ servers, load_balancers }) => ({ servers, loadBalancers: load_balancers })),
);

const rule = z
  .object({
    direction: z.string(),
    protocol: z.string(),
    port: z.string().nullish(),
    source_ips: z.array(z.string()).default([]),
  })
  .transform(({ port, source_ips, ...rest }): FirewallRule => ({
    ...rest,
    port: port ?? undefined,
    sources: source_ips,
  }));

const firewall: z.ZodType<Firewall> = z.intersection(
  wire.projectObject('firewall'),
  z.object({ rules: z.array(rule) }),
);

function rulesBody(rules: readonly FirewallRule[]): object[] {
  return rules.map(({ sources, ...rest }) => ({ ...rest, source_ips: sources }));
}

/** With Hetzner's default of three checks 15 s apart, a dead member would get a third of the requests for most of a minute. */
function serviceBody(port: number): object {
  const health_check = { protocol: 'tcp', port, interval: 3, timeout: 2, retries: 2 };
  return { protocol: 'tcp', listen_port: port, destination_port: port, proxyprotocol: false, health_check };
}

export function infrastructureApi(api: Api): InfrastructureApi {
  async function create(kind: ProjectObject['kind'], body: object): Promise<number> {
    const request = { method: 'POST', path: `/${COLLECTIONS[kind]}`, body } as const;
    return (await api.send(request, wire.under(kind.replace('-', '_'), wire.named))).id;
  }

  return {
    networks: () => api.list('networks', { sort: 'id' }, network),
    firewalls: () => api.list('firewalls', { sort: 'id' }, firewall),
    certificates: () => api.list('certificates', { sort: 'id' }, wire.projectObject('certificate')),

    async networkZones() {
      const locations = await api.list('locations', {}, z.object({ name: z.string(), network_zone: z.string() }));
      return Object.fromEntries(locations.map(({ name, network_zone }) => [name, network_zone]));
    },

    createNetwork: ({ name, labels, range, subnets, zone }) =>
      create('network', {
        name,
        labels,
        ip_range: range,
        subnets: subnets.map((ip_range) => ({ type: 'cloud', ip_range, network_zone: zone })),
      }),

    createFirewall: ({ name, labels, rules }) => create('firewall', { name, labels, rules: rulesBody(rules) }),

    createLoadBalancer: ({ type, publicInterface, port, ...rest }) =>
      create('load-balancer', {
        ...rest,
        load_balancer_type: type,
        public_interface: publicInterface === 'enabled',
        services: [serviceBody(port)],
      }),

    async setRules(id, rules) {
      const request = {
        method: 'POST',
        path: `/firewalls/${id}/actions/set_rules`,
        body: { rules: rulesBody(rules) },
      } as const;
      await api.send(request, wire.actionsReply);
    },

    async setPublicInterface(id, to) {
      await api.startAction(`/load_balancers/${id}`, `${to === 'enabled' ? 'enable' : 'disable'}_public_interface`);
    },

    async addService(id, port) {
      await api.startAction(`/load_balancers/${id}`, 'add_service', serviceBody(port));
    },

    async setLabels({ kind, id }, labels) {
      await api.send({ method: 'PUT', path: `/${COLLECTIONS[kind]}/${id}`, body: { labels } }, z.object({}));
    },

    delete: ({ kind, id }) => api.delete(`/${COLLECTIONS[kind]}/${id}`),
  };
}
