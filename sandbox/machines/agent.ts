import { KubeError, tolerate } from '../kube/api.ts';
import { coversFamilies } from './addresses.ts';
import { type JoinRules, refusalToJoin } from './join.ts';
import type { NodeSettings } from './k3s-config.ts';
import type { Kubelet } from './kubelet.ts';
import type { Machine, MachineState } from './machine.ts';
import { isPasswordRejected, storePassword } from './node-password.ts';
import type { World } from './world.ts';

/** Takes a machine from the start of k3s to a running kubelet, as the k3s agent would. */
export class Agent {
  readonly #world: World;
  readonly #rules: JoinRules;
  readonly #kubelet: Kubelet;

  constructor(world: World, rules: JoinRules, kubelet: Kubelet) {
    this.#world = world;
    this.#rules = rules;
    this.#kubelet = kubelet;
  }

  /** Does what is due, and returns the milliseconds until more is. */
  async step(machine: Machine): Promise<number | void> {
    const { state, behaviour } = machine;
    if (behaviour === 'hung') return;
    switch (state.phase) {
      case 'off':
      case 'failed':
      case 'booting':
        return;
      case 'restarting':
        if (behaviour === 'upgrade-stays-down' || machine.installed === undefined) return;
        if (state.until > Date.now()) return state.until - Date.now();
        machine.state = { phase: 'joining', settings: machine.installed };
        return 0;
      case 'joining': {
        const next = await this.#join(machine, state.settings);
        // It may have lost power meanwhile.
        if (machine.state === state) machine.state = next;
        return next.phase === 'joining' ? this.#world.timing.retryMs : 0;
      }
      case 'running':
        if (state.settings.role === 'server' && this.#world.servers?.isRunning(machine.server) === false) {
          machine.state = { phase: 'joining', settings: state.settings };
          return 0;
        }
        return this.#kubelet.sync(machine, state.settings);
    }
  }

  async #join(machine: Machine, settings: NodeSettings): Promise<MachineState> {
    const { api, servers } = this.#world;
    const refused = (refusal: string): MachineState => ({ phase: 'joining', settings, refusal });
    if (machine.behaviour === 'never-join') return refused('it was told never to join');
    if (!coversFamilies(settings.nodeIps, this.#world.ipFamilies)) {
      return refused(`cluster-cidr and node-ip ${settings.nodeIps.join(',')} must share the same IP version`);
    }
    const isServer = settings.role === 'server';
    if (isServer && !servers && !machine.adopted)
      return refused('etcd is disabled: this cluster takes no other server');
    const unfinished = isServer ? await servers?.start(machine, settings) : undefined;
    if (unfinished !== undefined) return unfinished;

    const existing = await api.get(`/api/v1/nodes/${settings.name}`).catch(tolerate(404));
    if (existing !== undefined && machine.joined) return { phase: 'running', settings };
    if (existing !== undefined || (await isPasswordRejected(api, settings.name, machine.nodePassword)))
      return refused('node password rejected, duplicate hostname');
    const refusal =
      machine.adopted || isServer ? undefined : await refusalToJoin(this.#world, this.#rules, machine.server, settings);
    if (refusal !== undefined) return refused(refusal);

    machine.joined = true;
    try {
      await storePassword(api, await this.#kubelet.register(machine, settings), machine.nodePassword);
      return { phase: 'running', settings };
    } catch (error) {
      if (error instanceof KubeError && error.status === 422) return { phase: 'failed', reason: error.message };
      throw error;
    }
  }
}
