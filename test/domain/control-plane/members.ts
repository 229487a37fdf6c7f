// Control planes as plain values.
import { present } from '../../../contract/lookup.ts';
import { effectiveSpec } from '../../../contract/spec/effective.ts';
import type { Spec } from '../../../contract/spec/spec.ts';
import { membersOf } from '../../../domain/control-plane/members.ts';
import type { Quorum } from '../../../domain/control-plane/quorum.ts';
import type { Host } from '../../../domain/host/hosts.ts';
import type { ControlPlaneFacts } from '../../../domain/plan/types.ts';
import { host, type HostOptions, NOW, specWith } from '../builders.ts';

export const spec = (controlPlane: object = {}, rest: object = {}, pools = {}) =>
  effectiveSpec(
    specWith(pools, {
      controlPlane: { count: 3, serverTypes: 'cx23', locations: ['fsn1', 'nbg1', 'hel1'], ...controlPlane },
      ...rest,
    }),
  );

export function member(of: Spec, name: string, options: HostOptions = {}): Host {
  const made = host(of, name, { pool: 'control-plane', ...options });
  Object.assign(present(made.server)?.labels ?? {}, { 'fleetwright/role': 'control-plane' });
  const etcdVoter = { status: true, reason: 'MemberNotLearner', heartbeat: NOW };
  return {
    ...made,
    node: made.node && {
      etcdVoter,
      ...made.node,
      labels: { ...made.node.labels, 'node-role.kubernetes.io/etcd': 'true' },
    },
  };
}

export const NO_ACCESS = { kubeconfig: [], join: [], workers: [], balancers: [] };

/** etcd lists each host of the control plane, and `learners` without a vote. */
export function factsOf(hosts: Host[], learners: string[] = []): ControlPlaneFacts & Quorum {
  const own = hosts.filter(({ pool }) => pool === 'control-plane');
  const listed = own.map(({ name }) => ({ name: `${name}-0a1b2c3d`, address: '', isLearner: learners.includes(name) }));
  const members = membersOf(listed, {
    nodes: own.flatMap(({ node }) => node ?? []),
    servers: own.flatMap(({ server }) => present(server) ?? []),
    now: NOW,
  });
  return { members, etcd: { is: 'known', members }, outOfService: [], access: NO_ACCESS };
}
