import { type Decision, decideScaling } from '../../../domain/autoscale/decide.ts';
import { host, type HostOptions, type InputOptions, NOW, planInput, pod, specWith } from '../builders.ts';
import { priceList } from '../price-list.ts';

export const GIB = 2 ** 30;
export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';
const ZONES = { fsn1: 'fsn1-dc14', nbg1: 'nbg1-dc3' };

export const autoscaled = (pool: object = {}, rest: object = {}) =>
  specWith({ w: { count: 0, autoscale: { max: 100 }, ...pool } }, rest);

export const running = (name, on, cpu, more = {}) => pod(name, { node: on, requests: { cpu }, ...more });

export const pending = (name, cpu, more = {}) =>
  pod(name, { node: undefined, unschedulable: true, ready: false, requests: { cpu }, ...more });

export const replicas = (count, cpu, more = {}) =>
  Array.from({ length: count }, (_, index) => pending(`p${cpu}-${index}`, cpu, more));

/** A cx33 that was bought for the pool, and so proves its template. */
export function member(spec, suffix: number, options: HostOptions = {}) {
  const made = host(spec, `prod-${options.pool ?? 'w'}-${`${suffix}`.padStart(7, '0')}`, options);
  if (!made.node) return made;
  const labels = { ...made.node.labels, [HOSTNAME]: made.name, [ZONE]: ZONES[options.server?.location ?? 'fsn1'] };
  return {
    ...made,
    node: { ...made.node, labels, allocatable: options.node?.allocatable ?? { cpu: 4000, memory: 8 * GIB, pods: 110 } },
  };
}

/** One that has no room, for a test in which only new hosts matter. */
export function full(spec, pool = 'w') {
  const made = member(spec, 0, { pool });
  return { hosts: [made], pods: [running(`filler-${pool}`, made.name, 4000)] };
}

export function decide(
  spec,
  {
    hosts = [],
    pods = [],
    volumes = [],
    state,
    observation,
    run,
    ...more
  }: InputOptions & Record<string, unknown> & { hosts?; pods?; volumes? } = {},
): Decision {
  const input = planInput(spec, hosts, { state, observation, run });
  for (const [name, each] of input.states) {
    const count = hosts.filter(
      ({ pool, server }) => pool === name && server.value.labels['fleetwright/state'] === 'member',
    ).length;
    const pins = { ...each.pins, arm: { id: 2, approved: true } };
    (input.states as Map<string, object>).set(name, {
      ...each,
      pins,
      autoscaling: { count, boughtFor: {}, unhelped: {}, ...each.autoscaling },
    });
  }
  const cluster = { nodes: hosts.flatMap(({ node }) => node ?? []), pods, volumes, csiNodes: [], poolVolumes: () => 0 };
  const none = {
    claims: [],
    storageClasses: [],
    daemonSets: [],
    budgets: [],
    backOffs: [],
    purchasesWaitFor: new Map(),
  };
  return decideScaling({
    ...input,
    ...none,
    round: 1,
    clocks: { unneededSince: {} },
    list: priceList,
    cluster,
    now: NOW,
    ...more,
  });
}

export const purchases = ({ steps }: Decision) =>
  steps.flatMap((step) => (step.action === 'add' ? [`${step.serverType} ${step.locations[0]}`] : [])).sort();

export const reasons = ({ verdicts }: Decision, kind: string) =>
  [...new Set(verdicts.filter(({ is }) => is === kind).map(({ reason }) => reason))].join(' ');
