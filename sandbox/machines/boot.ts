// A machine from power-on to the start of k3s, as cloud-init would take it.
import { randomUUID } from 'node:crypto';
import { nodeSettings, readUserData } from './k3s-config.ts';
import type { Machine, Timing } from './machine.ts';

const NETWORK_POLL_MS = 100;

export function powerOn(machine: Machine): void {
  const { privateNet, primaryIps, userData } = machine.server;
  machine.bootId = randomUUID();
  // The user data comes from the metadata service, which such a server can reach over its private network only.
  const isCutOff = privateNet.length + primaryIps.length === 0 && userData !== '' && !machine.installed;
  const reason = 'it started before it had a network, so cloud-init got no user data';
  machine.state = isCutOff ? { phase: 'failed', reason } : { phase: 'booting' };
}

/** Returns the milliseconds until more is due. */
export function boot(machine: Machine, state: { until?: number }, { bootMs }: Timing): number {
  const { server } = machine;
  if (server.privateNet.length === 0) return NETWORK_POLL_MS;
  state.until ??= Date.now() + bootMs;
  if (state.until > Date.now()) return state.until - Date.now();
  try {
    machine.installed ??= nodeSettings(readUserData(server.userData), server);
    machine.state = { phase: 'joining', settings: machine.installed };
  } catch (error) {
    machine.state = { phase: 'failed', reason: (error as Error).message };
  }
  return 0;
}
