// What `fleetwright autoscale status` prints.
import {
  type AutoscalerStatus,
  describeAction,
  describeDecision,
  type ScalingDecision,
} from '../../contract/autoscaling.ts';
import { remedyFor } from '../../contract/text/advice.ts';
import { paint, type Style } from '../output.ts';
import { table } from '../table.ts';

const STYLES: Partial<Record<ScalingDecision['is'], Style>> = {
  'scale-up': 'green',
  'scale-down': 'green',
  'no-scale-up': 'yellow',
};

export function autoscalerLines({
  cluster,
  id,
  pools,
  decisions,
  actions,
  problem,
}: AutoscalerStatus & { cluster: string; id: string | null }): string {
  if (id === null)
    return `No autoscaler runs for ${cluster}. \`fleetwright autoscale start\` starts it, and with --dry-run shows what it would do.`;
  const rows = Object.entries(pools).map(([name, { count, min, max }]) => [name, count, min, max]);
  const decisionLine = (decision: ScalingDecision): string => {
    const [label, style] = [decision.is.padEnd(15), STYLES[decision.is]];
    return `${style ? paint(style, label) : label}${describeDecision(decision)}`;
  };
  const sections = [
    `The autoscaler of ${cluster} runs as ${id}.`,
    problem &&
      `${paint('red', 'It is held up, and tries again.')} ${problem.type}: ${problem.message} ${remedyFor(problem)}`,
    rows.length > 0 && table(['POOL', 'COUNT', 'MIN', 'MAX'], rows),
    decisions.map(decisionLine).join('\n'),
    actions.length > 0 &&
      ['Latest steps:', ...actions.map((action) => `${action.at}  ${describeAction(action)}`)].join('\n'),
  ];
  return sections.filter(Boolean).join('\n\n');
}
