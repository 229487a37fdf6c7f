import { z } from 'zod';
import { contains, freeSubnetRange, overlaps } from '../addresses.ts';
import { LOCATIONS } from '../catalogue.ts';
import type { Cloud } from '../cloud.ts';
import { invalid } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import type { Network, Subnet } from '../types.ts';
import * as wire from '../wire.ts';
import { type Api, nameSchema, pathId, readBody, started, update } from './http.ts';
import { serveReads } from './listing.ts';
import { assertUnprotected, serveProtection } from './protection.ts';

const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];

const rangeOfAtLeast = (prefix: number): z.ZodType<string> =>
  z.cidrv4().refine((range) => Number(range.split('/')[1]) <= prefix, `smaller than /${prefix}`);

const subnetSchema = z.object({
  type: z.enum(['cloud', 'server'], 'the simulator has no vSwitch'),
  ip_range: rangeOfAtLeast(30).optional(),
  network_zone: z.enum(LOCATIONS.map(({ networkZone }) => networkZone)),
});

const createSchema = z.object({
  name: nameSchema,
  ip_range: rangeOfAtLeast(24),
  labels: labelsSchema.optional(),
  subnets: z.array(subnetSchema).default([]),
  routes: z.array(z.unknown()).max(0, 'the simulator has no routes').optional(),
});

export function networkRoutes(api: Api, cloud: Cloud): void {
  const { networks } = cloud;
  const show = (network: Network): object => wire.network(network, cloud);
  serveReads(api, networks, { plural: 'networks', show }, cloud.quirks);

  api.post('/networks', (c) => {
    const { name, labels, ip_range: ipRange, subnets: wanted } = readBody(c, createSchema);
    if (!PRIVATE_RANGES.some((range) => contains(range, ipRange))) invalid('ip_range', 'not a private range');
    const subnets: Subnet[] = [];
    for (const subnet of wanted) subnets.push(newSubnet({ ipRange, subnets }, subnet));
    return c.json({ network: show(cloud.addNetwork({ name, labels, ipRange, subnets })) }, 201);
  });

  api.put('/networks/:id', (c) => c.json({ network: show(update(c, networks)) }));

  api.delete('/networks/:id', (c) => {
    const network = networks.require(pathId(c));
    assertUnprotected(network, 'network');
    cloud.removeNetwork(network);
    return c.body(null, 204);
  });

  api.post('/networks/:id/actions/add_subnet', (c) => {
    const network = networks.require(pathId(c));
    network.subnets.push(newSubnet(network, readBody(c, subnetSchema)));
    return started(c, cloud.actions.start({ command: 'add_subnet', resources: [{ id: network.id, type: 'network' }] }));
  });

  serveProtection(api, cloud, 'network', (c) => networks.require(pathId(c)));
}

function newSubnet(network: Pick<Network, 'ipRange' | 'subnets'>, wanted: z.infer<typeof subnetSchema>): Subnet {
  const ipRange = wanted.ip_range ?? freeSubnetRange(network) ?? invalid('ip_range', 'the network has no free /24');
  if (!contains(network.ipRange, ipRange)) invalid('ip_range', "not within the network's range");
  if (network.subnets.some((other) => overlaps(other, { ipRange }))) invalid('ip_range', 'overlaps another subnet');
  return { ipRange, networkZone: wanted.network_zone };
}
