import { convergeOn, type ConvergeOptions } from '../confirm-and-converge.ts';
import { usageError } from '../errors.ts';

export function run(options: ConvergeOptions & { pool: string; count: string }): Promise<number> {
  const { pool, count } = options;
  if (!/^\d+$/.test(count.trim())) throw usageError(`${count} is no count. Give a whole number, 0 or more.`);
  const wording = { source: () => 'The new count', withoutSteps: 'Store this count for' };
  return convergeOn({ scale: { pool, count: Number(count) } }, options, wording);
}
