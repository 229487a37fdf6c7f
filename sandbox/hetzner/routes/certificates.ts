import type { Cloud } from '../cloud.ts';
import * as wire from '../wire.ts';
import { type Api, pathId } from './http.ts';
import { serveReads } from './listing.ts';

export function certificateRoutes(api: Api, { certificates, quirks }: Cloud): void {
  const view = { plural: 'certificates', show: wire.certificate, filters: { type: () => 'managed' } };
  serveReads(api, certificates, view, quirks);

  api.delete('/certificates/:id', (c) => {
    certificates.delete(certificates.require(pathId(c)).id);
    return c.body(null, 204);
  });
}
