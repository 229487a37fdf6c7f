// Payloads of the activities that reboot, rebuild or upgrade a host.

/** How far an earlier attempt or run has come with the same operation. */
export interface OperationObservation {
  /**
   * - `none`: nothing was sent, and the host has its Node or its system runs.
   * - `prepared`: a rebuild has left the server off, and perhaps without a Node, but not sent the request, or seen it fail.
   * - `sent`: the provider has accepted the request.
   */
  stage: 'none' | 'prepared' | 'sent';
  /** The Node is that of the new boot or the new system, the old one, or absent. */
  node: 'new' | 'old' | 'absent';
  isAlive: boolean;
  /** Whether `timeouts.ready` has passed since. */
  isOverdue: boolean;
  /** Whether the rebuilt system no longer fits the spec, or can no longer join. */
  isObsolete: boolean;
  hasPostJoinHooks: boolean;
  role?: 'control-plane' | undefined;
}

/** The host as it was seen at the end. */
export interface ReturnedHost {
  node: string;
  serverId: number;
  bootId: string;
  image: number;
}
