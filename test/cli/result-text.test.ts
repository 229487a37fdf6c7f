import { expect, test } from 'vitest';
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
