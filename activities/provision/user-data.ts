// The user data for a server that is about to be created or rebuilt. It holds a join token, so it never leaves an activity.
import type { PoolVolume } from '../../contract/spec/pool.ts';
import { renderUserData } from '../../domain/bootstrap/user-data.ts';
import { installVersion } from '../../domain/control-plane/upgrade.ts';
import { ipFamiliesOf } from '../../domain/host/node-addresses.ts';
import type { Volume } from '../../domain/objects/cloud.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import type { LockedHost } from '../locks/owned.ts';
import { placeOf } from '../retire/pods.ts';
import type { Context } from '../runtime/context.ts';
import { joinAddressFor } from './join-address.ts';
import { joinTokenFor } from './join-token.ts';

export async function userDataFor(
  context: Context,
  host: LockedHost,
  readVolumes: () => Promise<(PoolVolume & Volume)[]>,
): Promise<{ userData: string; k3sVersion: string; volumes: Volume[] }> {
  const { spec, pool, snapshot } = host;
  const apiServerVersion = await context.kube.version();
  const nodes = await context.kube.list(NODES);
  const k3sVersion = installVersion(spec, pool, { apiServerVersion, nodes });
  const server = await joinAddressFor(context, host);
  const { token, ca } = await joinTokenFor(context, host);
  const volumes = await readVolumes();
  const userData = renderUserData({
    spec: { ...spec, k3s: { ...spec.k3s, server } },
    poolName: snapshot.pool,
    pool,
    // An adopted host keeps the name of its Node, which may not be its server's.
    host: placeOf(host, undefined).name,
    k3sVersion,
    token,
    ca,
    networkRange: snapshot.network.range,
    ipFamilies: ipFamiliesOf(nodes),
    volumes,
    secretFiles: context.connection.secretFiles,
  });
  return { userData, k3sVersion, volumes };
}
