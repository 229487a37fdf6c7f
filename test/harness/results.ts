import type {
  AddNodeResult,
  ConvergeReport,
  DeleteHostResult,
  RebootHostResult,
  RollWorkerResult,
} from '../../contract/results.ts';
import { isReady } from '../../sandbox/kube/objects.ts';
import { isOurs, type World } from './world.ts';

interface Upgrade {
  to: string;
  hosts: (string | { node: string })[];
}

/** What a successful result says that the two APIs contradict. */
export async function falseClaims(world: World, type: string, input: object, result: unknown): Promise<string[]> {
  const { dryRun, node, statefulSet } = input as {
    dryRun?: boolean;
    node?: string;
    statefulSet?: { namespace: string; name: string };
  };
  if (type === 'converge-cluster') return converged(world, result as ConvergeReport);
  if (dryRun) return [];
  if (type === 'add-node') return added(world, (result as AddNodeResult).node);
  if (type === 'upgrade-cluster') return upgraded(world, result as Upgrade);
  if (type === 'roll-worker' || type === 'roll-control-plane') {
    const roll = result as RollWorkerResult;
    const inEtcd = type === 'roll-control-plane' ? await replacedInEtcd(world, roll) : [];
    return [...(await added(world, roll.added)), ...(await removed(world, roll.removed, roll)), ...inEtcd];
  }
  if (type === 'reboot-host' || type === 'rebuild-host') return returned(world, result as RebootHostResult);
  if (type !== 'delete-host') return [];
  if (!statefulSet) return removed(world, node!, result as DeleteHostResult);

  const key = `${statefulSet.namespace}/${statefulSet.name}`;
  const left = await world.kube.get('StatefulSet', key);
  return left && !left.metadata.deletionTimestamp ? [`${(result as DeleteHostResult).outcome}, but ${key} exists`] : [];
}

async function added(world: World, name: string) {
  const node = await world.kube.get('Node', name);
  if (!node || !isReady(node)) return [`${name} was added, but is not Ready`];
  return world.serverOf(node) ? [] : [`${name} was added, but has no server`];
}

async function replacedInEtcd(world: World, roll: RollWorkerResult) {
  const members = (await world.etcd?.members()) ?? [];
  const votes = members.some(({ node, isLearner }) => node === roll.added && !isLearner);
  return [
    ...(votes ? [] : [`${roll.added} was added, but does not vote`]),
    ...(members.some(({ node }) => node === roll.removed) ? [`${roll.removed} was removed, but etcd lists it`] : []),
  ];
}

/** Our control-plane hosts, and the named ones that were not replaced, must report the version. */
async function upgraded(world: World, { to, hosts }: Upgrade) {
  const named = [hosts].flat().map((host) => (typeof host === 'object' ? host.node : host));
  return (await world.kube.list('Node')).flatMap((node) => {
    const { name, labels } = node.metadata;
    const isServer = labels?.['node-role.kubernetes.io/control-plane'] && isOurs(world.serverOf(node)?.labels);
    const version = node.status?.nodeInfo?.kubeletVersion;
    return (isServer || named.includes(name)) && version !== to
      ? [`upgraded to ${to}, but ${name} runs ${version}`]
      : [];
  });
}

async function returned(world: World, { node: name, bootId }: { node: string; bootId?: string }) {
  const node = await world.kube.get('Node', name);
  const isOtherBoot = bootId !== undefined && bootId !== node?.status?.nodeInfo?.bootID;
  return [...(await added(world, name)), ...(isOtherBoot ? [`${name} does not have the boot ID ${bootId}`] : [])];
}

async function removed(world: World, name: string, { retained = [] }: Pick<DeleteHostResult, 'retained'>) {
  const node = await world.kube.get('Node', name);
  const isReported =
    node?.metadata.deletionTimestamp && retained.some((each) => each.kind === 'node' && each.name === name);
  return [
    ...(world.cloud.servers.find(name) ? [`${name} was removed, but its server exists`] : []),
    ...(node && !isReported ? [`${name} was removed, but its Node exists`] : []),
  ];
}

function converged(world: World, { status, pools }: ConvergeReport) {
  if (status !== 'Ready') return [];
  return Object.entries(pools).flatMap(([pool, { desired, observed, ready }]) => {
    const members = world.members(pool).length;
    return [desired, observed, ready].every((count) => count === members)
      ? []
      : [`Ready with ${ready} of ${observed} hosts in ${pool}, which wants ${desired} and has ${members} members`];
  });
}
