import { expect, test } from 'vitest';
import { WORKFLOW_TYPES } from '../../contract/names.ts';
import { counts, generate, print } from './script.ts';

test('a seed gives one script, which can be printed and read again', () => {
  const script = generate(5, 50);
  expect(script.steps.filter(counts)).toHaveLength(17);
  expect(JSON.parse(print(script))).toEqual(generate(5, 50));
  expect(generate(6, 50).steps).not.toEqual(script.steps);
  expect(generate(5, 80).steps.slice(0, script.steps.length)).toEqual(script.steps);
});

test('scripts start every type of workflow', () => {
  const started = generate(5, 1500).steps.map(({ action }) =>
    action?.do === 'upgrade' ? 'upgrade-cluster' : action?.type,
  );
  const byTheSoakItself = ['create-cluster', 'destroy-cluster'];
  expect(WORKFLOW_TYPES.filter((type) => ![...started, ...byTheSoakItself].includes(type))).toEqual([]);
});
