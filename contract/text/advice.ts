// What to do after a failure, by the workflow, its input and the cause. Workflow code imports this file.
import type { FailureType, Problem } from '../failures.ts';
import type { ParsedInput } from '../inputs.ts';
import { CONTROL_PLANE, type HOST_WORKFLOW, type WorkflowType } from '../names.ts';
import { followsFromFailure } from '../report.ts';
import type { ConvergeReport, Hold, Step } from '../results.ts';
import { isScalingStep } from '../steps.ts';

/** What a run was asked to do. */
export type RunRequest =
  | { [T in WorkflowType]: { type: T } & ParsedInput<T> }[WorkflowType]
  | { type: typeof HOST_WORKFLOW; cluster: string; step: Step; part?: 'provision' | undefined };

/**
 * After one of these, the record halts the rollout or backs off from the host, so a converge needs an approval to
 * retry.
 */
const REMEMBERED: FailureType[] = [
  'NodeNotReady',
  'HookFailed',
  'DrainBlocked',
  'DataAtRisk',
  'ClusterUnhealthy',
  'UpgradeFailed',
];
const MOST_REMEDIES = 3;
const APPLY = '`fleetwright apply -f FILE`';
const APPLY_APPROVED = '`fleetwright apply -f FILE --approve`';

/** What has to change before another run can succeed. */
function remedy(type: FailureType, host = 'NAME', apply = APPLY): string {
  const remedies: Record<FailureType, string> = {
    InvalidInput: 'Correct the input.',
    InvalidSpec: `Correct the spec, or create what it names, and run ${APPLY}.`,
    WrongCluster: "Check the cluster's name, and the worker's token and kubeconfig, with `fleetwright doctor`.",
    AccessDenied: 'Grant the right, or replace the token, that `fleetwright doctor` names.',
    ObservationFailed:
      'Check both APIs with `fleetwright doctor`, and mend what could not be read. If etcd has lost its quorum, docs/runbook.md has the restore.',
    ImageResolutionFailed: `Publish a matching image, or choose one from \`hcloud image list\` and run ${APPLY}.`,
    NoCapacity: `Wait for stock, or list more serverTypes or locations and run ${APPLY}.`,
    QuotaExceeded: "Have Hetzner raise the project's limit, or delete something that counts against it.",
    NodeNotReady: `Repair the host, or correct the spec and run ${apply}.`,
    ClusterUnhealthy: 'Mend what is unhealthy, or wait until it has recovered.',
    DrainBlocked: 'Clear what blocks the drain; `kubectl get pdb,pods -A -o wide` shows more.',
    DataAtRisk: 'Move the data, and delete its claims and volumes.',
    HookFailed: `Mend what the hook failed on, or correct the hook and run ${apply}.`,
    Protected: `If the host should go, run \`hcloud server disable-protection ${host} delete rebuild\`.`,
    NotOwned: `If it is a worker that fleetwright should manage, run \`fleetwright adopt -f FILE --host ${host}\`.`,
    ApprovalRequired: 'Mend or rule out the cause first, since an approval passes over it.',
    Aborted: `If the step is no longer wanted, apply a spec that does not ask for it with ${APPLY}.`,
    NotConverged: 'Stop whatever undoes the step.',
    Locked:
      'Let that run end, or resume or abort it if it is parked: `fleetwright status` lists it. If its Temporal is gone, run `fleetwright unlock`.',
    LimitExceeded: `Correct the counts, or raise \`limits\` in the spec, and run ${APPLY}.`,
    QuorumAtRisk:
      'Bring the other members back, or replace a dead one first with `fleetwright roll-control-plane NODE`.',
    UpgradeFailed: 'Mend what the host failed on.',
    AlreadyExists: 'Choose another name for the cluster, or delete what has the name.',
  };
  return remedies[type];
}

/** For a problem that no run has failed on, such as one that `doctor` finds. */
export function remedyFor({ type, advice }: Problem): string {
  return advice ?? remedy(type);
}

function stepRemedy({ problem: { type, advice }, step, needsApproval }: Obstacle, cluster: string): string {
  if (advice) return advice;
  if (type !== 'DataAtRisk' || !step?.host) return remedy(type, step?.host, needsApproval ? APPLY_APPROVED : APPLY);
  const roll = step.pool === CONTROL_PLANE ? 'roll-control-plane' : 'roll-worker';
  const command = step.action === 'replace' ? roll : step.action === 'rebuild' ? 'rebuild-host' : 'delete-host';
  const discard = `\`fleetwright ${command} ${step.host} --cluster ${cluster} --data discard\``;
  return `A converge never discards data: move it and delete its claims, or consent to lose what is not marked Retain with ${discard}.`;
}

interface Obstacle {
  problem: Problem;
  step?: Step;
  needsApproval: boolean;
}

function failedStep(step: Step, problem: Problem): Obstacle {
  return { problem, step, needsApproval: REMEMBERED.includes(problem.type) };
}

/** A back-off has the failure type of its cause, and is recognised by the flag that its message names. */
function heldStep(step: Step, { type, ...hold }: Hold): Obstacle[] {
  if (type === 'Deferred') return [];
  const needsApproval = type === 'ApprovalRequired' || hold.message.includes(' --approve`');
  return [{ problem: { ...hold, type }, step, needsApproval }];
}

