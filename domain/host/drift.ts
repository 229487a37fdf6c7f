// Differences between a host and its spec that only a new host, or for some a rebuild, can mend.
import type { Pool } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { digest } from '../../contract/stored/digest.ts';
import { digestLabel } from '../../contract/stored/labels.ts';
import { type ImageIds, type Labels, taintId } from '../../contract/values.ts';
import { compareVersions } from '../bootstrap/k3s-version.ts';
import { isOlder, managesVersions } from '../control-plane/upgrade.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { imageIdOf } from '../pool/images.ts';
import { isUnusable } from './hosts.ts';

const FIELDS = {
  bootstrap: 'its bootstrap settings changed',
  network: 'its network settings changed',
  spread: 'spread changed',
  volumes: 'its volumes changed',
};

type Field = keyof typeof FIELDS;

/** What a new host of a pool would be made from. */
export interface Template {
  pool: Pool;
  k3sVersion: string;
  /** Unset unless the spec holds the kubelets to that version. */
  upgrade?: Spec['k3s']['upgrade'] | undefined;
  images: ImageIds;
  /** `join` matters only to a server that has yet to become a member. `taints` covers those that evict. */
  digests: Record<Field | 'taints' | 'join', string>;
  /** A part of the digest `bootstrap`, and the only one that a rebuild cannot change. */
  sshKeys: string;
}

function unordered(items: readonly unknown[]): string[] {
  return items.map((item) => digest(item)).sort();
}

/**
 * Digests are taken over named values of the spec, and never over whole objects or rendered user data: a release
 * that adds a default or changes the boot script must not roll a fleet. A later field has to be left out of its
 * digest (as `undefined`) for as long as it has its default.
 */
export function templateOf(spec: Spec, pool: Pool, images: ImageIds): Template {
  const { packages, files, commands } = pool.cloudInit;
  const k3sConfig = Object.entries(pool.k3sConfig).map(([key, value]) => [key, unordered([value].flat().map(String))]);
  return {
    pool,
    k3sVersion: spec.k3s.version,
    upgrade: managesVersions(spec) ? spec.k3s.upgrade : undefined,
    images,
    sshKeys: digest(unordered(spec.hetzner.sshKeys)),
    digests: {
      bootstrap: digest({
        cloudProvider: spec.k3s.cloudProvider,
        privateInterface: spec.k3s.privateInterface,
        sshKeys: unordered(spec.hetzner.sshKeys),
        k3sConfig: unordered(k3sConfig),
        packages: unordered(packages),
        files: unordered(files.map(({ path, content, mode }) => [path, content, mode])),
        commands,
      }),
      network: digest([spec.hetzner.network, pool.subnet ?? '', pool.publicNet.ipv4, pool.publicNet.ipv6]),
      spread: digest(pool.spread),
      volumes: digest(unordered(pool.volumes.map(({ name, size, mount, format }) => [name, size, mount, format]))),
      taints: digest(
        unordered(pool.taints.filter(({ effect }) => effect === 'NoExecute').map(({ key, value }) => [key, value])),
      ),
      join: digest([
        spec.k3s.server,
        pool.labels,
        unordered([...pool.taints, ...pool.startupTaints].map((taint) => [taintId(taint), taint.value])),
      ]),
    },
  };
}

/** Changes whenever a new host would come out differently. */
export function templateDigest({ pool, k3sVersion, images, digests }: Template): string {
  return digest([digests, k3sVersion, images, unordered(pool.serverTypes), unordered(pool.locations)]);
}

export function digestLabels(template: Template, k3sVersion: string): Labels {
  const digests = Object.entries({ ...template.digests, k3s: digest(k3sVersion) });
  return Object.fromEntries(digests.map(([field, value]) => [digestLabel(field), value]));
}

export function sshKeysLabel({ sshKeys }: Template): Labels {
  return { [digestLabel('ssh-keys')]: sshKeys };
}

export interface Drift {
  field: Field | 'type' | 'location' | 'image' | 'k3s' | 'taints' | 'join';
  reason: string;
}

/** A missing digest is no drift. */
function differs(server: Server, field: string, wanted: string): boolean {
  return (server.labels[digestLabel(field)] ?? wanted) !== wanted;
}

function hasVersionDrift(server: Server, node: Node | undefined, { k3sVersion: wanted, upgrade }: Template): boolean {
  if (upgrade && isOlder(node?.kubeletVersion, wanted)) return true;
  if (wanted === 'cluster' || !differs(server, 'k3s', digest(wanted))) return false;
  if (!node) return true;
  const order = compareVersions(node.kubeletVersion, wanted) ?? 0;
  const upgradedInPlace = differs(server, 'k3s', digest(node.kubeletVersion));
  return order < 0 || (order > 0 && !upgradedInPlace);
}

export function driftOf(server: Server, node: Node | undefined, template: Template): Drift[] {
  const { pool } = template;
  const drift: Drift[] = [];
  const note = (field: Drift['field'], reason: string): number => drift.push({ field, reason });
  if (!pool.serverTypes.includes(server.type)) note('type', `type ${server.type} is no longer listed`);
  if (!pool.locations.includes(server.location)) note('location', `location ${server.location} is no longer listed`);
  const [image, pin] = [imageIdOf(server), template.images[server.architecture]];
  if (image !== undefined && pin !== undefined && image !== pin) note('image', `image ${image} gives way to ${pin}`);
  if (hasVersionDrift(server, node, template)) note('k3s', `the spec wants k3s ${template.k3sVersion}`);
  for (const field of Object.keys(FIELDS) as Field[]) {
    if (differs(server, field, template.digests[field])) note(field, FIELDS[field]);
  }
  // Set in place, such a taint would evict the pods of the whole pool at once, past their budgets.
  const isMissing = (wanted: Pool['taints'][number]): boolean =>
    node?.taints.every((taint) => taintId(taint) !== taintId(wanted) || taint.value !== wanted.value) ?? false;
  // One that the host joined with may have been lifted since, as Cilium lifts its own.
  if (differs(server, 'taints', template.digests.taints)) {
    for (const taint of pool.taints.filter((each) => each.effect === 'NoExecute' && isMissing(each))) {
      note('taints', `taint ${taintId(taint)} needs a new host`);
    }
  }
  return drift;
}

/** A host that is older than what it was told to install would drift from its first day, and so would its successor. */
export function wrongVersion(server: Server, node: Node, spec: Spec): string | undefined {
  const { version } = spec.k3s;
  const wasGiven = server.labels[digestLabel('k3s')] === digest(version);
  return managesVersions(spec) && wasGiven && isOlder(node.kubeletVersion, version)
    ? `${node.name} was given k3s ${version}, and its kubelet reports ${node.kubeletVersion}.`
    : undefined;
}

export function joinsDifferently(server: Server, template: Template): boolean {
  return differs(server, 'join', template.digests.join);
}

/** Why a kept server cannot be adopted; empty if it can. */
export function templateMismatches(server: Server, node: Node | undefined, template: Template): string[] {
  const reasons = driftOf(server, node, template).map((drift) => drift.reason);
  if (joinsDifferently(server, template)) reasons.push('its join address, labels or taints changed');
  if (isUnusable(server)) reasons.push('it was given up for another server');
  return reasons;
}
