// Kinds of step that both the planner and a converge tell apart. Workflow code imports this file.
import type { HostStep, InlineStep, PlannedStep } from './activities/converge.ts';
import type { Step } from './results.ts';
import { IN_PLACE_OPERATIONS, type InPlaceOperation } from './values.ts';

type Kind = Pick<PlannedStep, 'action' | 'urgency'>;

export function isInPlace<T extends Pick<Kind, 'action'>>(step: T): step is T & { action: InPlaceOperation } {
  return IN_PLACE_OPERATIONS.some((operation) => operation === step.action);
}

/** A rollout renews hosts. A repair or a change of the count is no part of one. */
export function isRolloutStep(step: Kind): boolean {
  return isInPlace(step) || (step.action === 'replace' && step.urgency === 'voluntary');
}

/** Quick enough to run as an activity of the converge itself. */
export function isInline(step: PlannedStep): step is InlineStep {
  return step.action === 'update' || step.action === 'tidy' || step.action === 'sweep' || step.action === 'configure';
}

export function isHostStep(step: PlannedStep): step is HostStep {
  return !isInline(step);
}

/** One for which the autoscaler changes the pool's count. */
export function isScalingStep(step: Step): boolean {
  return 'serverType' in step || 'scaleDownAt' in step;
}
