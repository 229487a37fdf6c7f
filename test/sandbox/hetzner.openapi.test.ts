import { expect, it } from 'vitest';
import { Cloud } from '../../sandbox/hetzner/cloud.ts';
import { Faults } from '../../sandbox/hetzner/faults.ts';
import { createApi } from '../../sandbox/hetzner/routes/index.ts';
import { loadHetznerOpenApi } from '../harness/openapi.ts';
import { type Reply, simulator } from './hetzner-client.ts';

const file = process.env.HCLOUD_OPENAPI;
const { checkReply, checkRequest } = file ? loadHetznerOpenApi(file) : {};
const withFile = it.skipIf(!file);

withFile(
  "every route's replies, errors included, fit Hetzner's OpenAPI file",
  async () => {
    const { cloud, call, seed, settle } = await simulator();
    const violations: string[] = [];
    const visited = new Set<string>();

    async function visit(method: string, url: string, body?: object, refusal?: number): Promise<Reply['body']> {
      const [path = '', query] = url.split('?');
      const reply = await call(method, url, body);
      await settle();
      if (refusal === undefined) {
        expect(reply.outcome, `${method} ${url}`).toMatch(/^2/);
        violations.push(...checkRequest({ method, path, query, body }));
      } else {
        expect(reply.status, `${method} ${url}`).toBe(refusal);
      }
      violations.push(...checkReply({ method, path, status: reply.status, body: reply.body }));
      visited.add(`${method} /v1${path.replace(/\/\d+/g, '/:id')}`);
      return reply.body;
    }

    const subnet = { type: 'cloud', network_zone: 'eu-central' };
    const net = { name: 'net', ip_range: '10.0.0.0/16', subnets: [{ ...subnet, ip_range: '10.0.0.0/24' }] };
    const network = (await visit('POST', '/networks', net)).network.id;
    await visit('POST', `/networks/${network}/actions/add_subnet`, subnet);
    const rules = [{ direction: 'in', protocol: 'tcp', port: '6443', source_ips: ['192.0.2.0/24'] }];
    const spare = (await visit('POST', '/firewalls', { name: 'spare', rules })).firewall.id;
    await visit('POST', `/firewalls/${spare}/actions/set_rules`, {
      rules: [...rules, { direction: 'out', protocol: 'icmp', destination_ips: ['::/0'] }],
    });
    const certificate = cloud.addCertificate({ name: 'web' }).id;
    cloud.addFloatingIp({ name: 'front' });
    const firewall = cloud.addFirewall({ name: 'wall', selector: 'role' }).id;
    const key = cloud.addSshKey({ name: 'ops' }).id;
    const other = seed('other', { labels: { role: 'web' } }).id;
    cloud.retireType('cx43');

    const group = (await visit('POST', '/placement_groups', { name: 'g', type: 'spread' })).placement_group.id;
    const volume = (await visit('POST', '/volumes', { name: 'v', size: 10, location: 'fsn1', format: 'xfs' })).volume
      .id;
    await visit('POST', '/volumes', { name: 'w', size: 10, server: other });
    const minimal = { name: 'a', server_type: 'cx23', image: 'ubuntu-24.04' };
    const { server, action } = await visit('POST', '/servers', {
      ...minimal,
      location: 'fsn1',
      networks: [network],
      firewalls: [{ firewall }],
      ssh_keys: [key],
      volumes: [volume],
      placement_group: group,
      public_net: { enable_ipv4: false },
    });
    await visit('POST', '/servers', minimal, 409);
    await visit('POST', '/servers', {}, 422);

    for (const name of ['shutdown', 'poweroff', 'poweron', 'reboot'])
      await visit('POST', `/servers/${other}/actions/${name}`);
    await visit('POST', `/servers/${other}/actions/rebuild`, { image: 'debian-12', user_data: '#cloud-config' });
    await visit('POST', `/servers/${other}/actions/attach_to_network`, { network, ip_range: '10.0.1.0/24' });
    await visit('POST', `/servers/${other}/actions/change_protection`, { delete: true, rebuild: true });
    await visit('DELETE', `/servers/${other}`, undefined, 423);
    await visit('POST', `/servers/${other}/actions/rebuild`, { image: 'debian-12' }, 423);
    const image = (await visit('POST', `/servers/${other}/actions/create_image`, { type: 'snapshot' })).image.id;
    cloud.deprecateImage(image);
    const targets = [{ type: 'server', server: { id: other } }];
    await visit('POST', `/firewalls/${firewall}/actions/apply_to_resources`, { apply_to: targets });
    await visit('POST', `/firewalls/${firewall}/actions/remove_from_resources`, { remove_from: targets });
    await visit('POST', `/volumes/${volume}/actions/detach`);
    await visit('POST', `/volumes/${volume}/actions/attach`, { server: server.id });
    await visit('POST', `/volumes/${volume}/actions/change_protection`, { delete: false });

    const health_check = { protocol: 'tcp', port: 80, interval: 15, timeout: 10, retries: 3 };
    const service = { protocol: 'tcp', listen_port: 80, destination_port: 80, proxyprotocol: false, health_check };
    const web = { name: 'web', load_balancer_type: 'lb11', network_zone: 'eu-central', services: [service], targets };
    const balancer = (await visit('POST', '/load_balancers', web)).load_balancer.id;
    const act = (name: string, body: object | undefined, refusal?: number) =>
      visit('POST', `/load_balancers/${balancer}/actions/${name}`, body, refusal);
    await act('attach_to_network', { network });
    await act('add_service', service, 412);
    await act('add_service', { ...service, listen_port: 443 });
    await act('delete_service', { listen_port: 80 });
    await act('add_target', { type: 'label_selector', label_selector: { selector: 'role' }, use_private_ip: true });
    await act('add_target', { type: 'ip', ip: { ip: '203.0.113.1' } });
    await visit('GET', '/load_balancers');
    await act('remove_target', targets[0]);
    await act('disable_public_interface', undefined);
    await act('enable_public_interface', undefined);
    await act('detach_from_network', { network });
    for (const path of [`/networks/${network}`, `/images/${image}`, `/load_balancers/${balancer}`]) {
      await visit('POST', `${path}/actions/change_protection`, { delete: true });
      await visit('DELETE', path, undefined, 423);
      await visit('POST', `${path}/actions/change_protection`, { delete: false });
    }
    await visit('DELETE', `/firewalls/${firewall}`, undefined, 422);

    const own = {
      servers: server.id,
      volumes: volume,
      images: image,
      placement_groups: group,
      load_balancers: balancer,
      networks: network,
      firewalls: spare,
    };
    const type = cloud.serverTypes.require('cx43').id;
    const readable = {
      ...own,
      certificates: certificate,
      ssh_keys: key,
      locations: 1,
      server_types: type,
    };
    for (const [kind, id] of Object.entries({ ...readable, 'servers/actions': action.id, load_balancer_types: 1 })) {
      await visit('GET', `/${kind}?per_page=50`);
      await visit('GET', `/${kind}/${id}`);
      await visit('GET', `/${kind}/999`, undefined, 404);
    }
    const actionLists = [`/servers/${server.id}/actions`, `/volumes/${volume}/actions`, '/volumes/actions'];
    for (const url of [...actionLists, `/actions?id=${action.id}`, `/actions/${action.id}`, '/pricing'])
      await visit('GET', url);
    for (const path of ['/primary_ips', '/floating_ips']) await visit('GET', path);
    await visit('DELETE', `/certificates/${certificate}`);
    for (const path of ['/datacenters', '/datacenters/1', '/actions']) await visit('GET', path, undefined, 410);
    for (const [kind, id] of Object.entries(own)) {
      await visit('PUT', `/${kind}/${id}`, { labels: { a: 'b' } });
      await visit('DELETE', `/${kind}/${id}`);
    }
    cloud.limits.servers = 0;
    await visit('POST', '/servers', minimal, 403);
    cloud.limits.requestsPerHour = 0;
    await visit('GET', '/servers', undefined, 429);

    expect(violations).toEqual([]);
    const { routes } = createApi(new Cloud(0, {}), new Faults());
    expect(
      routes.map(({ method, path }) => `${method} ${path.replace('?', '')}`).filter((route) => !visited.has(route)),
    ).toEqual([]);
  },
  60_000,
);

