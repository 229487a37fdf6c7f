// Warnings about a plan that is valid, and may still not be what the operator meant.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import { own } from '../../contract/collections.ts';
import type { SpecChange } from '../../contract/results.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { capped, counted } from '../../contract/text/words.ts';
import { AUTOSCALER_LABEL } from '../adoption/candidates.ts';
import { compareVersions } from '../bootstrap/k3s-version.ts';
import { controlPlaneNodes } from '../control-plane/members.ts';
import { driftOf } from '../host/drift.ts';
import { isAlive, isControlPlane } from '../host/hosts.ts';
import type { Node } from '../objects/kubernetes.ts';
import type { PoolInventory, PresentHost } from './inventory.ts';
import { inventoriesOf } from './planner.ts';
import type { PlanInput } from './types.ts';

export function controlPlaneWarnings({ spec, nodes }: { spec: Spec; nodes: readonly Node[] }): string[] {
  const members = spec.controlPlane ? [] : controlPlaneNodes(nodes);
  const down = members.filter((node) => !isAlive(node)).map(({ name }) => name);
  if (down.length === 0) return [];
  const share = `${members.length - down.length} of ${members.length} are ready`;
  return [`Control-plane host ${capped(down.sort())} is not ready (${share}). fleetwright does not repair it.`];
}

/** The fields that a server is made from, by the drift that a change of them causes. */
const FIELDS_OF: Record<PresentHost['drift'][number]['field'], string[]> = {
  bootstrap: ['hetzner.sshKeys', 'k3s.cloudProvider', 'k3s.privateInterface', 'k3sConfig', 'cloudInit'],
  network: ['hetzner.network', 'subnet', 'publicNet'],
  spread: ['spread'],
  volumes: ['volumes'],
  type: ['serverTypes'],
  location: ['locations'],
  image: ['image'],
  k3s: ['k3s.version'],
  taints: ['taints'],
  join: [],
};

function hostsTakenBy(
  action: 'replace' | 'rebuild' | 'remove',
  inventory: PoolInventory,
  steps: readonly PlannedStep[],
): PresentHost[] {
  const names = new Set(steps.filter((step) => step.action === action).map(({ host }) => host));
  return inventory.countedHosts.filter(({ name }) => names.has(name));
}

function shareOf(hosts: readonly PresentHost[], { countedHosts, name }: PoolInventory): string {
  const share = hosts.length === countedHosts.length ? 'every server' : `${hosts.length} of the servers`;
  return `${share} of pool ${name} (${counted(countedHosts.length, 'host')})`;
}

function renewalWarning(
  action: 'replace' | 'rebuild',
  inventory: PoolInventory,
  steps: readonly PlannedStep[],
  changes: readonly SpecChange[],
): string[] {
  const drifted = hostsTakenBy(action, inventory, steps).filter(({ drift }) => drift.length > 0);
  const drift = drifted.flatMap((host) => host.drift);
  const edited = [...new Set(drift.flatMap(({ field }) => FIELDS_OF[field]))]
    .map((field) =>
      field.includes('.')
        ? field
        : `${isControlPlanePool(inventory.pool) ? 'controlPlane' : `pools.${inventory.name}`}.${field}`,
    )
    .filter((field) => changes.some((change) => `${change.field}.`.startsWith(`${field}.`)));
  if (edited.length > 0) {
    const why = edited.includes('hetzner.sshKeys') ? ' Hetzner sets SSH keys only when it creates a server.' : '';
    return [`The change of ${edited.join(' and ')} ${action}s ${shareOf(drifted, inventory)}.${why}`];
  }
  if (drifted.length === 0 || drifted.length < inventory.countedHosts.length) return [];
  const reasons = capped([...new Set(drift.map(({ reason }) => reason))], 3, '; ');
  return [`The plan ${action}s ${shareOf(drifted, inventory)}: ${reasons}.`];
}

