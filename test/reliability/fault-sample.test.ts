import { laneOn, sweep } from '../faults/sweep.ts';
import { expect, test } from '../harness/index.ts';

test.for([
  ['add-node', ['killed']],
  ['roll-worker', ['refused', '429', '500', 'hang', 'lost-reply']],
  ['delete-host', ['refused', '429', '500', 'hang', 'lost-reply']],
  ['converge-cluster', ['terminated']],
  ['reboot-host', ['500', 'lost-reply']],
  ['rebuild-host', ['lost-reply', 'terminated']],
] as const)('%s survives a seeded sample of: %s', async ([workflow, faults], { plane }) => {
  // Writes come in every run, however often a wait has looked.
  const requests = workflow === 'add-node' ? /hetzner POST/ : / (POST|PUT|PATCH|DELETE) /;
  const selection = { requests, faults, sample: { size: faults.length, seed: 1 } };
  const outcome = await sweep([laneOn(plane, workflow)], workflow, selection);
  expect(outcome).toMatchObject({ cases: faults.length, unreached: [], failures: [] });
});
