import { expect, test } from 'vitest';
import { afterDecision, afterOutcomes, newAutoscalerState } from '../../../workflows/decisions/autoscaler.ts';

const MINUTE = 60_000;
const add = { id: 'add:w:1.1', action: 'add', pool: 'w', serverType: 'cx23', locations: ['fsn1', 'nbg1'] };
const remove = { id: 'remove:a', action: 'remove', pool: 'w', host: 'a' };
const failing = (step, type?) => ({ step, failure: type && { type, message: 'why' } });

test.each([
  [failing(add, 'NoCapacity'), ['offer:w:cx23:fsn1', 'offer:w:cx23:nbg1']],
  [failing(add, 'QuotaExceeded'), ['add:w:']],
  [failing(add), []],
  [failing(remove, 'Aborted'), []],
  [failing(remove, 'Protected'), ['remove:a']],
])('outcome %# backs off from what failed, and from nothing else', (outcome, ids) => {
  expect(afterOutcomes(newAutoscalerState(), [outcome], 0).backOffs.map(({ id }) => id)).toEqual(ids);
});

test('a back-off doubles for each wave up to half an hour, and a new spec ends it', () => {
  let [state, now] = [{ ...newAutoscalerState(), specDigest: 'old' }, 0];
  const minutes = Array.from({ length: 7 }, () => {
    state = afterOutcomes(state, [failing(add, 'NodeNotReady'), failing(add, 'NodeNotReady')], now);
    return -(now - (now = state.backOffs[0].until)) / MINUTE;
  });
  expect(minutes).toEqual([1, 2, 4, 8, 16, 30, 30]);
  expect(afterDecision(state, { specDigest: 'old' }).backOffs).toHaveLength(1);
  expect(afterDecision(state, { specDigest: 'new' }).backOffs).toEqual([]);
});

test('a host whose removal was called off has to be unneeded anew', () => {
  const state = { ...newAutoscalerState(), clocks: { unneededSince: { a: 1, b: 2 } } };
  expect(afterOutcomes(state, [failing(remove, 'Aborted')], 0).clocks.unneededSince).toEqual({ b: 2 });
});
