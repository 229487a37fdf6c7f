import type { Cloud } from '../cloud.ts';
import * as wire from '../wire.ts';
import type { Api } from './http.ts';
import { list } from './listing.ts';

export function addressRoutes(api: Api, cloud: Cloud): void {
  api.get('/primary_ips', (c) => {
    const named = [...cloud.primaryIps.values()].map((ip) => ({ ...ip, name: `primary_ip-${ip.id}`, labels: {} }));
    return list(
      c,
      named,
      { plural: 'primary_ips', show: (ip) => wire.primaryIp(ip, cloud), filters: { ip: ({ ip }) => ip } },
      cloud.quirks,
    );
  });

  api.get('/floating_ips', (c) =>
    list(
      c,
      cloud.floatingIps.all(),
      { plural: 'floating_ips', show: (ip) => wire.floatingIp(ip, cloud) },
      cloud.quirks,
    ),
  );
}
