// Differences between a host and its spec that are mended without a new host.
import { own } from '../../contract/collections.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { ANNOTATION, type Managed, managedSchema, readAnnotation } from '../../contract/stored/annotations.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { type Labels, type Taint, taintId } from '../../contract/values.ts';
import { isMaintenanceLabel } from '../disruption/maintenance.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { permanentTaintsOf, startupTaintsOf } from './taints.ts';

export interface Settings {
  cluster: string;
  poolName: string;
  pool: Pool;
  firewalls: readonly number[];
}

/** Null takes a key off, as in a JSON merge patch. */
type LabelChanges = Record<string, string | null>;

export interface NodeChanges {
  labels: LabelChanges;
  annotations: LabelChanges;
  /** The whole new list, if it differs. */
  taints: Taint[] | undefined;
}

export interface ServerChanges {
  /** The whole new set, if it differs. */
  labels: Labels | undefined;
  addFirewalls: number[];
  removeFirewalls: number[];
}

function managedBy({ pool, firewalls }: Settings, before: Managed): Managed {
  return {
    ...before,
    // k3s sets the labels that a host joined with again at each start, so a label dropped from the spec stays listed as
    // ours to remove.
    labels: [...new Set([...before.labels, ...Object.keys(pool.labels)])].sort(),
    taints: pool.taints.map(taintId).sort(),
    serverLabels: Object.keys(pool.serverLabels).sort(),
    firewalls: firewalls.toSorted((a, b) => a - b),
  };
}

function managedOn(node: Node): Managed {
  const nothing = { labels: [], taints: [], serverLabels: [], firewalls: [] };
  return readAnnotation(managedSchema, node, ANNOTATION.managed) ?? nothing;
}

function labelChanges(current: Labels, wanted: Labels, managed: readonly string[] = []): LabelChanges {
  const dropped = managed.filter((key) => Object.hasOwn(current, key) && !Object.hasOwn(wanted, key));
  const set = Object.entries(wanted).filter(([key, value]) => current[key] !== value);
  return { ...Object.fromEntries(dropped.map((key) => [key, null])), ...Object.fromEntries(set) };
}

/** Undefined when the Node is as the spec wants it. */
export function nodeChanges(node: Node, settings: Settings, state: 'joining' | 'member'): NodeChanges | undefined {
  const { pool } = settings;
  const before = managedOn(node);
  const after = managedBy(settings, before);
  const labels = { ...pool.labels, [LABEL.cluster]: settings.cluster, [LABEL.pool]: settings.poolName };
  const annotations = {
    [ANNOTATION.managed]: JSON.stringify(after),
    ...(state === 'member' && { [ANNOTATION.member]: 'true' }),
  };
  const has = (wanted: Taint): boolean =>
    node.taints.some((taint) => taintId(taint) === taintId(wanted) && taint.value === wanted.value);
  // A NoExecute taint comes only with a new host: see `driftOf`.
  const added = permanentTaintsOf(pool).filter((taint) => taint.effect !== 'NoExecute' && !has(taint));
  // A taint that has moved to `startupTaints` is for its own controller to lift.
  const declared = [...after.taints, ...startupTaintsOf(pool).map(taintId)];
  const dropped = [...before.taints.filter((id) => !declared.includes(id)), ...added.map(taintId)];
  const kept = node.taints.filter((taint) => !dropped.includes(taintId(taint)));
  const mayChange = ([key, wanted]: [string, string | null]): boolean => {
    const current = own(node.labels, key);
    return current === undefined || !isMaintenanceLabel(key, current, wanted);
  };
  const changes = {
    labels: Object.fromEntries(Object.entries(labelChanges(node.labels, labels, before.labels)).filter(mayChange)),
    annotations: labelChanges(node.annotations, annotations),
    taints: added.length > 0 || kept.length < node.taints.length ? [...kept, ...added] : undefined,
  };
  return changes.taints || Object.keys({ ...changes.labels, ...changes.annotations }).length > 0 ? changes : undefined;
}

export function serverChanges(server: Server, node: Node, settings: Settings): ServerChanges {
  const before = managedOn(node);
  const changes = labelChanges(
    server.labels,
    { ...settings.pool.serverLabels, [LABEL.pool]: settings.poolName },
    before.serverLabels,
  );
  const merged = Object.entries({ ...server.labels, ...changes }).filter(
    (entry): entry is [string, string] => entry[1] !== null,
  );
  // Firewalls cover the public interface only. One that we did not apply may come from a selector, and stays.
  const applied = server.publicIpv4 || server.publicIpv6 ? server.firewalls : undefined;
  return {
    labels: Object.keys(changes).length > 0 ? Object.fromEntries(merged) : undefined,
    addFirewalls: applied ? settings.firewalls.filter((id) => !applied.includes(id)) : [],
    removeFirewalls: applied?.filter((id) => before.firewalls.includes(id) && !settings.firewalls.includes(id)) ?? [],
  };
}

/** What differs, in words; empty if nothing does. */
export function inPlaceDrift(server: Server, node: Node, settings: Settings): string[] {
  const onNode = nodeChanges(node, settings, 'member');
  const onServer = serverChanges(server, node, settings);
  const differences = [
    onNode && Object.keys(onNode.labels).length > 0 && 'node labels',
    onNode?.taints && 'taints',
    onServer.labels && 'server labels',
    onServer.addFirewalls.length + onServer.removeFirewalls.length > 0 && 'firewalls',
  ].filter((difference) => typeof difference === 'string');
  return differences.length === 0 && onNode ? ['annotations'] : differences;
}
