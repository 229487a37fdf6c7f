import { expect, test } from 'vitest';
import { reportLines } from '../../cli/text/report.ts';
import { briefly, resultLines } from '../../cli/text/result.ts';

const lists = { deleted: [{ kind: 'server', name: 'a', id: 1 }], retained: [], warnings: [] };

// Results are told apart by their fields, and these four share most of theirs.
test.each([
  [{ ...lists, removed: 'a', added: 'b', serverId: 2, adopted: false }, 'added b', 'Replaced a with b (server 2).'],
  [{ ...lists, outcome: 'deleted' }, 'deleted', 'Deleted server a (1).'],
  [{ deleted: [], warnings: [], node: 'a', serverId: 1, image: 7 }, 'rebuilt', 'Rebuilt a (server 1) from image 7.'],
  [lists, 'destroyed', 'Deleted 1 server.'],
])('%j', (result, cell, line) => {
  expect([briefly(result), ...resultLines(result)]).toEqual([cell, line]);
});

test('after a run that stopped half-way, the cost that is still to come is not given as a result', () => {
  const plan = [{ action: 'replace', host: 'a', pool: 'workers', reason: 'it is old', state: 'failed' }];
  const cost = { before: 14, after: 7, currency: 'EUR' };
  const report = { status: 'NotConverged', plan, cost, pools: {}, overwrites: [], problems: [], omitted: 0 };
  expect(reportLines(report)).toContain('Monthly cost: 14.00 EUR now, 7.00 EUR once the rest is done (-7.00), net.');
});
