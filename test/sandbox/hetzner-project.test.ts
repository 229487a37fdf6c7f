import { expect, it } from 'vitest';
import { admits } from '../../sandbox/hetzner/firewalls.ts';
import { NETWORK, simulator } from './hetzner-client.ts';

const API_RULE = { direction: 'in', protocol: 'tcp', port: '6443', source_ips: ['192.0.2.0/24'] };

it('a read-only token reads, and is refused a write before its body is looked at', async () => {
  const { endpoint, readOnlyToken } = await simulator();
  const headers = { Authorization: `Bearer ${readOnlyToken}` };
  expect((await fetch(`${endpoint}/networks`, { headers })).status).toBe(200);
  const refusal = await fetch(`${endpoint}/networks`, { method: 'POST', headers, body: 'not JSON' });
  expect([refusal.status, await refusal.json()]).toMatchObject([401, { error: { code: 'token_readonly' } }]);
});

it('tells a caller its address', async () => {
  const { addressUrl } = await simulator();
  expect(await (await fetch(addressUrl)).text()).toBe('127.0.0.1\n');
});

it('a network has a unique name, a private range and subnets that fit', async () => {
  const { call, cloud } = await simulator();
  const subnet = (ip_range?: string) => ({ type: 'cloud', network_zone: 'eu-central', ip_range });
  const create = async (fields: object) =>
    (await call('POST', '/networks', { name: 'net', ip_range: '10.0.0.0/16', ...fields })).outcome;

  for (const fields of [
    { ip_range: '192.0.2.0/24' },
    { ip_range: '10.0.0.0/25' },
    { subnets: [subnet('10.1.0.0/24')] },
    { subnets: [subnet('10.0.0.0/20'), subnet('10.0.1.0/24')] },
  ]) {
    expect(await create(fields), JSON.stringify(fields)).toBe('422 invalid_input');
  }
  expect(await create({ subnets: [subnet('10.0.0.0/23'), subnet()] })).toBe('201');
  expect(cloud.networks.require('net').subnets[1].ipRange).toBe('10.0.2.0/24');
  expect(await create({})).toBe('409 uniqueness_error');
});

it('a network in use is deleted, and a firewall in use is not', async () => {
  const { call, cloud, seed } = await simulator();
  const [network, firewall] = [cloud.addNetwork(NETWORK), cloud.addFirewall({ name: 'wall' })];
  const server = seed('a', { network: network.id, firewalls: [firewall.id] });
  const balancer = cloud.loadBalancers.create({ name: 'api', network: network.id });

  expect((await call('DELETE', `/networks/${network.id}`)).outcome).toBe('204');
  expect([server.privateNet, balancer.privateNet]).toEqual([[], null]);
  expect((await call('DELETE', `/firewalls/${firewall.id}`)).outcome).toBe('422 resource_in_use');
  cloud.removeServer(server.id);
  expect((await call('DELETE', `/firewalls/${firewall.id}`)).outcome).toBe('204');
});

it('a firewall takes only sound rules, and admits what one of them matches', async () => {
  const { call, cloud, seed, settle } = await simulator();
  const create = (rule: object) => call('POST', '/firewalls', { name: 'wall', rules: [{ ...API_RULE, ...rule }] });
  for (const rule of [
    { source_ips: ['192.0.2.1/24'] },
    { source_ips: ['192.0.2.1'] },
    { source_ips: [] },
    { port: undefined },
  ]) {
    expect((await create(rule)).outcome, JSON.stringify(rule)).toBe('422 invalid_input');
  }
  const { id } = (await create({})).body.firewall;
  const [open, guarded] = [seed('open'), seed('guarded', { firewalls: [id] })];
  const reaches = (source: string, port: number) => admits(guarded, cloud.firewalls.all(), source, port);

  expect(admits(open, cloud.firewalls.all(), '203.0.113.1', 22)).toBe(true);
  expect([reaches('192.0.2.9', 6443), reaches('192.0.2.9', 22), reaches('192.0.3.9', 6443)]).toEqual([
    true,
    false,
    false,
  ]);
  const rules = [{ ...API_RULE, port: '20-30', source_ips: ['2001:0db8::/32', '0.0.0.0/0'] }];
  await call('POST', `/firewalls/${id}/actions/set_rules`, { rules });
  await settle();
  expect([reaches('192.0.2.9', 6443), reaches('192.0.3.9', 22)]).toEqual([false, true]);
  expect(cloud.firewalls.require(id).rules[0].sourceIps).toEqual(['2001:db8::/32', '0.0.0.0/0']);
});
