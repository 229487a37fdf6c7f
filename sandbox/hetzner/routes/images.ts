import { z } from 'zod';
import { isRetired } from '../catalogue.ts';
import type { Cloud } from '../cloud.ts';
import { notFound, refuse } from '../errors.ts';
import { labelsSchema } from '../labels.ts';
import type { Image } from '../types.ts';
import * as wire from '../wire.ts';
import { type Api, type Call, pathId, readBody } from './http.ts';
import { list, type View } from './listing.ts';
import { assertUnprotected, serveProtection } from './protection.ts';

const updateSchema = z.object({
  description: z.string().optional(),
  type: z.literal('snapshot').optional(),
  labels: labelsSchema.optional(),
});

const view: View<Image> = {
  plural: 'images',
  show: wire.image,
  filters: {
    type: ({ type }) => type,
    status: ({ status }) => status,
    architecture: ({ architecture }) => architecture,
    bound_to: () => null,
  },
};

export function imageRoutes(api: Api, cloud: Cloud): void {
  function ownImage(c: Call): Image {
    const image = cloud.images.require(pathId(c));
    if (image.type === 'system' || image.type === 'app') {
      refuse('unsupported_error', 'only snapshots and backups can be changed');
    }
    return image;
  }

  api.get('/images', (c) => {
    const withDeprecated = c.req.query('include_deprecated') === 'true';
    const listed = cloud.images.all().filter((image) => (withDeprecated ? !isRetired(image) : !image.deprecation));
    return list(c, listed, view, cloud.quirks);
  });

  api.get('/images/:id', (c) => {
    const deleted = cloud.quirks.deletedImages === 'shown' ? cloud.deletedImages.get(pathId(c)) : undefined;
    return c.json({ image: wire.image(cloud.images.get(pathId(c)) ?? deleted ?? notFound('image')) });
  });

  api.put('/images/:id', (c) => c.json({ image: wire.image(Object.assign(ownImage(c), readBody(c, updateSchema))) }));

  serveProtection(api, cloud, 'image', ownImage);

  api.delete('/images/:id', (c) => {
    const image = ownImage(c);
    assertUnprotected(image, 'image');
    cloud.actions.assertIdle(image);
    cloud.deleteImage(image.id);
    return c.body(null, 204);
  });
}
