import { expect, test } from 'vitest';
import { compensations } from '../../../workflows/decisions/compensations.ts';
import { startingPoint } from '../../../workflows/decisions/in-place-steps.ts';

const sent = {
  stage: 'sent',
  node: 'new',
  isAlive: true,
  isOverdue: false,
  isObsolete: false,
  hasPostJoinHooks: false,
};
const dead = { node: 'absent', isAlive: false, isOverdue: true };

test.for([
  ['nothing was sent', 'reboot', { stage: 'none' }, 'first', 'drain'],
  ['a reboot is on its way', 'reboot', { node: 'old' }, 'first', 'proof'],
  ['a reboot was ignored', 'reboot', { node: 'old', isOverdue: true }, 'resumed', 'drain'],
  ['a host came back late', 'reboot', { isOverdue: true }, 'first', 'proof'],
  ['a host that is down is not rebooted again', 'reboot', { ...dead, node: 'old' }, 'first', 'proof'],
  ['the server is off, and nothing was sent', 'rebuild', { stage: 'prepared' }, 'first', 'delete-node'],
  ['a rebuild is on its way', 'rebuild', { ...dead, isOverdue: false }, 'first', 'proof'],
  ['a new run tries a failed rebuild again', 'rebuild', dead, 'first', 'drain'],
  ['a resume does not wipe what the operator repaired', 'rebuild', dead, 'resumed', 'proof'],
  ['the spec has changed since', 'rebuild', { isObsolete: true }, 'resumed', 'drain'],
])('%s', ([, operation, seen, pass, start]) => {
  expect(startingPoint(operation, { ...sent, ...seen }, pass)).toBe(start);
});

test.for([
  ['reboot', 'this-run', ['warn']],
  ['reboot', 'abort', ['uncordon', 'recordInService']],
  ['rebuild', 'this-run', ['warn']],
  ['rebuild', 'abort', ['fail']],
])('after a %s has begun, %s leads to %j', ([operation, cause, steps]) => {
  const node = { is: 'present', value: { cordon: 'ours', isDeregistered: false } };
  const host = { stage: 'running', operation, node, server: { is: 'present', value: { id: 1, status: 'running' } } };
  expect(compensations('a', host, cause).map((step) => step.do)).toEqual(steps);
});
