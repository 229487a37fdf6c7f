import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Cloud } from '../cloud.ts';
import { refuse } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import { type Order, placeOrder } from '../order.ts';
import type { ServerActions } from '../server-actions.ts';
import type { Server } from '../types.ts';
import * as wire from '../wire.ts';
import { type Api, idSchema, pathId, readBody, update, userDataSchema } from './http.ts';
import { serveReads } from './listing.ts';

const hostname = z
  .string()
  .max(63)
  .regex(/^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/i, 'not a valid hostname');
const ref = z.union([z.string(), idSchema]);

const createSchema = z.object({
  name: hostname,
  server_type: ref,
  image: ref,
  location: ref.optional(),
  start_after_create: z.boolean().default(true),
  placement_group: idSchema.optional(),
  ssh_keys: z.array(ref).default([]),
  volumes: z.array(idSchema).default([]),
  networks: z.array(idSchema).default([]),
  firewalls: z.array(z.object({ firewall: idSchema })).default([]),
  user_data: userDataSchema.optional(),
  labels: labelsSchema.optional(),
  automount: z.boolean().optional(),
  public_net: z
    .object({
      enable_ipv4: z.boolean().default(true),
      enable_ipv6: z.boolean().default(true),
      ipv4: idSchema.nullish(),
      ipv6: idSchema.nullish(),
    })
    .prefault({}),
});

function toOrder({ public_net: net, ...body }: z.infer<typeof createSchema>): Order {
  return {
    name: body.name,
    serverType: body.server_type,
    image: body.image,
    location: body.location,
    placementGroup: body.placement_group,
    sshKeys: body.ssh_keys,
    volumes: body.volumes,
    networks: body.networks,
    firewalls: body.firewalls.map(({ firewall }) => firewall),
    userData: body.user_data,
    labels: body.labels,
    publicNet: { ipv4: net.enable_ipv4 && (net.ipv4 ?? true), ipv6: net.enable_ipv6 && (net.ipv6 ?? true) },
  };
}

export function serverRoutes(api: Api, cloud: Cloud, serverActions: ServerActions): void {
  const show = (server: Server): object => wire.server(server, cloud);
  serveReads(
    api,
    cloud.servers,
    { plural: 'servers', show, filters: { status: ({ status }) => status } },
    cloud.quirks,
  );

  api.post('/servers', (c) => {
    const body = readBody(c, createSchema);
    const placed = placeOrder(cloud, { ...toOrder(body), start: body.start_after_create });
    const { action, next } = serverActions.create(placed, body.volumes, body.start_after_create);
    return c.json(
      {
        server: show(placed.server),
        action: wire.action(action),
        next_actions: next.map(wire.action),
        root_password: body.ssh_keys.length === 0 ? randomBytes(15).toString('base64url') : null,
      },
      201,
    );
  });

  api.put('/servers/:id', (c) => c.json({ server: show(update(c, cloud.servers, hostname)) }));

  api.delete('/servers/:id', (c) => {
    const server = cloud.servers.require(pathId(c));
    if (server.protection.delete) refuse('protected', 'the server is protected from deletion');
    cloud.actions.assertIdle(server);
    return c.json({ action: wire.action(serverActions.delete(server)) });
  });
}
