import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseSpec } from '../../../contract/spec/spec.ts';
import { newCredentials } from '../../../domain/cluster/certificates.ts';
import { unreachableFrom } from '../../../domain/cluster/infrastructure.ts';
import { starterSpec } from '../../../domain/cluster/starter.ts';

const starter = parse(starterSpec('007', '203.0.113.7'));

test('the starter is valid, has limits, and opens the API to one address', () => {
  expect(parseSpec(starter)).toMatchObject({
    name: '007',
    api: { allowedRanges: ['203.0.113.7/32'], loadBalancer: 'private' },
    limits: { hosts: 10, monthlyCost: 150, change: 3 },
  });
});

test.each([
  [' 198.51.100.9/24 ', '198.51.100.0/24'],
  ['2001:DB8::1', '2001:db8::1/128'],
  ['0.0.0.0/0', '0.0.0.0/0'],
])('the range %j is %s', (written, range) => {
  expect(parseSpec({ ...starter, api: { allowedRanges: written } }).api?.allowedRanges).toEqual([range]);
});

test.each([
  [{ api: { allowedRanges: ['office'] } }, 'expected an address or a range'],
  [{ api: { allowedRanges: [] } }, 'allowedRanges'],
  [{ controlPlane: undefined }, 'controlPlane'],
  [{ k3s: { version: 'cluster' } }, 'k3s.version'],
  [{ hetzner: { firewalls: ['a', 'b', 'c', 'd', 'e'] } }, 'four'],
  [{ addOns: { charts: [{ name: 'a', version: '1.0.0' }] } }, 'needs a repo'],
  [
    { addOns: { charts: [{ name: 'hcloud-csi', repo: 'https://example.test', version: '1.0.0' }] } },
    'fleetwright installs this one',
  ],
  [{ api: undefined }, 'hetzner.network'],
])('%j is refused', (change, words) => {
  expect(() => parseSpec({ ...starter, ...change })).toThrow(words);
});

test.each([
  [['203.0.113.0/24'], false],
  [['::/0', '203.0.113.7/32'], false],
  [['::/0'], true],
  [['203.0.113.8/32'], true],
])('whether %j locks 203.0.113.7 out', (ranges, isLockedOut) => {
  expect(unreachableFrom('203.0.113.7', ranges) !== undefined).toBe(isLockedOut);
});

test('the administrator is signed by the client authority, and by no other', async () => {
  const { admin, clientCa, serverCa } = await newCredentials('prod');
  const [user, client, server] = [admin, clientCa, serverCa].map(({ certificate }) => new X509Certificate(certificate));
  expect([user.verify(client.publicKey), user.verify(server.publicKey), user.ca, client.ca]).toEqual([
    true,
    false,
    false,
    true,
  ]);
  expect(user.subject).toContain('O=system:masters');
});
