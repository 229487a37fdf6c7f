import { expect, test } from 'vitest';
import { withSpec } from '../../../domain/pool/record.ts';
import { revisionsUpTo, specToUndoTo, withRevision } from '../../../domain/pool/revisions.ts';

const pool = (more = {}) => ({ count: 1, serverTypes: 'cx33', locations: 'fsn1', ...more });
function applied(pools, previous?) {
  const written = {
    apiVersion: 'fleetwright/v1',
    name: 'prod',
    k3s: { version: 'cluster', server: 'https://10.0.0.2' },
    hetzner: { network: 'prod' },
    pools,
  };
  return withSpec(previous, { written, cluster: 'prod', networkId: 1 }, []);
}
const revisionsOf = (...all) =>
  all.reduce((revisions, pools) => withRevision(revisions, applied(pools), {}) ?? revisions, []);
const numbers = (revisions) => revisions.map(({ revision }) => revision);

test('a spec that only reads differently makes no revision, and one that a worker stored without gets one', () => {
  const revisions = revisionsOf({ w: pool() }, { w: pool({ locations: ['fsn1'], rollout: { backoff: '60m' } }) });
  expect(numbers(revisions)).toEqual([1]);
  expect(numbers(revisionsUpTo(applied({ w: pool({ count: 2 }) }), revisions))).toEqual([1, 2]);
});

test('the oldest revisions go, by number and by size', () => {
  const many = (length, more = {}) =>
    revisionsOf(...Array.from({ length }, (_, count) => ({ w: pool({ count, ...more }) })));
  expect(numbers(many(32))).toEqual(Array.from({ length: 30 }, (_, index) => index + 3));
  expect(numbers(many(5, { cloudInit: { commands: 'x'.repeat(120_000) } }))).toEqual([3, 4, 5]);
});

test('an undo follows a pool through every later rename, also once renamedFrom has left the spec', () => {
  const specs = [
    { a: pool() },
    { b: pool({ renamedFrom: 'a' }) },
    { c: pool({ renamedFrom: 'b' }) },
    { c: pool({ count: 2 }) },
  ];
  const record = specs.reduce((previous, pools) => applied(pools, previous), undefined);
  expect(record.renamed).toEqual({ a: 'c', b: 'c' });
  const revisions = revisionsOf(...specs);
  const { pools } = specToUndoTo(revisions[0], revisions, record);
  expect(pools).toEqual({ a: pool({ renamedFrom: 'c' }) });
  expect(applied(pools, record).renamed).toEqual({ b: 'a', c: 'a' });
});
