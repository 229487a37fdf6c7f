import { isDeepStrictEqual } from 'node:util';
import { tolerate } from '../kube/api.ts';
import type { Node, NodeStatus } from '../kube/objects.ts';
import { CSI_DRIVER, csiVolumesOf, LOCATION_LABEL } from './csi.ts';
import type { NodeSettings } from './k3s-config.ts';
import type { Machine } from './machine.ts';
import { conditions, newNode, ownedBy } from './node-object.ts';
import type { PodRunner } from './pod-runner.ts';
import type { World } from './world.ts';

/** What a kubelet has written besides its Node, which it does not watch. */
interface Written {
  heartbeatAt: number;
  csiDriver?: boolean;
}

/** The node half of every machine's kubelet: registration, status, heartbeat and CSI plug-in. */
export class Kubelet {
  readonly #world: World;
  readonly #pods: PodRunner;
  readonly #port: number;
  /** By the machine's state, so that a reboot forgets. */
  readonly #written = new WeakMap<object, Written>();

  constructor(world: World, pods: PodRunner, port: number) {
    this.#world = world;
    this.#pods = pods;
    this.#port = port;
  }

  async register(machine: Machine, settings: NodeSettings): Promise<Node> {
    const { api, ipFamilies } = this.#world;
    const node = newNode(machine, settings, { ready: this.#ready(machine), kubeletPort: this.#port, ipFamilies });
    return api.create('/api/v1/nodes', node);
  }

  /** Returns the milliseconds until its next duty. */
  async sync(machine: Machine, settings: NodeSettings): Promise<number | void> {
    const { nodes, timing } = this.#world;
    const node = nodes.get(settings.name);
    // Like a real kubelet, it registers only when it starts: a deleted Node stays deleted.
    if (node === undefined) return;
    const written = this.#written.get(machine.state) ?? { heartbeatAt: 0 };
    this.#written.set(machine.state, written);

    const now = Date.now();
    if (now >= written.heartbeatAt + timing.heartbeatMs) {
      await this.#heartbeat(node);
      written.heartbeatAt = now;
    }
    const csiDriver = machine.behaviour !== 'no-csi' && this.#world.addOns.hasCsiPlugin(settings.name);
    if (written.csiDriver !== csiDriver) {
      await this.#registerCsi(node, machine, csiDriver);
      written.csiDriver = csiDriver;
    }
    await this.#postStatus(node, this.#ready(machine), { kubeletVersion: settings.version, bootID: machine.bootId });

    const untilFlap = machine.behaviour === 'flap' ? timing.flapMs - (Date.now() % timing.flapMs) : Infinity;
    return Math.max(0, Math.min(written.heartbeatAt + timing.heartbeatMs - Date.now(), untilFlap));
  }

  #ready({ behaviour }: Machine): boolean {
    return behaviour === 'flap'
      ? Math.floor(Date.now() / this.#world.timing.flapMs) % 2 === 0
      : behaviour !== 'not-ready';
  }

  async #heartbeat(node: Node): Promise<void> {
    const { api, timing } = this.#world;
    const { name } = node.metadata;
    const path = `/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`;
    // This field takes microseconds and nothing less.
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: name, leaseDurationSeconds: timing.leaseSeconds, renewTime };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: ownedBy(node), spec };
    // A server-side apply costs the API server several times as much as a patch.
    if (!(await api.patch(path, lease).catch(tolerate(404)))) await api.apply(path, lease);
  }

  async #registerCsi(node: Node, { server }: Machine, present: boolean): Promise<void> {
    const { api } = this.#world;
    const { name } = node.metadata;
    const driver = { name: CSI_DRIVER, nodeID: `${server.id}`, topologyKeys: [LOCATION_LABEL] };
    if (present)
      await api.patch(`/api/v1/nodes/${name}`, { metadata: { labels: { [LOCATION_LABEL]: server.location } } });
    await api.apply(`/apis/storage.k8s.io/v1/csinodes/${name}`, {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'CSINode',
      metadata: ownedBy(node),
      spec: { drivers: present ? [{ ...driver, allocatable: { count: 16 } }] : [] },
    });
  }

  /** Posts only what changed, which keeps `lastTransitionTime` true. */
  async #postStatus(
    { metadata: { name }, status = {} }: Node,
    ready: boolean,
    info: { kubeletVersion: string; bootID: string },
  ): Promise<void> {
    const volumesInUse = [...new Set(this.#pods.withClaimsOn(name).flatMap((pod) => csiVolumesOf(this.#world, pod)))];
    const posted = status.conditions?.find(({ type }) => type === 'Ready')?.status;
    const change: NodeStatus = {};
    if (posted !== (ready ? 'True' : 'False')) change.conditions = conditions(ready);
    if (!isDeepStrictEqual(status.volumesInUse ?? [], volumesInUse.sort())) change.volumesInUse = volumesInUse;
    const nodeInfo = status.nodeInfo && { ...status.nodeInfo, ...info };
    if (!isDeepStrictEqual(nodeInfo, status.nodeInfo)) change.nodeInfo = nodeInfo;
    if (Object.keys(change).length === 0) return;
    await this.#world.api.patch(`/api/v1/nodes/${name}/status`, { status: change }, 'strategic-merge');
  }
}
