import { expect, test } from 'vitest';
import { match } from './transcript.ts';

const OUTPUT = `Started roll-a-1111111-22222222
a-1111111: deleting
HOST       AGE
a-1111111  1m 3s
Monthly cost: 7.00 EUR, net.
`;

test('names, times, column widths and progress may differ', () => {
  const shown = ['Started roll-a-aaaaaaa-bbbbbbbb', 'a-aaaaaaa: draining the host', 'HOST AGE', '… 9s', '…'];
  expect(match(shown, OUTPUT)).toEqual([
    ['aaaaaaa', '1111111'],
    ['bbbbbbbb', '22222222'],
  ]);
});

test.each([
  ['another word', ['…', 'Monthly cost: 7.00 EUR, gross.']],
  ['another amount', ['…', 'Monthly cost: 8.00 EUR, net.']],
  ['a line that is left out silently', ['Started …', 'Monthly …']],
  ['a last line that is left out silently', ['…', 'a-1111111 3s']],
  ['lines in another order', ['…', 'Monthly …', 'HOST AGE', '…']],
  ['a phase that does not exist', ['…', 'a-1111111: dancing', '…']],
])('%s is no match', (_, shown) => {
  expect(match(shown, OUTPUT)).toBeUndefined();
});
