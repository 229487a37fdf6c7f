// The public names. Workflow code imports this file, so it stays free of dependencies.

export const TASK_QUEUE = 'fleetwright';

export const WORKFLOW_TYPES = [
  'add-node',
  'roll-worker',
  'delete-host',
  'converge-cluster',
  'trial-host',
  'reboot-host',
  'rebuild-host',
  'pause-rollout',
  'resume-rollout',
  'hold-host',
  'release-host',
  'roll-control-plane',
  'upgrade-cluster',
  'create-cluster',
  'destroy-cluster',
  'autoscale-cluster',
] as const;
export type WorkflowType = (typeof WORKFLOW_TYPES)[number];

/** The pool that a spec's `controlPlane` describes. */
export const CONTROL_PLANE = 'control-plane';

/** The child through which converge works on one host. It is not for operators to start. */
export const HOST_WORKFLOW = 'converge-host';

/** A child that only puts its parent into the list of a host's runs. It is not for operators to start. */
export const HOST_LINK_WORKFLOW = 'host-link';

export const STATUS_QUERY = 'status';

/** Each is both an update and a signal. */
export type Command = 'resume' | 'abort' | 'pause';

/** Of type Keyword, but for `node`, which is a KeywordList unless the namespace already had it as a Keyword. */
export const SEARCH_ATTRIBUTES = {
  cluster: 'FleetwrightCluster',
  pool: 'FleetwrightPool',
  node: 'FleetwrightNode',
  phase: 'FleetwrightPhase',
  /** `acted`, `idle` or `dry-run`. */
  effect: 'FleetwrightEffect',
} as const;

/** Those that a namespace has, with their types. */
export type RegisteredAttributes = Partial<Record<keyof typeof SEARCH_ATTRIBUTES, 'KEYWORD' | 'KEYWORD_LIST'>>;
