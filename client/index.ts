// The package's library export: the typed client, and the types of the contract.
export { Fleetwright, type ResultOf, type StartOptions } from './client.ts';
export { connect, type ConnectOptions } from './connect.ts';
export { ClientError, RunFailed } from './errors.ts';
export type { HistoryEntry, HistoryFilter, Outcome } from './history.ts';
export { Run } from './run.ts';
export { type Schedule, scheduleId, Schedules, type ScheduleSettings, type When } from './schedules.ts';

export type { AutoscalerStatus, ScalingAction, ScalingDecision } from '../contract/autoscaling.ts';
export { Failure, FAILURE_TYPES, type FailureType, type Problem } from '../contract/failures.ts';
export type { Input } from '../contract/inputs.ts';
export { SEARCH_ATTRIBUTES, TASK_QUEUE, WORKFLOW_TYPES, type WorkflowType } from '../contract/names.ts';
export type * from '../contract/results.ts';
export type { Spec, WrittenPool, WrittenSpec } from '../contract/spec/spec.ts';
export { type Phase, PHASES, type RunOutcome, type Status } from '../contract/status.ts';
