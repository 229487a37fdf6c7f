import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SharedReads } from '../../http/sharing.ts';

function batches() {
  const [shared, reads] = [new SharedReads(), [] as { resolve(value: string): void; reject(error: Error): void }[]];
  const ask = (signal?: AbortSignal) =>
    shared.batch('pods', { signal }, () => new Promise((resolve, reject) => reads.push({ resolve, reject })));
  return { reads, ask };
}

test('those who ask during a read share the next one, which begins when it has ended', async () => {
  const { reads, ask } = batches();
  const first = ask();
  await turn();
  const later = [ask(), ask()];
  await turn();
  expect(reads).toHaveLength(1);

  reads[0].resolve('old');
  await turn();
  reads[1].resolve('new');
  expect(await Promise.all([first, ...later])).toEqual(['old', 'new', 'new']);
  expect(reads).toHaveLength(2);

  const last = ask();
  await turn();
  reads[2].resolve('newest');
  expect(await last).toBe('newest');
});

test("a failed read does not fail the next, and one step's cancellation does not end another's", async () => {
  const { reads, ask } = batches();
  const failing = ask();
  await turn();
  const [cancelled, patient] = [ask(AbortSignal.abort(new Error('cancelled'))), ask()];
  await expect(cancelled).rejects.toThrow('cancelled');

  reads[0].reject(new Error('refused'));
  await expect(failing).rejects.toThrow('refused');
  await turn();
  reads[1].resolve('new');
  expect(await patient).toBe('new');
});
