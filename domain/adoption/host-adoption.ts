// What `adopt` writes on each host, so that it looks like a member that fleetwright made from the file.
import { own } from '../../contract/collections.ts';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import { type Pool, withinBounds } from '../../contract/spec/pool.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { ANNOTATION } from '../../contract/stored/annotations.ts';
import { digest } from '../../contract/stored/digest.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { capped, counted } from '../../contract/text/words.ts';
import { ARCHITECTURES, type ImageIds, type Labels } from '../../contract/values.ts';
import { digestLabels, driftOf, templateDigest, templateOf } from '../host/drift.ts';
import { type Identity, isOurs, ownerLabels, roleLabels } from '../host/hosts.ts';
import { nodeChanges, serverChanges, type Settings } from '../host/in-place.ts';
import type { Image, Server } from '../objects/cloud.ts';
import { type Journals, sizeOf } from '../pool/count.ts';
import { describeImage, imageIdOf, pinnedIds, resolvePins } from '../pool/images.ts';
import { specOf, stateOf } from '../pool/record.ts';
import { type DiscoveredHost, labelledPool } from './candidates.ts';
import { pickLabels } from './common-values.ts';
import type { Discovery } from './discovery.ts';
import type { Selection } from './selection.ts';

export interface HostAdoption {
  host: DiscoveredHost;
  settings: Settings;
  /** `mend` is for a host that lost its labels, or whose adoption was interrupted. */
  action: 'adopt' | 'mend' | 'none';
  state: 'joining' | 'member';
  /** To lay over the server's own. */
  labels: Labels;
  /** What the first plan will do to this host. */
  pending: string[];
}

export interface PoolRequest {
  seen: Discovery;
  spec: Spec;
  selection: Selection;
  name: string;
  pool: Pool;
  images: readonly Image[];
  journals: Journals;
}

function isMemberOf(server: Server, identity: Identity, pool: string): boolean {
  return isOurs(server, identity) && server.labels[LABEL.pool] === pool;
}

/**
 * The pins that the first plan will resolve. Every adopted host is labelled with them, whatever image it runs. So it
 * has no drift today, and drifts once the pin moves.
 */
function pinsFor({ seen, name, pool, images }: PoolRequest, members: Server[], unlabelled: Server[]): ImageIds {
  const asLabelled = (server: Server): Server => ({
    ...server,
    labels: { [LABEL.image]: `${imageIdOf(server) ?? server.image?.id}` },
  });
  const servers = ARCHITECTURES.flatMap((architecture) => {
    const settled = members.filter((server) => server.architecture === architecture);
    return settled.length > 0
      ? settled
      : unlabelled.filter((server) => server.architecture === architecture).map(asLabelled);
  });
  const { pins } = resolvePins({
    choice: pool.image,
    architectures: ARCHITECTURES,
    pins: stateOf(seen.record, name).pins,
    images: { is: 'present', value: images },
    servers,
    consent: 'none',
  });
  const lacking = unlabelled.find(({ architecture }) => !pins[architecture]);
  if (!lacking) return pinnedIds(pins);
  throw new Failure(
    'ImageResolutionFailed',
    `Pool ${name}: Hetzner has no usable match for ${describeImage(pool.image)} on ${lacking.architecture}, so ${lacking.name} could never be replaced.`,
  );
}

/** A host of ours that never passed the readiness gate does not get past it by losing its labels. */
function stateFor({ server, node }: DiscoveredHost): HostAdoption['state'] {
  const stated = server.labels[LABEL.state];
  if (stated !== undefined) return stated === 'joining' ? 'joining' : 'member';
  return LABEL.pool in node.labels && !(ANNOTATION.member in node.annotations) ? 'joining' : 'member';
}

/** Whether the stored spec would replace the hosts that the file describes. */
function differsFromStored({ seen: { record }, spec, name, pool }: PoolRequest): boolean {
  const stored = record && specOf(record);
  const settings = stored && own(stored.pools, name);
  if (!settings) return false;
  const templateKey = (of: Spec, each: Pool): string => digest([templateDigest(templateOf(of, each, {})), each.image]);
  return templateKey(stored, settings) !== templateKey(spec, pool);
}

export function planPoolAdoption(request: PoolRequest): { hostAdoptions: HostAdoption[]; warnings: string[] } {
  const { seen, spec, selection, name, pool } = request;
  const { identity } = selection;
  const hosts = selection.chosen.filter((each) => each.pool === name).map(({ host }) => host);
  const members = seen.servers.filter((server) => isMemberOf(server, identity, name));
  const unlabelled = hosts.map(({ server }) => server).filter((server) => !members.includes(server));
  const template = templateOf(spec, pool, pinsFor(request, members, unlabelled));
  const firewalls = seen.firewalls.filter((each) => spec.hetzner.firewalls.includes(each.name)).map(({ id }) => id);
  const settings = { cluster: spec.name, poolName: name, pool, firewalls };
  const foreign = hosts.filter((host) => labelledPool(host) !== name);

  const hostAdoptions = hosts.map((host): HostAdoption => {
    const { server, node } = host;
    const state = stateFor(host);
    const isForeign = foreign.includes(host);
    const image = template.images[server.architecture];
    const fresh = {
      ...digestLabels(template, node.kubeletVersion),
      ...(image !== undefined && { [LABEL.image]: `${image}` }),
      ...(!members.includes(server) && pool.serverLabels),
    };
    // Labels that are left say what the host was made from. Fresh ones would hide its drift.
    const surviving = isForeign ? {} : pickLabels(server.labels, (key) => key.startsWith('fleetwright/'));
    const wanted = {
      ...fresh,
      ...surviving,
      ...ownerLabels(identity, name),
      ...roleLabels(pool),
      [LABEL.state]: state,
    };
    const labels = pickLabels(wanted, (key, value) => server.labels[key] !== value);
    const isUnmarked =
      state === 'member' && !(ANNOTATION.member in node.annotations) && nodeChanges(node, settings, state);
    const after = { ...server, labels: { ...server.labels, ...labels } };
    return {
      host,
      settings,
      action: isForeign ? 'adopt' : Object.keys(labels).length > 0 || isUnmarked ? 'mend' : 'none',
      state,
      labels,
      pending: [
        ...driftOf(after, node, template).map(({ reason }) => `replaced: ${reason}`),
        ...(serverChanges(after, node, settings).addFirewalls.length > 0 ? ["given the spec's firewalls"] : []),
      ],
    };
  });

  const left = (isControlPlanePool(pool) ? selection.members : [])
    .filter((host) => !hosts.includes(host) && !members.includes(host.server))
    .map(({ node }) => node.name);
  const size = sizeOf(members, request.journals) + unlabelled.length + left.length;
  const count = pool.autoscale ? withinBounds(Math.max(size, pool.count), pool.autoscale) : pool.count;
  const warnings = [
    left.length > 0 && `fleetwright can add or replace no control-plane host until it has adopted ${capped(left)} too.`,
    size !== count &&
      `Pool ${name} will have ${counted(size, 'host')}, and its count is ${count}: applying the file would ${size > count ? 'remove' : 'add'} ${Math.abs(size - count)}.`,
    differsFromStored(request) &&
      `Pool ${name} differs from the stored spec, by which a scheduled converge could replace these hosts. Apply the file next.`,
  ];
  return { hostAdoptions, warnings: unlabelled.length > 0 ? warnings.filter((warning) => warning !== false) : [] };
}
