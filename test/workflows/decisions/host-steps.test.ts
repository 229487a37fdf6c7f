import { expect, test } from 'vitest';
import {
  gateTime,
  type RetireStep,
  retireSteps,
  stepsBeforeReplacement,
} from '../../../workflows/decisions/host-steps.ts';

const [PRESENT, ABSENT, UNKNOWN] = ['present', 'absent', 'unknown'].map((is) => ({ is }));
const member = { server: PRESENT, node: PRESENT, member: true, fence: 'no', hooks: [], gates: [], orphanedPods: false };
const DELETE = 'delete-server, delete-leftovers';

function inWords(steps: RetireStep[]): string {
  const words = ({ steps: inner, problem, ...step }) =>
    inner ? `(${inWords(inner)})` : Object.values(step).join(' ') + (problem ?? '');
  return steps.map(words).join(', ');
}

test.for([
  ['a healthy member', {}, `await-gates disrupt all, cordon, (drain evict, await-gates delete all), ${DELETE}`],
  [
    'one with every hook and gate',
    { hooks: ['preDrain', 'preDelete'], gates: ['evict'] },
    'await-gates disrupt all, cordon, run-hooks preDrain, await-gates evict all, ' +
      `(drain evict, run-hooks preDelete, await-gates delete all), ${DELETE}`,
  ],
  [
    'a dead one',
    { fence: 'now', gates: ['evict'] },
    `fence, cordon, (drain delete, await-gates delete all), ${DELETE}`,
  ],
  [
    'a forced one that is alive',
    { fence: 'later' },
    `await-gates disrupt all, fence, cordon, (drain delete, await-gates delete all), ${DELETE}`,
  ],
  [
    'no member',
    { member: false },
    `await-gates disrupt data, cordon, (drain evict, await-gates delete data), ${DELETE}`,
  ],
  ['a server that never joined', { member: false, node: ABSENT }, DELETE],
  [
    'pods that outlived their Node',
    { node: ABSENT, orphanedPods: true },
    `drain evict, await-gates delete all, ${DELETE}`,
  ],
  ['an absent server', { server: ABSENT }, 'delete-leftovers'],
  ['an unknown server', { server: UNKNOWN }, 'fail'],
  ['an unknown Node, though the server is absent', { server: ABSENT, node: UNKNOWN }, 'fail'],
])('the steps that retire %s', ([, found, steps]) => {
  expect(inWords(retireSteps({ ...member, ...found }, 'all'))).toBe(steps);
});

test.for([
  [{}, ''],
  [{ fence: 'later' }, ''],
  [{ fence: 'now' }, 'fence'],
  [{ server: UNKNOWN }, 'fail'],
  [{ node: UNKNOWN }, 'fail'],
])('before the replacement of a host with %j comes: %s', ([found, steps]) => {
  expect(inWords(stepsBeforeReplacement({ ...member, ...found }))).toBe(steps);
});

test('the last gates are named for what follows them', () => {
  expect([gateTime('delete'), gateTime('delete', 'reboot')]).toEqual(['before the deletion', 'before the reboot']);
});