function obstaclesIn(report: ConvergeReport): Obstacle[] {
  const { problems, plan } = report;
  return [
    ...plan.flatMap((step) => (step.failure ? [failedStep(step, step.failure)] : [])),
    ...problems.map((problem) => ({ problem, needsApproval: false })),
    ...plan.flatMap((step) =>
      step.held && !step.failure && !followsFromFailure(step.held, report) ? heldStep(step, step.held) : [],
    ),
  ];
}

function remediesFor(obstacles: Obstacle[], cluster: string): string[] {
  const firstOfEachType = obstacles.filter(
    ({ problem }, index) => obstacles.findIndex((other) => other.problem.type === problem.type) === index,
  );
  return firstOfEachType.slice(0, MOST_REMEDIES).map((obstacle) => stepRemedy(obstacle, cluster));
}

function convergeAdvice(obstacles: Obstacle[], cluster: string, dryRun: boolean): string {
  const converge = `fleetwright converge --cluster ${cluster}`;
  const again = obstacles.some(({ needsApproval }) => needsApproval)
    ? `Then run \`${converge} --approve\` (input \`approve: true\`), as a converge without it holds the step back.`
    : `Then run \`${converge}\`, or wait for the next scheduled one.`;
  return [...remediesFor(obstacles, cluster), dryRun ? 'Then start the dry run again.' : again].join(' ');
}

function upgradeAdvice(obstacles: Obstacle[], { cluster, version }: ParsedInput<'upgrade-cluster'>): string {
  const again = `Then run \`fleetwright upgrade --to ${version} --cluster ${cluster}\` again, which carries on.`;
  if (obstacles.length === 0) return `The version is stored, so the first converge after that wait carries on.`;
  return [...remediesFor(obstacles, cluster), again].join(' ');
}

/** Where the workflow or its input makes the usual remedy wrong. */
function specialAdvice(type: FailureType, request: RunRequest): string | undefined {
  if (type === 'DataAtRisk' && 'data' in request) {
    return request.data === 'keep'
      ? 'Move the data and delete its claims, or consent to lose it: start the run again with `--data discard` (input `data: discard`), which does not cover what is marked Retain.'
      : 'Consent does not cover what is marked Retain. Move that data and delete its volume, or change that mark to Delete. Then start the run again.';
  }
  if (type === 'NodeNotReady' && request.type === 'trial-host')
    return 'Check k3s.server, the firewalls, the image and cloudInit, and start the trial again. To look into a failed host, use `fleetwright add-node POOL`, which keeps it.';
  if (type === 'DrainBlocked' && request.type === 'delete-host' && request.statefulSet)
    return 'Find out which pod or finalizer holds the deletion up, and clear it. Then start the run again.';
  if (type === 'ApprovalRequired' && request.type === 'converge-cluster')
    return `Run ${APPLY} again, which shows the plan as it is now and asks. Or give the report's \`destructive\` as the input \`approve\`.`;
  if (type === 'InvalidSpec' && (request.type === 'upgrade-cluster' || ('upgrade' in request && request.upgrade)))
    return 'Choose another version, or correct the spec. Then start the run again.';
  const hasOwnSpec = 'spec' in request && request.spec !== undefined;
  return hasOwnSpec && type === 'InvalidSpec'
    ? 'Correct the spec, or create what it names. Then start the run again with it.'
    : undefined;
}

/** The last sentences of a failure's message. `request` is undefined if the input was not accepted. */
export function nextStep(
  problem: Problem,
  request: RunRequest | undefined,
  { report, server }: { report?: ConvergeReport | undefined; server?: string | undefined } = {},
): string {
  if (request?.type === 'converge-host' && isScalingStep(request.step))
    return `${problem.type === 'Aborted' ? '' : `${remedyFor(problem)} `}The autoscaler decides again by itself: see \`fleetwright autoscale status\`.`;
  if (request?.type === 'converge-host')
    return convergeAdvice([failedStep(request.step, problem)], request.cluster, false);
  if (request?.type === 'upgrade-cluster' && report) return upgradeAdvice(obstaclesIn(report), request);
  if (request?.type === 'create-cluster' && report)
    return [
      ...remediesFor(obstaclesIn(report), request.cluster),
      'Then run `fleetwright create -f FILE` again, which carries on.',
    ].join(' ');
  if (request && report) return convergeAdvice(obstaclesIn(report), request.cluster, request.dryRun);
  const host = server ?? (request && 'node' in request ? request.node : undefined);
  return (
    problem.advice ??
    (request && specialAdvice(problem.type, request)) ??
    `${remedy(problem.type, host)} Then start the run again.`
  );
}

/** Cancelling ends one run, and changes no spec. */
export const AFTER_CANCELLED_CONVERGE =
  'The stored spec still asks for the rest, so the next converge, scheduled or not, carries on with it. To stop that, ' +
  `apply a spec that does not with ${APPLY}, or pause the schedule with \`fleetwright schedule pause ID\`, which also stops repairs.`;
