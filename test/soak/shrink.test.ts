import { expect, test } from 'vitest';
import { shrink } from './shrink.ts';

const steps = Array.from({ length: 100 }, (_, index) => index);
const needing = (needed: number[]) => async (left: number[]) => needed.every((step) => left.includes(step));

test.for([[[0]], [[99]], [[3, 50, 51, 97]], [[]]])(
  'leaves only the steps %j that a failure needs',
  async ([needed]) => {
    expect(await shrink(steps, needing(needed), 1000)).toEqual(needed);
  },
);

test('drops a step that only another, since dropped, had made necessary', async () => {
  const fails = async (left: string[]) =>
    left.includes('fault') && (left.includes('resume') || !left.includes('pause'));
  expect(await shrink(['resume', 'fault', 'pause'], fails, 100)).toEqual(['fault']);
});

test('stops after its tries, with the shortest script that failed', async () => {
  const tried: number[][] = [];
  const left = await shrink(steps, (each) => (tried.push(each), needing([80])(each)), 3);
  expect(tried).toHaveLength(3);
  expect(left).toEqual(steps.slice(75));
});

test('keeps a script whose failure does not come again', async () => {
  expect(await shrink(steps, async () => false, 1000)).toEqual(steps);
});
