// Any run's result in words. Each type's result is told by its fields.
import type { Outcome } from '../../client/history.ts';
import { grouped } from '../../contract/collections.ts';
import { HOST_WORKFLOW } from '../../contract/names.ts';
import type {
  CreateClusterResult,
  DestroyClusterResult,
  DryRunResult,
  Resource,
  Results,
  UpgradeResult,
} from '../../contract/results.ts';
import { byImportance } from '../../contract/status.ts';
import { describeFreeze, describeRestriction } from '../../contract/text/restrictions.ts';
import { describeResource, describeRetained } from '../../contract/text/status-text.ts';
import { counted } from '../../contract/text/words.ts';
import { paint } from '../output.ts';
import { reportLines } from './report.ts';
import { money } from './units.ts';

export type AnyResult = Results[keyof Results] | DryRunResult;

export function resultLines(result: AnyResult): string[] {
  if ('plan' in result) return reportLines(result);
  if ('wouldDo' in result)
    return [
      result.wouldDo.length > 0 ? 'Dry run. A real run would:' : 'Dry run. A real run would do nothing.',
      ...stepLines(result),
    ];
  if ('freezes' in result)
    return result.freezes.length > 0 ? result.freezes.map(describeFreeze) : ['No rollout is paused.'];
  if ('hold' in result)
    return [
      result.hold ? `${result.node} is held ${describeRestriction(result.hold)}.` : `${result.node} is released.`,
    ];
  if ('bootId' in result) return [`Rebooted ${result.node} (boot ID ${result.bootId}).`];
  if ('image' in result)
    return [
      `Rebuilt ${result.node} (server ${result.serverId}) from image ${result.image}.`,
      ...result.deleted.filter(({ kind }) => kind === 'claim').map(deletedLine),
    ];
  if ('controlPlane' in result) return creationLines(result);
  const currency = 'currency' in result ? result.currency : undefined;
  const kept = 'retained' in result ? result.retained.map((each) => `Kept ${describeRetained(each, currency)}.`) : [];
  if (isDestruction(result)) return [destructionLine(result), ...kept];
  if ('hosts' in result) return [upgradeLine(result), ...kept];
  if ('outcome' in result) {
    const deleted = byImportance(result.deleted).map(deletedLine);
    return [...(deleted.length > 0 ? deleted : ['Already absent: there was nothing to delete.']), ...kept];
  }
  if ('readySeconds' in result)
    return [`${result.node} was ready in ${result.readySeconds} s, and is removed.`, ...kept];
  const server = `server ${result.serverId}${result.adopted ? ', adopted' : ''}`;
  if ('removed' in result) return [`Replaced ${result.removed} with ${result.added} (${server}).`, ...kept];
  return [`Added ${result.node} (${server}).`];
}

export function stepLines({ wouldDo, cost }: DryRunResult): string[] {
  return [
    ...wouldDo.map((step, index) => `  ${index + 1}. ${step}`),
    ...(cost
      ? [`The cluster costs ${money(cost.after, cost.currency)} a month, without VAT and its workloads' volumes.`]
      : []),
  ];
}

/** For a cell of a table. */
export function briefly(result: AnyResult): string {
  if ('plan' in result) {
    const done = result.plan.filter(({ state }) => state === 'done').length;
    // Only where nothing is left are the omitted steps all this run's work.
    const count = result.status === 'Ready' ? done + result.omitted : `${done}${result.omitted > 0 ? ' or more' : ''}`;
    return done > 0 ? `${result.status}, ${count} done` : result.status;
  }
  if ('wouldDo' in result || 'readySeconds' in result) return 'passed';
  if ('outcome' in result) return result.outcome;
  if ('freezes' in result || 'hold' in result) return 'done';
  if ('hosts' in result) return `upgraded to ${result.to}`;
  if ('controlPlane' in result) return 'created';
  if ('bootId' in result) return 'rebooted';
  if ('image' in result) return 'rebuilt';
  if (isDestruction(result)) return 'destroyed';
  return `added ${'added' in result ? result.added : result.node}`;
}

function upgradeLine({ from, to, hosts }: UpgradeResult): string {
  if (hosts.length === 0) return `Every host ran k3s ${to} already.`;
  return `Upgraded ${counted(hosts.length, 'host')} from k3s ${from} to ${to}. Set k3s.version to that in your spec file.`;
}

function deletedLine(resource: Resource): string {
  return `Deleted ${describeResource(resource)}.`;
}

function isDestruction(result: AnyResult): result is DestroyClusterResult {
  return 'deleted' in result && 'retained' in result && !('outcome' in result) && !('removed' in result);
}

function destructionLine({ deleted }: DestroyClusterResult): string {
  const kinds = [...grouped(deleted, ({ kind }) => kind)].map(([kind, some]) =>
    counted(some.length, kind.replace('-', ' ')),
  );
  return kinds.length > 0 ? `Deleted ${kinds.join(', ')}.` : 'Already absent: there was nothing to delete.';
}

function creationLines({ server, pools }: CreateClusterResult): string[] {
  const counts = Object.entries(pools).map(([name, { ready }]) => `${ready} in ${name}`);
  return [`The cluster is up at ${server}. Ready hosts: ${counts.join(', ')}.`];
}

export function outcomeCell(type: string, outcome: Outcome): string {
  switch (outcome.is) {
    case 'running':
      return paint('yellow', outcome.phase === 'awaiting-resume' ? 'parked' : 'running');
    case 'failed':
      return paint('red', outcome.type);
    case 'completed':
      return paint('green', type === HOST_WORKFLOW ? 'done' : briefly(outcome.result as AnyResult));
  }
}
