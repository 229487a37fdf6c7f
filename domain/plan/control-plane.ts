// What the plan does differently for the control plane, and for an upgrade of k3s.
import type { PlannedStep } from '../../contract/activities/converge.ts';
import { grouped } from '../../contract/collections.ts';
import type { Problem } from '../../contract/failures.ts';
import type { Hold } from '../../contract/results.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { isHostStep } from '../../contract/steps.ts';
import { whyNeeded } from '../control-plane/access.ts';
import { type HostRef, isMemberOfHost } from '../control-plane/members.ts';
import { actionOf, type Judgement, judgeQuorum, majorityOf, type MemberAction } from '../control-plane/quorum.ts';
import { isOlder, managesVersions, serverVersions } from '../control-plane/upgrade.ts';
import type { Host } from '../host/hosts.ts';
import type { Server } from '../objects/cloud.ts';
import type { Node } from '../objects/kubernetes.ts';
import { haltOf } from './halts.ts';
import type { PoolInventory } from './inventory.ts';
import { APPROVE } from './templates.ts';
import type { ControlPlaneFacts, Facts, PlanInput } from './types.ts';

/** The first refusal for one step on one control-plane host. The preflight asks the same. */
export function judgeHostStep(
  { etcd, outOfService, access }: ControlPlaneFacts,
  host: HostRef & { spec: Spec; server: Server | undefined; kubeNode: Node | undefined },
  action: MemberAction,
): Judgement {
  if (etcd.is === 'unknown') return { refusal: etcd.problem, warnings: [] };
  const { spec, server, kubeNode: node } = host;
  const quorum = judgeQuorum({ members: etcd.members, outOfService }, host, action);
  if (quorum.refusal || !server || action === 'join') return quorum;
  return { ...quorum, refusal: whyNeeded(access, { spec, server, node }, action) };
}

function judgeStep(step: PlannedStep, inventory: PoolInventory, { spec, observation }: Facts): Judgement | undefined {
  const facts = observation.controlPlane;
  if (!facts || !isControlPlanePool(inventory.pool)) return undefined;
  if (!isHostStep(step)) return undefined;
  const { server, node } = inventory.presentHosts.find(({ name }) => name === step.host) ?? {};
  const ref = { host: step.host ?? 'A new host', node: node?.name, serverId: server?.id };
  return judgeHostStep(facts, { ...ref, spec, server, kubeNode: node }, actionOf(step.action));
}

export function controlPlaneBlocker(step: PlannedStep, inventory: PoolInventory, facts: Facts): Hold | undefined {
  const judgement = judgeStep(step, inventory, facts);
  const lock = judgement && inventory.locks.find(({ lockedBy }) => lockedBy);
  return lock ? { type: 'Locked', message: `${lock.host} is held by ${lock.lockedBy}.` } : judgement?.refusal;
}

/** Members that are no host of the pool. Hosts that are not healthy voters are named with those that are not ready. */
export function controlPlaneProblems(inventory: PoolInventory, { observation }: Facts): Problem[] {
  const etcd = isControlPlanePool(inventory.pool) ? observation.controlPlane?.etcd : undefined;
  if (etcd?.is !== 'known') return [];
  const hosts = [...inventory.presentHosts, ...inventory.vanished];
  const strangers = etcd.members.filter(
    (member) =>
      !member.node && !hosts.some(({ name, node }) => isMemberOfHost(member, { host: name, node: node?.name })),
  );
  return strangers.map(({ name, address }) => ({
    type: 'QuorumAtRisk',
    message: `etcd lists a member ${name || 'without a name'} at ${address}, which has no Node and is no host of ours.`,
    advice: 'If its machine is gone for good, remove it as docs/runbook.md says.',
  }));
}

function crowdedLocation({ pool, countedHosts }: PoolInventory): string[] {
  const hosts = countedHosts.length;
  const [location, there] =
    [...grouped(countedHosts, ({ server }) => server.location)].find(([, some]) => some.length >= majorityOf(hosts)) ??
    [];
  if (!there || hosts < 3 || pool.locations.length < 3) return [];
  return [
    `${there.length} of the ${hosts} control-plane hosts are in ${location}, so etcd stops with that location. Replacing one moves it.`,
  ];
}

export function controlPlaneStepWarnings(
  inventory: PoolInventory,
  steps: readonly PlannedStep[],
  facts: Facts,
): string[] {
  const etcd = isControlPlanePool(inventory.pool) ? facts.observation.controlPlane?.etcd : undefined;
  if (!etcd) return [];
  const own = steps.filter(({ pool }) => pool === inventory.name);
  if (etcd.is === 'unknown')
    return own.some(({ held }) => held) ? [] : [`${etcd.problem.message} No control-plane host can be changed.`];
  const ofSteps = own.flatMap((step) => (step.held ? [] : (judgeStep(step, inventory, facts)?.warnings ?? [])));
  return [...new Set(ofSteps), ...(own.length > 0 ? [] : crowdedLocation(inventory))];
}

function isBehind({ node }: Pick<Host, 'node'>, { k3s }: Spec): boolean {
  return isOlder(node?.kubeletVersion, k3s.version);
}

/** A kubelet may not be newer than any API server. A control-plane host that has not been adopted counts too. */
export function isControlPlaneBehind({ spec, observation }: Facts): boolean {
  const nodes = [...observation.hosts.flatMap(({ node }) => node ?? []), ...(observation.otherNodes ?? [])];
  return spec.controlPlane !== undefined && isOlder(serverVersions(nodes)[0], spec.k3s.version);
}

/** Gives a function that holds the rest of an upgrade back, in every pool, once one host of it has failed. */
export function upgradeBlocker(
  inventories: readonly PoolInventory[],
  { spec, run }: PlanInput,
): (step: PlannedStep) => Hold | undefined {
  if (!managesVersions(spec)) return () => undefined;
  const behind = new Set(
    inventories.flatMap(({ presentHosts }) =>
      presentHosts.filter((host) => isBehind(host, spec)).map(({ name }) => name),
    ),
  );
  const failedNow = run.failed.flatMap(({ id }) => {
    const [action, host = ''] = id.split(':');
    return action === 'upgrade' || behind.has(host) ? [host] : [];
  });
  const halted = inventories.flatMap((inventory) => {
    const { host, operation } = haltOf(inventory) ?? {};
    return host !== undefined && (operation === 'upgrade' || behind.has(host)) ? [host] : [];
  });
  const [failed] = [...failedNow, ...halted];
  return ({ host = '' }) =>
    failed !== undefined && failed !== host && behind.has(host)
      ? {
          type: 'UpgradeFailed',
          message: `The upgrade has stopped at ${failed}, until \`fleetwright upgrade\` or ${APPROVE} tries again.`,
        }
      : undefined;
}