function removalWarning(inventory: PoolInventory, steps: readonly PlannedStep[]): string[] {
  const removed = hostsTakenBy('remove', inventory, steps);
  return removed.length > 0 && inventory.desired === 0 ? [`The plan removes ${shareOf(removed, inventory)}.`] : [];
}

/** The twin is a pool without hosts, which the hosts of one that has left the spec would fit as they are. */
function renameSuggestion(removed: PoolInventory, all: readonly PoolInventory[], retired: readonly string[]): string[] {
  const { name, countedHosts } = removed;
  if (!retired.includes(name) || countedHosts.length === 0) return [];
  const twin = all.find(
    ({ desired, presentHosts, template }) =>
      desired > 0 &&
      presentHosts.length === 0 &&
      countedHosts.some(({ server, node }) => driftOf(server, node, { ...template, images: {} }).length === 0),
  );
  if (!twin) return [];
  return [
    `The plan removes pool ${name} and adds ${twin.name}, which is like it. If that is a new name, give ${twin.name} \`renamedFrom: ${name}\`, and no host is replaced.`,
  ];
}

function downgradeWarning(
  inventories: readonly PoolInventory[],
  wanted: string,
  changes: readonly SpecChange[],
): string[] {
  const running = inventories.flatMap(({ countedHosts }) =>
    countedHosts.flatMap(({ node }) => node?.kubeletVersion ?? []),
  );
  const newer = [...new Set(running)].filter((version) => compareVersions(wanted, version) === -1);
  const isEdited = changes.some(({ field }) => field === 'k3s.version');
  const isRolled = inventories.some(({ countedHosts }) =>
    countedHosts.some(({ drift }) => drift.some(({ field }) => field === 'k3s')),
  );
  if (newer.length === 0 || !(isEdited || isRolled)) return [];
  return [
    `k3s.version ${wanted} is a downgrade: hosts run ${capped(newer.sort())}, and new ones get the older version.`,
  ];
}

function duplicateWarning(
  steps: readonly PlannedStep[],
  { spec, observation }: PlanInput,
  nodes: readonly Node[],
): string[] {
  const added = steps.filter(
    ({ action, host, pool }) => action === 'add' && host === undefined && !isControlPlanePool(own(spec.pools, pool)),
  ).length;
  const ours = new Set(observation.hosts.flatMap(({ name, node }) => [name, node?.name]));
  const unadopted = nodes
    .filter((node) => !ours.has(node.name) && !isControlPlane(node) && !(AUTOSCALER_LABEL in node.labels))
    .filter(({ providerId }) => !providerId || /^(hcloud:\/\/\d|k3s:\/\/)/.test(providerId))
    .map(({ name }) => name);
  if (added === 0 || unadopted.length === 0) return [];
  return [
    `The plan buys ${counted(added, 'server')} beside ${counted(unadopted.length, 'worker')} that fleetwright has not adopted (${capped(unadopted.sort())}). If the spec describes those, run \`fleetwright adopt -f FILE\` first, or they are duplicated.`,
  ];
}

/** About the plan for a spec that was given. `changes` are from the stored one, and `retired` the pools that it lacks. */
export function proposalWarnings(
  steps: readonly PlannedStep[],
  input: PlanInput,
  {
    changes,
    nodes,
    retired = [],
  }: { changes: readonly SpecChange[]; nodes: readonly Node[]; retired?: readonly string[] },
): string[] {
  const inventories = inventoriesOf(input);
  return [
    ...duplicateWarning(steps, input, nodes),
    ...downgradeWarning(inventories, input.spec.k3s.version, changes),
    ...inventories.flatMap((inventory) => [
      ...renewalWarning('replace', inventory, steps, changes),
      ...renewalWarning('rebuild', inventory, steps, changes),
      ...renameSuggestion(inventory, inventories, retired),
      ...removalWarning(inventory, steps),
    ]),
  ];
}
