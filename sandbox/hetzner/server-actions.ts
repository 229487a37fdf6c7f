import { ACTION_FAILED, type ActionPlan } from './actions.ts';
import { type Cloud, isUp } from './cloud.ts';
import type { CreateOutcome, Faults } from './faults.ts';
import type { PlacedOrder } from './order.ts';
import type { Action, ActionError, Image, Server } from './types.ts';

const CREATE_ERRORS: Partial<Record<CreateOutcome, ActionError>> = {
  'never-exists': ACTION_FAILED,
  'unknown-error': { code: 'unknown_error', message: '' },
};

/** The server need not be named among the resources. */
type ServerPlan = Omit<ActionPlan, 'resources'> & Partial<ActionPlan>;

/** What happens to a server over time, once the API has accepted a request. */
export class ServerActions {
  readonly #cloud: Cloud;
  readonly #faults: Faults;

  constructor(cloud: Cloud, faults: Faults) {
    this.#cloud = cloud;
    this.#faults = faults;
  }

  create(
    { server, addresses }: PlacedOrder,
    volumes: readonly number[],
    start: boolean,
  ): { action: Action; next: Action[] } {
    const cloud = this.#cloud;
    const fault = this.#faults.takeCreateFault(server.id);
    const outcome = fault?.outcome;
    const ms = fault?.outcome === 'slow' ? fault.slowMs : cloud.actions.ms;

    const made = (): void => cloud.setStatus(server, 'off');
    const action = this.#start(server, {
      command: 'create_server',
      ms,
      error: outcome && CREATE_ERRORS[outcome],
      onSuccess: made,
      onError: outcome === 'never-exists' ? () => this.#vanish(server) : made,
    });

    const attachFails = addresses.length > 0 && this.#faults.takeActionFault(server.id, 'attach_to_network');
    const attach = (follows?: Action): Action[] =>
      addresses.map((address) => this.#attach(server, address, attachFails, { ms, follows }));
    const isLate = start && outcome === 'attaches-late';
    const next = [...(isLate ? [] : attach()), ...volumes.map((volume) => this.attachVolume(server, volume, ms))];
    if (start) {
      const fails = attachFails || this.#faults.takeActionFault(server.id, 'start_server');
      const booting = this.#start(server, {
        ...this.#bootPlan(server, { fails, runs: outcome !== 'left-off' }),
        follows: next.at(-1) ?? action,
        // A new server reads `off` for a moment, as Hetzner's may, which no client should take for a failure.
        onBegin: () =>
          cloud.actions.after(cloud.actions.ms / 2, () => {
            if (booting.state.status === 'running' && server.status === 'off') cloud.setStatus(server, 'starting');
          }),
      });
      next.push(booting, ...(isLate ? attach(booting) : []));
    }
    return { action, next };
  }

  /** The server reads `deleting`, and holds its name, quota and volumes, until the action ends. */
  delete(server: Server): Action {
    this.#cloud.setStatus(server, 'deleting');
    return this.#start(server, { command: 'delete_server', onSuccess: () => this.#cloud.removeServer(server.id) });
  }

  poweron(server: Server): Action {
    if (isUp(server)) return this.#start(server, { command: 'start_server' });
    this.#cloud.setStatus(server, 'starting');
    const fails = this.#faults.takeActionFault(server.id, 'start_server');
    return this.#start(server, this.#bootPlan(server, { fails, runs: true }));
  }

  poweroff(server: Server): Action {
    if (isUp(server)) this.#cloud.setStatus(server, 'stopping');
    return this.#start(server, { command: 'stop_server', onSuccess: () => this.#cloud.setStatus(server, 'off') });
  }

  /** Success only means that the ACPI signal went out. The system halts later, if at all. */
  shutdown(server: Server): Action {
    const { actions } = this.#cloud;
    const obeys = isUp(server) && !this.#faults.ignoresShutdown(server.id);
    const halt = (): void => {
      if (!obeys || !isUp(server)) return;
      const system = this.#cloud.operatingSystems.get(server.id);
      if (system) system.shutdown();
      else this.#cloud.setStatus(server, 'off', 'graceful');
    };
    return this.#start(server, { command: 'shutdown_server', onSuccess: () => actions.after(actions.ms, halt) });
  }

  /** As with a shutdown, success only means that the ACPI signal went out. */
  reboot(server: Server): Action {
    if (!isUp(server) || this.#faults.ignoresShutdown(server.id))
      return this.#start(server, { command: 'reboot_server' });
    const system = this.#cloud.operatingSystems.get(server.id);
    if (system) return this.#start(server, { command: 'reboot_server', onSuccess: () => system.reboot() });
    this.#cloud.setStatus(server, 'starting', 'graceful');
    return this.#start(server, { command: 'reboot_server', onSuccess: () => this.#cloud.setStatus(server, 'running') });
  }

  /**
   * Without `userData`, the new system gets the old. Hetzner does not say whether a server that was off is started
   * afterwards, so this one is not.
   */
  rebuild(server: Server, image: Image, userData = server.userData): Action {
    const cloud = this.#cloud;
    const statusAfter = isUp(server) ? 'running' : 'off';
    cloud.setStatus(server, 'rebuilding');
    return this.#start(server, {
      command: 'rebuild_server',
      resources: [{ id: image.id, type: 'image' }],
      error: this.#faults.takeActionFault(server.id, 'rebuild_server') ? ACTION_FAILED : undefined,
      onSuccess: () => {
        Object.assign(server, { image, userData });
        cloud.events.emit('rebuilt', server);
        cloud.setStatus(server, statusAfter);
      },
      onError: () => cloud.setStatus(server, 'off'),
    });
  }

  attachToNetwork(server: Server, network: number, ip: string): Action {
    this.#cloud.networks.require(network).leases.set(server.id, ip);
    return this.#attach(server, { network, ip }, this.#faults.takeActionFault(server.id, 'attach_to_network'));
  }

  attachVolume(server: Server, volume: number, ms?: number): Action {
    return this.#start(server, {
      command: 'attach_volume',
      resources: [{ id: volume, type: 'volume' }],
      ms,
      onSuccess: () => this.#cloud.attachVolume(volume, server.id),
    });
  }

  changeProtection(server: Server, on: boolean): Action {
    return this.#start(server, {
      command: 'change_protection',
      onSuccess: () => (server.protection = { delete: on, rebuild: on }),
    });
  }

  snapshot(server: Server, image: number): Action {
    const { images } = this.#cloud;
    const snapshot = images.require(image);
    snapshot.status = 'creating';
    this.#cloud.events.emit('imaged', server, snapshot);
    return this.#start(server, {
      command: 'create_image',
      resources: [{ id: image, type: 'image' }],
      onSuccess: () => (snapshot.status = 'available'),
      onError: () => images.delete(image),
    });
  }

  #bootPlan(server: Server, { fails, runs }: { fails: boolean; runs: boolean }): ServerPlan {
    return {
      command: 'start_server',
      error: fails ? ACTION_FAILED : undefined,
      onSuccess: () => this.#cloud.setStatus(server, runs ? 'running' : 'off'),
      onError: () => this.#cloud.setStatus(server, 'off'),
    };
  }

  #attach(
    server: Server,
    address: Server['privateNet'][number],
    fails: boolean,
    timing: Pick<ActionPlan, 'ms' | 'follows'> = {},
  ): Action {
    return this.#start(server, {
      command: 'attach_to_network',
      resources: [{ id: address.network, type: 'network' }],
      ...timing,
      error: fails ? ACTION_FAILED : undefined,
      onSuccess: () => server.privateNet.push(address),
      onError: () => this.#cloud.networks.get(address.network)?.leases.delete(server.id),
    });
  }

  #vanish(server: Server): void {
    if (server.status !== 'deleting') this.#cloud.removeServer(server.id);
  }

  #start(server: Server, plan: ServerPlan): Action {
    return this.#cloud.actions.start({
      ...plan,
      resources: [{ id: server.id, type: 'server' }, ...(plan.resources ?? [])],
    });
  }
}
