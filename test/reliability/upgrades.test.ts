// What an earlier version stored has to open in this one. The fixtures are added to, and never recorded anew.
import { readdirSync, readFileSync } from 'node:fs';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { HOST_WORKFLOW, WORKFLOW_TYPES } from '../../src/model/names.ts';
import { specOf } from '../../src/model/record.ts';
import { briefSchema, lockSchema, recordSchema } from '../../src/model/stored.ts';
import '../harness/in-process-worker.ts';
import { workflowBundlePath } from '../harness/suite-client.ts';
import { digestsOf } from './digests.ts';

const folder = new URL('../fixtures/format-1/', import.meta.url);
const text = (name: string) => readFileSync(new URL(name, folder), 'utf8');
const json = (name: string) => JSON.parse(text(name));

test('every stored history replays, and there is one for each workflow type', async () => {
  const files = readdirSync(new URL('histories', folder));
  const histories = files
    .map((file) => json(`histories/${file}`))
    .map(({ workflowId, history }) => ({ workflowId, history: historyFromJSON(history) }));
  const options = {
    workflowBundle: { codePath: await workflowBundlePath() },
    sinks: { runs: { report: { fn() {} } } },
  };
  const errors = [];
  for await (const { error } of Worker.runReplayHistories(options, histories)) errors.push(error);

  expect(errors).toEqual(files.map(() => undefined));
  const types = histories.map(
    ({ history }) => history.events![0].workflowExecutionStartedEventAttributes!.workflowType!.name,
  );
  expect(new Set(types)).toEqual(new Set([...WORKFLOW_TYPES, HOST_WORKFLOW]));
});

test('a stored record, lock and brief open whole', () => {
  const { record, lock, brief } = json('stored.json');
  expect([recordSchema.parse(record), lockSchema.parse(lock), briefSchema.parse(brief)]).toEqual([record, lock, brief]);
  expect(specOf(recordSchema.parse(record)).pools.workers.serverTypes).toEqual(['cpx32']);
});

test('a stored spec gives the digests and the names that it gave, so an upgrade rolls nothing', () => {
  expect(digestsOf(text('spec.yaml'))).toEqual(json('digests.json'));
});
