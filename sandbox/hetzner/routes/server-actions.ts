import { z } from 'zod';
import { overlaps, pickAddress } from '../addresses.ts';
import type { Cloud } from '../cloud.ts';
import { invalid, refuse } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import { chooseImage } from '../order.ts';
import type { ServerActions } from '../server-actions.ts';
import type { Server } from '../types.ts';
import * as wire from '../wire.ts';
import { type Api, type Call, idSchema, pathId, readBody, started, userDataSchema } from './http.ts';

const attachSchema = z.object({ network: idSchema, ip: z.ipv4().optional(), ip_range: z.cidrv4().optional() });

const protectionSchema = z
  .object({ delete: z.boolean().default(false), rebuild: z.boolean().default(false) })
  .refine((protection) => protection.delete === protection.rebuild, { path: ['rebuild'], error: 'must equal delete' });

const rebuildSchema = z.object({ image: z.union([z.string(), idSchema]), user_data: userDataSchema.optional() });

const imageSchema = z.object({
  type: z.literal('snapshot', 'the simulator makes only snapshots').optional(),
  description: z.string().optional(),
  labels: labelsSchema.optional(),
});

export function serverActionRoutes(api: Api, cloud: Cloud, serverActions: ServerActions): void {
  function route(name: string, handle: (c: Call, server: Server) => Response): void {
    api.post(`/servers/:id/actions/${name}`, (c) => {
      const server = cloud.servers.require(pathId(c));
      cloud.actions.assertIdle(server);
      return handle(c, server);
    });
  }

  for (const name of ['poweron', 'poweroff', 'shutdown', 'reboot'] as const) {
    route(name, (c, server) => started(c, serverActions[name](server)));
  }

  route('rebuild', (c, server) => {
    const { image, user_data: userData } = readBody(c, rebuildSchema);
    if (server.protection.rebuild) refuse('protected', 'the server is protected from a rebuild');
    if (cloud.operatingSystems.has(server.id)) invalid('image', 'the simulator cannot rebuild an emulated guest');
    const action = serverActions.rebuild(server, chooseImage(cloud, image, server.serverType), userData);
    return c.json({ root_password: null, action: wire.action(action) }, 201);
  });

  route('attach_to_network', (c, server) => {
    const { network: id, ip, ip_range: ipRange } = readBody(c, attachSchema);
    const network = cloud.networks.require(id);
    if (network.leases.has(server.id)) refuse('server_already_attached', 'the server is in that network');
    if (server.privateNet.some((address) => overlaps(network, cloud.networks.require(address.network)))) {
      refuse('networks_overlap', "the network overlaps one of the server's");
    }
    const address = pickAddress(network, { location: server.location, ip, ipRange }, cloud.limits.serversPerNetwork);
    return started(c, serverActions.attachToNetwork(server, id, address));
  });

  route('change_protection', (c, server) =>
    started(c, serverActions.changeProtection(server, readBody(c, protectionSchema).delete)),
  );

  route('create_image', (c, server) => {
    const { architecture, disk } = server.serverType;
    const image = cloud.addImage({ ...readBody(c, imageSchema), type: 'snapshot', architecture, diskSize: disk });
    image.osFlavor = server.image.osFlavor;
    image.createdFrom = { id: server.id, name: server.name };
    const action = serverActions.snapshot(server, image.id);
    return c.json({ image: wire.image(image), action: wire.action(action) }, 201);
  });
}
