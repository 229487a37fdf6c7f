import { z } from 'zod';
import { locationOf } from '../catalogue.ts';
import type { Cloud } from '../cloud.ts';
import { invalid, limitExceeded, refuse } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import { MAX_VOLUMES_PER_SERVER } from '../order.ts';
import type { ServerActions } from '../server-actions.ts';
import type { Action, Server, Volume } from '../types.ts';
import * as wire from '../wire.ts';
import { type Api, type Call, idSchema, nameSchema, pathId, readBody, started, update } from './http.ts';
import { serveReads } from './listing.ts';
import { assertUnprotected, serveProtection } from './protection.ts';

const createSchema = z.object({
  name: nameSchema,
  size: z.int().min(10).max(10_240),
  location: z.union([z.string(), idSchema]).optional(),
  server: idSchema.optional(),
  format: z.enum(['ext4', 'xfs']).optional(),
  labels: labelsSchema.optional(),
});
const attachSchema = z.object({ server: idSchema });

export function volumeRoutes(api: Api, cloud: Cloud, serverActions: ServerActions): void {
  const { volumes, actions } = cloud;
  serveReads(
    api,
    volumes,
    { plural: 'volumes', show: wire.volume, filters: { status: ({ status }) => status } },
    cloud.quirks,
  );

  function idleVolume(c: Call): Volume {
    const volume = volumes.require(pathId(c));
    actions.assertIdle(volume);
    return volume;
  }

  function serverWithRoom(id: number): Server {
    const server = cloud.servers.require(id);
    actions.assertIdle(server);
    if (server.volumes.length >= MAX_VOLUMES_PER_SERVER)
      refuse('limit_exceeded_error', 'the server has too many volumes');
    return server;
  }

  function start(command: string, volume: Volume, onSuccess: () => void, others: Action['resources'] = []): Action {
    return actions.start({ command, resources: [{ id: volume.id, type: 'volume' }, ...others], onSuccess });
  }

  api.post('/volumes', (c) => {
    const body = readBody(c, createSchema);
    const server = body.server === undefined ? undefined : serverWithRoom(body.server);
    if (server && body.location !== undefined) invalid('location', 'give a location or a server, not both');
    const location = locationOf(
      server?.location ?? body.location ?? invalid('location', 'give a location or a server'),
    );
    if (volumes.size >= cloud.limits.volumes) limitExceeded('volume_limit');

    const volume = cloud.addVolume({ ...body, location: location.name });
    volume.status = 'creating';
    const action = start('create_volume', volume, () => (volume.status = 'available'));
    const next = server ? [serverActions.attachVolume(server, volume.id)] : [];
    return c.json(
      { volume: wire.volume(volume), action: wire.action(action), next_actions: next.map(wire.action) },
      201,
    );
  });

  api.put('/volumes/:id', (c) => c.json({ volume: wire.volume(update(c, volumes)) }));

  api.delete('/volumes/:id', (c) => {
    const volume = idleVolume(c);
    assertUnprotected(volume, 'volume');
    if (volume.server !== null) refuse('service_error', 'the volume is still attached to a server');
    volumes.delete(volume.id);
    return c.body(null, 204);
  });

  api.post('/volumes/:id/actions/attach', (c) => {
    const volume = idleVolume(c);
    const server = serverWithRoom(readBody(c, attachSchema).server);
    if (volume.server !== null) refuse('volume_already_attached', 'the volume is attached to a server');
    if (volume.location !== server.location) invalid('server', 'the volume is in another location');
    return started(c, serverActions.attachVolume(server, volume.id));
  });

  api.post('/volumes/:id/actions/detach', (c) => {
    const volume = idleVolume(c);
    const id = volume.server ?? refuse('service_error', 'the volume is not attached');
    actions.assertIdle({ id });
    return started(
      c,
      start('detach_volume', volume, () => cloud.detachVolume(volume.id), [{ id, type: 'server' }]),
    );
  });

  serveProtection(api, cloud, 'volume', idleVolume);
}
