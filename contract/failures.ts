export const FAILURE_TYPES = [
  'InvalidInput',
  'InvalidSpec',
  'WrongCluster',
  'AccessDenied',
  'ObservationFailed',
  'ImageResolutionFailed',
  'NoCapacity',
  'QuotaExceeded',
  'NodeNotReady',
  'ClusterUnhealthy',
  'DrainBlocked',
  'DataAtRisk',
  'HookFailed',
  'Protected',
  'NotOwned',
  'ApprovalRequired',
  'Aborted',
  'NotConverged',
  'Locked',
  'LimitExceeded',
  'QuorumAtRisk',
  'UpgradeFailed',
  'AlreadyExists',
] as const;

export type FailureType = (typeof FAILURE_TYPES)[number];

/** A failure as data: in a plan, a report or a status. */
export interface Problem {
  type: FailureType;
  message: string;
  /** What to do about this very cause, where the usual advice for the type would not work. */
  advice?: string | undefined;
}

/** A failure that trying again will not mend. */
export class Failure extends Error implements Problem {
  override readonly name: string = 'Failure';
  readonly type: FailureType;
  readonly advice?: string | undefined;

  constructor(type: FailureType, message: string, advice?: string) {
    super(message);
    this.type = type;
    this.advice = advice;
  }
}

export function isFailureType(type: unknown): type is FailureType {
  return FAILURE_TYPES.some((known) => known === type);
}
