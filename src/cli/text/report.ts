// A converge's report in words: a plan beforehand, and an account afterwards.
import type { Problem } from '../../model/failures.ts';
import type { Overwrite } from '../../model/record.ts';
import type { ConvergeReport, Cost, ReportedStep } from '../../model/results.ts';
import { counted } from '../../model/words.ts';
import { paint, type Style } from '../output.ts';
import { money } from './units.ts';

const SIGNS: Record<ReportedStep['action'], [sign: string, style: Style]> = {
  add: ['+', 'green'],
  replace: ['±', 'yellow'],
  remove: ['-', 'red'],
  update: ['~', 'cyan'],
  forget: ['·', 'dim'],
  tidy: ['·', 'dim'],
  sweep: ['·', 'dim'],
};

export function reportLines(report: ConvergeReport): string[] {
  const { overwrites, problems, cost } = report;
  return [
    ...planLines(report),
    ...overwrites.map((overwrite) => paint('yellow', overwriteLine(overwrite))),
    ...problems.map(problemLine),
    paint('bold', verdict(report)),
    ...(cost ? [costLine(cost)] : []),
  ];
}

export function planLines({ plan, omitted }: ConvergeReport): string[] {
  const hasActed = plan.some(({ state }) => state !== 'planned');
  return [
    ...plan.flatMap((step) => stepLines(step, hasActed)),
    ...(omitted > 0 ? [`  and ${counted(omitted, 'more step')}`] : []),
  ];
}

export function problemLine({ type, message }: Problem): string {
  return `${paint('red', `${type}:`)} ${message}`;
}

function stepLines({ action, host, pool, reason, state, held, failure }: ReportedStep, hasActed: boolean): string[] {
  const [sign, style] = SIGNS[action];
  const subject = host ?? (action === 'add' ? `a host to ${pool}` : `in ${pool}`);
  const outcome = { planned: hasActed ? ' (left)' : '', done: '', failed: ' (failed)' }[state];
  return [
    `${paint(style, `${state === 'done' ? '✓' : sign} ${action}`)} ${subject}${outcome}: ${reason}`,
    ...(held && !failure ? [`    ${paint('yellow', `held, ${held.type}:`)} ${held.message}`] : []),
    ...(failure ? [`    ${problemLine(failure)}`] : []),
  ];
}

function overwriteLine({ pool, current, file }: Overwrite): string {
  return `Pool ${pool} was set to ${current} by add-node or delete-host, and the file sets it to ${file}.`;
}

function verdict({ status, plan, omitted, pools, destructive }: ConvergeReport): string {
  const counts = Object.entries(pools).map(([name, { ready, desired }]) => `${name} has ${ready} of ${desired} ready`);
  const state = counts.join(', ') || 'there are no pools';
  switch (status) {
    case 'Drifted':
      return `Plan: ${counted(plan.length + omitted, 'step')}, destroying ${counted(destructive.length, 'host')}.`;
    case 'Ready':
      return plan.length > 0 ? `Ready: ${state}.` : `No changes: ${state}.`;
    case 'Deferred':
      return `Deferred: what is left waits for its window; ${state}.`;
    case 'NotConverged':
      return `Not converged: ${state}.`;
  }
}

function costLine({ before, after, currency }: Cost): string {
  if (before === after) return `Monthly cost: ${money(before, currency)}, net.`;
  const change = `${after > before ? '+' : ''}${(after - before).toFixed(2)}`;
  return `Monthly cost: ${money(before, currency)} before, ${money(after, currency)} after (${change}), net.`;
}