withFile('a bad reply is rejected', async () => {
  const { call, seed } = await simulator();
  const path = `/servers/${seed('a').id}`;
  const { server } = (await call('GET', path)).body;
  const check = (change: object): string =>
    checkReply({ method: 'GET', path, status: 200, body: { server: { ...server, ...change } } }).join('\n');

  expect(check({})).toBe('');
  expect(check({ status: 'asleep' })).toContain('/server/status must be equal to one of the allowed values');
  expect(check({ location: undefined })).toContain("must have required property 'location'");
  expect(check({ image: { ...(server.image as object), deprecated: null } })).toContain('properties: deprecated');
  expect(checkReply({ method: 'GET', path, status: 404, body: { message: 'gone' } })).not.toEqual([]);
  expect(checkReply({ method: 'GET', path, status: 201, body: { server } })).not.toEqual([]);
});

withFile.each([
  { method: 'GET', path: '/datacenters' },
  { method: 'GET', path: '/actions' },
  { method: 'GET', path: '/servers', query: 'status[]=off' },
  { method: 'GET', path: '/servers', query: { page: ['first'] } },
  { method: 'PATCH', path: '/servers/1' },
  { method: 'POST', path: '/servers' },
  { method: 'POST', path: '/servers', body: { name: 'a', server_type: 'cx23', image: 1, datacenter: 'fsn1-dc14' } },
])('a bad request is rejected: %j', (request) => {
  expect(checkRequest(request)).toHaveLength(1);
});
