import type { Server } from '../hetzner/index.ts';
import type { NodeSettings } from './k3s-config.ts';

export const BEHAVIOURS = ['healthy', 'never-join', 'not-ready', 'uninitialized', 'flap', 'hung', 'no-csi'] as const;
export type Behaviour = (typeof BEHAVIOURS)[number];

export type MachineState =
  | { phase: 'off' }
  /** `until` is set once the server has its private network. */
  | { phase: 'booting'; until?: number }
  | { phase: 'joining'; settings: NodeSettings; refusal?: string }
  | { phase: 'running'; settings: NodeSettings }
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
}

export const DEFAULT_TIMING: Timing = {
  bootMs: 300,
  retryMs: 500,
  heartbeatMs: 1500,
  leaseSeconds: 12,
  podStartMs: 100,
  podStopMs: 100,
  flapMs: 400,
};

/** The settings of its kubelet, if that runs and answers. */
export function liveKubelet(machine: Machine | undefined): NodeSettings | undefined {
  return machine?.state.phase === 'running' && machine.behaviour !== 'hung' ? machine.state.settings : undefined;
}

export function nodeNameOf(machine: Machine): string {
  return machine.installed?.name ?? machine.server.name;
}
