import { readdir } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { until } from '../harness/until.ts';
import { descendantsOf, startAlone, survivorsOf } from './processes.ts';

// .ci/check-package runs the demo to its end.
test('an interrupted demo leaves no process and no file', async () => {
  const { dir, command } = await startAlone(['demo']);
  await until(() => command.stderr.includes('installing the add-ons'), { timeoutMs: 90_000 });
  const started = descendantsOf('demo');
  expect(started.some(({ args }) => args.includes('kube-apiserver'))).toBe(true);

  command.kill('SIGINT');
  expect((await command.ended).code).toBe(130);
  await until(() => survivorsOf(started).length === 0);
  expect(await readdir(dir)).toEqual([]);
});
