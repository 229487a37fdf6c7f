import { expect, test } from '../harness/index.ts';
import { generate } from './script.ts';
import { soak } from './soak.ts';

test('the rules hold through twelve actions of seed 2', async ({ plane }) => {
  const log: string[] = [];
  const { failure, tally } = await soak(generate(2, 12), async () => plane, log.push.bind(log));
  expect(failure, log.join('\n')).toBeUndefined();
  expect(Object.keys(tally.faults)).not.toEqual([]);
});
