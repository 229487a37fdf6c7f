import { z } from 'zod';
import { LOAD_BALANCER_TYPES, LOCATIONS } from '../catalogue.ts';
import type { Cloud } from '../cloud.ts';
import { Collection } from '../collection.ts';
import { ApiError, invalid, notFound, refuse } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import type { Action, LoadBalancer, LoadBalancerService, LoadBalancerType, Target } from '../types.ts';
import * as wire from '../wire.ts';
import { type Api, type Call, idSchema, nameSchema, pathId, readBody, started, update } from './http.ts';
import { serveReads } from './listing.ts';
import { assertUnprotected, serveProtection } from './protection.ts';

const port = z.int().min(1).max(65_535);
const privately = { use_private_ip: z.boolean().default(false) };

const targetSchema = z
  .discriminatedUnion('type', [
    z.object({
      type: z.literal('server'),
      server: z.object({ id: idSchema, ip: z.string().optional() }),
      ...privately,
    }),
    z.object({
      type: z.literal('label_selector'),
      label_selector: z.object({ selector: z.string().min(1).max(1000) }),
      ...privately,
    }),
    z.object({ type: z.literal('ip'), ip: z.object({ ip: z.union([z.ipv4(), z.ipv6()]) }) }),
  ])
  .transform((body): Target => {
    if (body.type === 'ip') return { type: body.type, ip: body.ip.ip };
    const usePrivateIp = body.use_private_ip;
    return body.type === 'server'
      ? { type: body.type, server: body.server.id, ip: body.server.ip, usePrivateIp }
      : { type: body.type, selector: body.label_selector.selector, usePrivateIp };
  });

const serviceSchema = z
  .object({
    protocol: z.literal('tcp', 'the simulator has only TCP services'),
    listen_port: port,
    destination_port: port,
    proxyprotocol: z.boolean().optional(),
    health_check: z.looseObject({ protocol: z.enum(['tcp', 'http']), port }).optional(),
  })
  .transform((body): LoadBalancerService => ({
    listenPort: body.listen_port,
    destinationPort: body.destination_port,
    proxyProtocol: body.proxyprotocol,
    healthCheck: body.health_check,
  }));

const createSchema = z.object({
  name: nameSchema,
  load_balancer_type: z.union([z.string(), idSchema]),
  algorithm: z.object({ type: z.enum(['round_robin', 'least_connections']) }).optional(),
  services: z.array(serviceSchema).optional(),
  targets: z.array(targetSchema).optional(),
  labels: labelsSchema.optional(),
  public_interface: z.boolean().optional(),
  network: idSchema.optional(),
  network_zone: z.string().optional(),
  location: z.union([z.string(), idSchema]).optional(),
});

const attachSchema = z.object({ network: idSchema, ip: z.ipv4().optional(), ip_range: z.cidrv4().optional() });

export function loadBalancerRoutes(api: Api, cloud: Cloud): void {
  const balancers = cloud.loadBalancers;
  const show = (balancer: LoadBalancer): object => wire.loadBalancer(balancer, cloud);
  serveReads(api, balancers, { plural: 'load_balancers', show }, cloud.quirks);

  const types = new Collection<LoadBalancerType>('load balancer type');
  for (const type of LOAD_BALANCER_TYPES) types.add(type);
  serveReads(api, types, { plural: 'load_balancer_types', show: wire.loadBalancerType }, cloud.quirks);

  const start = ({ id }: LoadBalancer, command: string, onSuccess?: () => void): Action =>
    cloud.actions.start({ command, resources: [{ id, type: 'load_balancer' }], onSuccess });

  api.post('/load_balancers', (c) => {
    const { load_balancer_type, algorithm, public_interface, network_zone, ...body } = readBody(c, createSchema);
    const balancer = balancers.create({
      ...body,
      type: load_balancer_type,
      algorithm: algorithm?.type,
      publicInterface: public_interface,
      location:
        body.location ??
        LOCATIONS.find(({ networkZone }) => networkZone === network_zone)?.name ??
        invalid('location', 'a location or a network zone is required'),
    });
    return c.json({ load_balancer: show(balancer), action: wire.action(start(balancer, 'create_load_balancer')) }, 201);
  });

  api.put('/load_balancers/:id', (c) => c.json({ load_balancer: show(update(c, balancers)) }));

  api.delete('/load_balancers/:id', (c) => {
    const balancer = balancers.require(pathId(c));
    assertUnprotected(balancer, 'load balancer');
    balancers.remove(balancer);
    return started(c, start(balancer, 'delete_load_balancer'));
  });

  /** `accept` refuses or acts at once, and may give what is left to do when the action ends. */
  function route(command: string, accept: (c: Call, balancer: LoadBalancer) => (() => void) | void): void {
    api.post(`/load_balancers/:id/actions/${command}`, (c) => {
      const balancer = balancers.require(pathId(c));
      cloud.actions.assertIdle(balancer);
      return started(c, start(balancer, command, accept(c, balancer) ?? undefined));
    });
  }

  serveProtection(api, cloud, 'load_balancer', (c) => balancers.require(pathId(c)));

  route('enable_public_interface', (_, balancer) => () => balancers.setPublicInterface(balancer, true));

  route('disable_public_interface', (_, balancer) => {
    if (!balancer.privateNet) refuse('load_balancer_not_attached_to_network', 'the load balancer has no network');
    if (balancer.targets.some((target) => target.type !== 'ip' && !target.usePrivateIp)) {
      refuse('targets_without_use_private_ip', 'some targets are reached by their public address');
    }
    return () => balancers.setPublicInterface(balancer, false);
  });

  route('add_target', (c, balancer) => {
    const target = readBody(c, targetSchema);
    balancers.assertCanAdd(balancer, target);
    return () => {
      try {
        balancers.addTarget(balancer, target);
      } catch (error) {
        // The server was deleted meanwhile, or the cloud controller added it.
        if (!(error instanceof ApiError)) throw error;
      }
    };
  });

  route('remove_target', (c, balancer) => {
    const target = readBody(c, targetSchema);
    if (!balancers.hasTarget(balancer, target)) refuse('load_balancer_target_not_found', 'target not found');
    return () => balancers.removeTarget(balancer, target);
  });

  route('add_service', (c, balancer) => balancers.addService(balancer, readBody(c, serviceSchema)));

  route('delete_service', (c, balancer) => {
    const wanted = readBody(c, z.object({ listen_port: port })).listen_port;
    const service = balancer.services.find(({ listenPort }) => listenPort === wanted) ?? notFound('service');
    balancer.services = balancer.services.filter((each) => each !== service);
  });

  route('attach_to_network', (c, balancer) => {
    const { network, ip, ip_range: ipRange } = readBody(c, attachSchema);
    balancers.attach(balancer, cloud.networks.require(network), { ip, ipRange });
  });

  route('detach_from_network', (c, balancer) => {
    if (readBody(c, z.object({ network: idSchema })).network !== balancer.privateNet?.network) {
      refuse('load_balancer_not_attached_to_network', 'the load balancer is not attached to that network');
    }
    balancers.detach(balancer);
  });
}
