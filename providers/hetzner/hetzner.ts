// Hetzner Cloud as a provider.
import type { Scope } from '../../http/request.ts';
import { SharedReads } from '../../http/sharing.ts';
import type { Provider, ProviderConnection } from '../provider.ts';
import { Api, type Session } from './api.ts';
import { diskImagesApi } from './disk-images.ts';
import { infrastructureApi } from './infrastructure.ts';
import { loadBalancersApi } from './load-balancers.ts';
import { placementGroupsApi } from './placement-groups.ts';
import { actionLoader, pollDelays, serverLoader } from './polls.ts';
import { projectApi } from './project.ts';
import { serversApi } from './servers.ts';
import { type HetznerSettings, HetznerTransport } from './transport.ts';
import { volumesApi } from './volumes.ts';

export class HetznerConnection implements ProviderConnection {
  readonly transport: HetznerTransport;
  readonly #session: Session;

  constructor(settings: HetznerSettings) {
    const transport = (this.transport = new HetznerTransport(settings));
    const servers = serverLoader(transport, () => this.#session.fleetSize);
    this.#session = {
      transport,
      sharedReads: new SharedReads(),
      actions: actionLoader(transport),
      servers,
      fleetSize: 0,
    };
  }

  open(scope: Scope = {}): Provider {
    const api = new Api(this.#session, scope);
    return {
      servers: serversApi(api),
      volumes: volumesApi(api),
      placementGroups: placementGroupsApi(api),
      loadBalancers: loadBalancersApi(api),
      diskImages: diskImagesApi(api),
      infrastructure: infrastructureApi(api),
      project: projectApi(api),
      awaitRateLimit: () => this.transport.awaitRateLimit(scope),
      pollDelays: () => pollDelays(this.transport),
    };
  }

  remainingRequests(now: number): number | undefined {
    return this.transport.quota.remaining(now);
  }
}
