// The fault sweep has every request. These are the writes between which a member is half in, or half out.

import { expect, test } from 'vitest';
import { controlPlaneLane } from '../faults/control-plane.ts';
import { sweep } from '../faults/sweep.ts';

test('all three members are replaced although the run is terminated, or the worker killed, around a removal', async () => {
  const requests = /^leaveEtcd #1: (kube PATCH \/api\/v1\/nodes|hetzner POST)/;
  const outcome = await sweep([controlPlaneLane('roll-control-plane')], 'roll-control-plane', {
    requests,
    faults: ['killed', 'terminated'],
  });
  expect(outcome).toMatchObject({ cases: 4, unreached: [], failures: [] });
});
