// What `init` reads beside the hosts: keys, and software that bears on a roll.
import type { Apis } from '../../activities/runtime/context.ts';
import { present } from '../../contract/lookup.ts';
import type { Extras } from '../../domain/adoption/draft.ts';
import type { Longhorn } from '../../domain/adoption/pool-draft.ts';
import { lookUp } from '../../http/api-error.ts';
import { WORKLOADS } from '../../kubernetes/kinds.ts';
import type { Kube } from '../../kubernetes/kube.ts';

async function readLonghorn(kube: Kube): Promise<Longhorn | undefined> {
  const [manager] = await kube.list(WORKLOADS.DaemonSet, { fields: { 'metadata.name': 'longhorn-manager' } });
  if (!manager) return undefined;
  const { namespace } = manager;
  const volumes = await lookUp(
    kube.discover('longhorn.io/v1beta2', 'Volume').then((kind) => kube.list(kind, { namespace })),
  );
  return { manager, volumes: volumes.is !== 'present' ? 'unknown' : volumes.value.length > 0 ? 'some' : 'none' };
}

export async function readExtras({ provider, kube }: Apis, withControlPlane = false): Promise<Extras> {
  const [keys, deployments, longhorn, priceList, balancers] = await Promise.all([
    provider.project.sshKeys(),
    kube.list(WORKLOADS.Deployment),
    readLonghorn(kube),
    lookUp(
      Promise.all([provider.project.serverTypes(), provider.project.prices()]).then(([types, prices]) => ({
        types,
        prices,
      })),
    ),
    withControlPlane ? provider.loadBalancers.list() : undefined,
  ]);
  return {
    sshKeys: keys.map(({ name }) => name),
    // Helm puts the name of its release in front.
    upgradesInPlace: deployments.some(({ name }) => name.endsWith('system-upgrade-controller')),
    longhorn,
    priceList: present(priceList),
    controlPlane: balancers && { balancers },
  };
}
