// What a run would do, in words. The order comes from the lists of steps that the run itself executes.
import type { ManualOperation } from '../../contract/activities/manual.ts';
import type { PreflightResult } from '../../contract/activities/retire.ts';
import { Failure } from '../../contract/failures.ts';
import { isControlPlanePool } from '../../contract/spec/control-plane.ts';
import type { GateStage, HookStage } from '../../contract/spec/disruption.ts';
import type { Pool } from '../../contract/spec/pool.ts';
import { capped } from '../../contract/text/words.ts';
import { describeGate, gatesBefore } from '../../domain/disruption/gates.ts';
import type { Candidate, Placement } from '../../domain/pool/placement.ts';
import {
  gateTime,
  type RetireStep,
  retireSteps,
  stepsBeforeOperation,
  stepsBeforeReplacement,
} from '../../workflows/decisions/host-steps.ts';
import { type ActStep, actSteps, type ProofStep, proofSteps } from '../../workflows/decisions/in-place-steps.ts';

/** Where the new host comes from. */
export type NewHostSource = { is: 'kept'; host: string } | ({ is: 'ordered' } & Placement);

export interface DryRun {
  pool: Pool;
  newHost?: NewHostSource | undefined;
  oldHost?: { host: string; node: string; preflight: PreflightResult } | undefined;
  count?: { pool: string; from: number; to: number } | undefined;
}

function gateLines(pool: Pool, stage: GateStage, which: 'all' | 'data', operation?: ManualOperation): string[] {
  return gatesBefore(stage, pool, which).map(
    (gate) => `wait for the gate "${describeGate(gate)}" ${gateTime(stage, operation)}`,
  );
}

function hookLines(pool: Pool, stage: HookStage): string[] {
  return pool.hooks[stage].map(({ image }) => `run a ${stage} hook from ${image}`);
}

export function orderLines({ candidates, outOfStock, skipped }: Placement): string[] {
  const named = (each: Candidate): string => `${each.type} in ${each.location}`;
  const [first, ...fallbacks] = candidates;
  if (!first) return [];
  const withStock = (each: Candidate): string => `${named(each)}${outOfStock.includes(each) ? ' (out of stock)' : ''}`;
  return [
    `create a ${named(first)} from image ${first.image}`,
    outOfStock.includes(first) && `probably be refused, as Hetzner lists ${named(first)} as out of stock`,
    fallbacks.length > 0 && `if that is sold out, try ${capped(fallbacks.map(withStock))}`,
    skipped.length > 0 && `pass over ${capped(skipped)}`,
  ].filter((line) => line !== false);
}

const TAKE_SNAPSHOT = 'take an etcd snapshot, as this is an upgrade';
const KEEP_SNAPSHOTS = "see that its disk does not have etcd's only snapshot";

function leaveEtcdLine(host: string, { server }: PreflightResult): string {
  return `remove ${host} from etcd${server.is === 'present' ? ', see it removed, and power it off' : ''}`;
}

function provisionLines(pool: Pool, source: NewHostSource): string[] {
  const server =
    source.is === 'kept' ? [`carry on with ${source.host}, if it still fits the spec`] : orderLines(source);
  const joining = isControlPlanePool(pool) ? ["wait until it votes, and put it into the API's load balancer"] : [];
  return [...server, ...joining, ...hookLines(pool, 'postJoin')];
}

function flattened(steps: readonly RetireStep[]): RetireStep[] {
  return steps.flatMap((step) => (step.do === 'repeat-if-uncordoned' ? flattened(step.steps) : step));
}

function linesOf(
  steps: readonly RetireStep[],
  pool: Pool,
  { host, node, preflight }: NonNullable<DryRun['oldHost']>,
  operation?: ManualOperation,
): string[] {
  const claims = preflight.discards.map((claim) => `delete claim ${claim}, and its data`);
  const drains = steps.some((step) => step.do === 'drain');
  return steps.flatMap((step): string[] => {
    switch (step.do) {
      case 'fail':
        throw new Failure(step.problem.type, step.problem.message);
      case 'await-gates':
        return gateLines(pool, step.before, step.which, operation);
      case 'fence':
        return [`fence ${host}`];
      case 'cordon':
        return [`cordon and drain ${node}`];
      case 'run-hooks':
        return hookLines(pool, step.stage).map((line) =>
          step.stage === 'preDrain' ? `${line}, before the evictions` : line,
        );
      case 'drain':
        return claims;
      case 'repeat-if-uncordoned':
        return [];
      case 'leave-load-balancers':
        return [`take ${host} out of its load balancers`];
      case 'leave-etcd':
        return [leaveEtcdLine(host, preflight)];
      case 'keep-snapshots':
        return [KEEP_SNAPSHOTS];
      case 'delete-server':
        return [
          ...(preflight.inLoadBalancer && !preflight.controlPlane ? [`take ${host} out of its load balancers`] : []),
          `delete server ${host}`,
        ];
      case 'delete-leftovers':
        return [...(drains ? [] : claims), ...(preflight.node.is === 'present' ? [`delete node ${node}`] : [])];
    }
  });
}

