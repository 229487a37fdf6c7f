import type { Server } from '../hetzner/index.ts';
import type { NodeSettings } from './k3s-config.ts';

export const BEHAVIOURS = [
  'healthy',
  'never-join',
  'not-ready',
  'uninitialized',
  'flap',
  'hung',
  'no-csi',
  'stalled-learner',
  'upgrade-no-change',
  'upgrade-fails',
  'upgrade-fails-late',
  'upgrade-no-image',
  'upgrade-stays-down',
] as const;
export type Behaviour = (typeof BEHAVIOURS)[number];

export type MachineState =
  | { phase: 'off' }
  /** `until` is set once the server has its private network. */
  | { phase: 'booting'; until?: number }
  | { phase: 'joining'; settings: NodeSettings; refusal?: string }
  | { phase: 'running'; settings: NodeSettings }
  /** k3s has ended, and systemd starts it again at `until`. */
  | { phase: 'restarting'; until: number }
  /** k3s cannot start, and trying again would not help. */
  | { phase: 'failed'; reason: string };

/** What runs inside one simulated server. */
export interface Machine {
  readonly server: Server;
  behaviour: Behaviour;
  state: MachineState;
  /** The k3s on its disk: from the user data, read at the first boot, or given to `adopt`. */
  installed?: NodeSettings;
  /** An adopted machine never needs a token. */
  adopted: boolean;
  /** It has its node credentials, which serve for as long as its Node exists. */
  joined: boolean;
  /** On its disk. The cluster keeps it in a Secret, and lets nobody else use the name while that exists. */
  nodePassword: string;
  /** New at each boot. */
  bootId: string;
}

export interface Timing {
  bootMs: number;
  /** Between attempts to join. */
  retryMs: number;
  heartbeatMs: number;
  leaseSeconds: number;
  /** For pods without the annotations. */
  podStartMs: number;
  podStopMs: number;
  /** How long a flapping node stays Ready, and then NotReady. */
  flapMs: number;
  /** From the end of k3s in an upgrade to its next start. */
  restartMs: number;
  /** From the removal of a server's etcd member to its next attempt to join. */
  rejoinMs: number;
  /** How long a server's join script tries to fetch the server token. */
  tokenFetchMs: number;
  /** etcd's election timeout and heartbeat. They are read once, at the start. */
  electionMs: number;
  raftHeartbeatMs: number;
  /** How often etcd's leader looks at learners and at the condition `EtcdIsVoter`. */
  tickMs: number;
  learnerStallMs: number;
  /** After which an unchanged `EtcdIsVoter` is written again. */
  conditionHeartbeatMs: number;
}

export const DEFAULT_TIMING: Timing = {
  bootMs: 300,
  retryMs: 500,
  heartbeatMs: 1500,
  leaseSeconds: 12,
  podStartMs: 100,
  podStopMs: 100,
  flapMs: 400,
  restartMs: 1000,
  rejoinMs: 4000,
  tokenFetchMs: 120_000,
  // Long enough for a leader that waits for a busy core.
  electionMs: 1500,
  raftHeartbeatMs: 150,
  tickMs: 500,
  learnerStallMs: 10_000,
  conditionHeartbeatMs: 30_000,
};

/** The times that k3s and its systemd unit really have. */
export const K3S_TIMING = {
  electionMs: 5000,
  raftHeartbeatMs: 500,
  tickMs: 15_000,
  restartMs: 5000,
  rejoinMs: 5000,
  learnerStallMs: 300_000,
  conditionHeartbeatMs: 300_000,
} satisfies Partial<Timing>;

/** The settings of its kubelet, if that runs and answers. */
export function liveKubelet(machine: Machine | undefined): NodeSettings | undefined {
  return machine?.state.phase === 'running' && machine.behaviour !== 'hung' ? machine.state.settings : undefined;
}

export function nodeNameOf(machine: Machine): string {
  return machine.installed?.name ?? machine.server.name;
}

export interface MachineReport {
  name: string;
  serverId: number;
  behaviour: Behaviour;
  phase: MachineState['phase'];
  /** Why it has not joined. */
  problem: string | undefined;
}

export function reportOf({ server, behaviour, state }: Machine): MachineReport {
  const problem = state.phase === 'failed' ? state.reason : state.phase === 'joining' ? state.refusal : undefined;
  return { name: server.name, serverId: server.id, behaviour, phase: state.phase, problem };
}
