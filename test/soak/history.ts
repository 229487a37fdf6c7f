// What was asked and answered, and what the two APIs held meanwhile. With several runs at once, a result may be out of
// date as it arrives, so it is judged against every moment of its run.
import type { Server } from '../../sandbox/hetzner/index.ts';
import { Informer } from '../../sandbox/kube/informer.ts';
import type { KubeObject, Node } from '../../sandbox/kube/objects.ts';
import type { Exchange } from '../harness/fault-rules.ts';
import type { Inspector } from '../harness/proxy.ts';
import { recordIn, type StoredRecord, type World } from '../harness/world.ts';

/** How late a watch may tell of a change. */
const WATCH_LAG_MS = 3000;

export interface Moment {
  at: number;
  servers: Pick<Server, 'id' | 'name' | 'labels' | 'status' | 'volumes'>[];
  nodes: Node[];
  record: StoredRecord;
}

export interface Operation {
  id: string;
  type: string;
  input: Record<string, unknown>;
  start: number;
  /** `outcome` is `ok`, the failure's type, or `lost` with Temporal's database. `value` is the result, or the last status. */
  end?: { at: number; outcome: string; value?: unknown };
}

export class History implements Inspector {
  readonly operations: Operation[] = [];
  readonly moments: Moment[] = [];
  #note = () => {};

  async watch(world: World, signal: AbortSignal) {
    const nodes = new Informer<Node>(world.kube.api, '/api/v1/nodes');
    const configMaps = new Informer<KubeObject>(world.kube.api, '/api/v1/namespaces/kube-system/configmaps');
    await Promise.all([nodes.start(signal), configMaps.start(signal)]);
    this.#note = () => {
      if (signal.aborted) return;
      const servers = world
        .servers()
        .map(({ id, name, labels, status, volumes }) => ({ id, name, labels, status, volumes }));
      const record = recordIn(configMaps.get('kube-system/fleetwright')) ?? {};
      this.moments.push({ at: Date.now(), servers: structuredClone(servers), nodes: nodes.all(), record });
    };
    for (const informer of [nodes, configMaps]) informer.onChange(this.#note);
    for (const event of ['started', 'stopped', 'deleted'] as const) world.cloud.events.on(event, this.#note);
    this.#note();
  }

  onReply({ api, method }: Exchange) {
    if (api === 'hetzner' && method !== 'GET') this.#note();
  }

  /** Begins with the state at `start`. */
  between(start: number, end = Infinity) {
    const first = this.moments.findLastIndex(({ at }) => at < start);
    return this.moments.slice(Math.max(0, first)).filter(({ at }) => at <= end + WATCH_LAG_MS);
  }

  open() {
    return this.operations.filter(({ end }) => !end);
  }
}