export function wouldDo({ pool, newHost, oldHost, count }: DryRun): string[] {
  const first = oldHost && newHost ? linesOf(stepsBeforeReplacement(oldHost.preflight), pool, oldHost) : [];
  const leaving = oldHost && leaveEtcdLine(oldHost.host, oldHost.preflight);
  const last = oldHost ? linesOf(flattened(retireSteps(oldHost.preflight, 'all')), pool, oldHost) : [];
  return [
    ...first,
    ...(oldHost?.preflight.controlPlane?.isUpgrade ? [TAKE_SNAPSHOT] : []),
    ...(newHost ? provisionLines(pool, newHost) : []),
    // A host that has been fenced already is only checked again.
    ...last.filter((line, index) => !first.includes(line) && (line !== leaving || last.indexOf(line) === index)),
    ...(count ? [`change the count of pool ${count.pool} from ${count.from} to ${count.to}`] : []),
  ];
}

export function wouldDoInPlace(
  operation: ManualOperation,
  pool: Pool,
  oldHost: NonNullable<DryRun['oldHost']>,
  image: number | undefined,
): string[] {
  const { host, node, preflight } = oldHost;
  const leave = `take ${host} out of its load balancers`;
  const lines: Record<(ActStep | ProofStep)['do'], string[]> = {
    'leave-load-balancers': [leave],
    reboot: [`reboot server ${host}`],
    snapshot: [TAKE_SNAPSHOT],
    'leave-etcd': [leaveEtcdLine(host, preflight)],
    'keep-snapshots': [KEEP_SNAPSHOTS],
    upgrade: [],
    'await-upgrade': [],
    'await-reboot': ['wait for a new boot ID'],
    'shut-down': [...(preflight.inLoadBalancer ? [leave] : []), `shut server ${host} down`],
    'delete-node': preflight.node.is === 'present' ? [`delete node ${node}`] : [],
    rebuild: [`rebuild server ${host} from image ${image}, which wipes its disk`],
    'await-ready': [`wait for ${node} to pass the readiness gate`],
    'run-hooks': hookLines(pool, 'postJoin'),
  };
  return [
    ...linesOf(flattened(stepsBeforeOperation(preflight)), pool, oldHost, operation),
    ...(preflight.waitingPods ?? []).map(
      (pod) => `leave pod ${pod} Pending until the host is back, as its data is there`,
    ),
    ...[...actSteps(operation, preflight), ...proofSteps(operation, true)].flatMap((step) => lines[step.do]),
    `put ${node} back in service`,
  ];
}

/** A converge's plan runs no preflight, so it takes each host for one like this. */
const HEALTHY_MEMBER: PreflightResult = {
  server: { is: 'present', value: { id: 0 } },
  node: { is: 'present', value: { name: '' } },
  member: true,
  orphanedPods: false,
  fence: 'no',
  hooks: ['preDrain', 'preDelete'],
  gates: ['disrupt', 'evict', 'delete'],
  discards: [],
  inLoadBalancer: false,
};

/** The gates and hooks that a converge's steps in one pool would meet. */
export function gatesAndHooks(pool: Pool, { adds, removes }: { adds: boolean; removes: boolean }): string[] {
  const leaving = flattened(removes ? retireSteps(HEALTHY_MEMBER, 'all') : []).flatMap((step) => {
    if (step.do === 'await-gates') return gateLines(pool, step.before, step.which);
    return step.do === 'run-hooks' ? hookLines(pool, step.stage) : [];
  });
  return [...(adds ? hookLines(pool, 'postJoin') : []), ...leaving];
}
