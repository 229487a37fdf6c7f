import { Hono } from 'hono';
import type { Cloud } from '../cloud.ts';
import { ApiError } from '../errors.ts';
import type { Faults } from '../faults.ts';
import { ServerActions } from '../server-actions.ts';
import * as wire from '../wire.ts';
import { actionRoutes } from './actions.ts';
import { addressRoutes } from './addresses.ts';
import { catalogueRoutes } from './catalogue.ts';
import { certificateRoutes } from './certificates.ts';
import { firewallRoutes } from './firewalls.ts';
import type { Api, ApiEnv } from './http.ts';
import { imageRoutes } from './images.ts';
import { serveReads } from './listing.ts';
import { loadBalancerRoutes } from './load-balancers.ts';
import { networkRoutes } from './networks.ts';
import { placementGroupRoutes } from './placement-groups.ts';
import { serverActionRoutes } from './server-actions.ts';
import { serverRoutes } from './servers.ts';
import { volumeRoutes } from './volumes.ts';

export function createApi(cloud: Cloud, faults: Faults): Api {
  const api: Api = new Hono<ApiEnv>().basePath('/v1');
  const serverActions = new ServerActions(cloud, faults);

  // First, or `/servers/actions` would be read as a server's ID.
  actionRoutes(api, cloud);
  serverRoutes(api, cloud, serverActions);
  serverActionRoutes(api, cloud, serverActions);
  volumeRoutes(api, cloud, serverActions);
  imageRoutes(api, cloud);
  firewallRoutes(api, cloud);
  placementGroupRoutes(api, cloud);
  loadBalancerRoutes(api, cloud);
  catalogueRoutes(api, cloud);
  networkRoutes(api, cloud);
  certificateRoutes(api, cloud);
  addressRoutes(api, cloud);
  serveReads(
    api,
    cloud.sshKeys,
    { plural: 'ssh_keys', show: wire.sshKey, filters: { fingerprint: (key) => key.fingerprint } },
    cloud.quirks,
  );

  api.notFound(({ req }) => {
    const served = ['GET', 'POST', 'PUT', 'DELETE'].some((method) => api.router.match(method, req.path)[0].length > 0);
    const message = `the simulator does not serve ${req.method} ${req.path}`;
    return new ApiError(served ? 'method_not_allowed' : 'not_found', message).toResponse();
  });
  api.onError((error) =>
    (error instanceof ApiError ? error : new ApiError('server_error', error.message)).toResponse(),
  );
  return api;
}
