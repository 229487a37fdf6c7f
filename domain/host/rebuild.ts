// What a rebuild can mend. It gives a server a fresh image and fresh user data, and changes nothing else.
import type { Pool, PoolVolume } from '../../contract/spec/pool.ts';
import { digestLabel, LABEL } from '../../contract/stored/labels.ts';
import type { Operation } from '../../contract/stored/lock.ts';
import type { Labels } from '../../contract/values.ts';
import type { Server, Volume } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { equalTo, selects } from '../objects/selectors.ts';
import { digestLabels, type Drift, driftOf, joinsDifferently, sshKeysLabel, type Template } from './drift.ts';

const MENDED: Drift['field'][] = ['image', 'k3s', 'bootstrap', 'taints'];

/** A server from before that label may have other keys, if its bootstrap settings differ at all. */
function hasTheKeys(server: Server, drift: readonly Drift[], template: Template): boolean {
  return !drift.some(({ field }) => field === 'bootstrap') || selects(equalTo(sshKeysLabel(template)), server.labels);
}

/** The drift that a host would still have after a rebuild. */
export function unmendedDrift(server: Server, drift: readonly Drift[], template: Template): Drift[] {
  const keys: Drift = {
    field: 'bootstrap',
    reason: 'its SSH keys may differ, and Hetzner sets those only at a create',
  };
  return [
    ...drift.filter(({ field }) => !MENDED.includes(field)),
    ...(hasTheKeys(server, drift, template) ? [] : [keys]),
  ];
}

/** The pool's volumes, of those that the server has attached. */
export function attachedPoolVolumes(server: Server, pool: Pool, volumes: readonly Volume[]): (PoolVolume & Volume)[] {
  return pool.volumes.flatMap((wanted) => {
    const volume = volumes.find(
      ({ attachedTo, labels }) => attachedTo === server.id && labels[LABEL.volume] === wanted.name,
    );
    return volume ? [{ ...wanted, ...volume, format: wanted.format }] : [];
  });
}

/** Why the template's image and user data would not work on this server. */
export function whyNotRebuildable(
  server: Server,
  drift: readonly Drift[],
  template: Template,
  volumes: readonly Volume[],
): string | undefined {
  if (template.images[server.architecture] === undefined) return `the pool has no image for ${server.architecture}`;
  const wrong = drift.find(({ field }) => field === 'network' || field === 'volumes');
  if (wrong) return wrong.reason;
  const isComplete = attachedPoolVolumes(server, template.pool, volumes).length === template.pool.volumes.length;
  return isComplete ? undefined : "it does not have the pool's volumes attached";
}

/** Whether another rebuild would give the server another system than its last one did. */
export function isObsolete(server: Server, node: Node | undefined, template: Template): boolean {
  const drift = driftOf(server, node, template);
  const unmended = unmendedDrift(server, drift, template).map(({ field }) => field);
  return joinsDifferently(server, template) || drift.some(({ field }) => !unmended.includes(field));
}

/** The labels that change with a rebuild. Drift that it does not mend stays visible. */
export function rebuiltLabels(
  server: Server,
  template: Template,
  { image, k3sVersion, at }: { image: number; k3sVersion: string; at: number },
): Labels {
  const mendsBootstrap = hasTheKeys(server, driftOf(server, undefined, template), template);
  const keys = ['k3s', 'taints', 'join', ...(mendsBootstrap ? ['bootstrap'] : [])].map(digestLabel);
  const digests = Object.entries(digestLabels(template, k3sVersion)).filter(([key]) => keys.includes(key));
  return { ...Object.fromEntries(digests), [LABEL.image]: String(image), [LABEL.rebuilt]: String(at) };
}

/** The labels are set only once the provider has reported success. */
export function isRebuilt(server: Server, { labels }: Operation & { is: 'rebuild' }): boolean {
  return labels !== undefined && labels[LABEL.rebuilt] === server.labels[LABEL.rebuilt];
}
