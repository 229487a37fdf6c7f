import { isDeepStrictEqual } from 'node:util';
import type { Server } from '../hetzner/index.ts';
import { isReady, type Node } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { KUBELET_ADDRESS_TYPE } from '../programs/control-plane-flags.ts';
import { type AddressSettings, PROVIDED_IP, reportedAddresses, withProvidedFirst } from './addresses.ts';
import { UNINITIALIZED_TAINT } from './node-object.ts';
import type { World } from './world.ts';

const INSTANCE_TYPE = 'node.kubernetes.io/instance-type';
const ZONES: Record<string, string> = { fsn1: 'fsn1-dc14', nbg1: 'nbg1-dc3', hel1: 'hel1-dc2' };

export interface CloudControllerSettings extends AddressSettings {
  /** Whether it deletes NotReady Nodes whose server is gone. */
  deletesNodes: boolean;
}

/** Plays Hetzner's cloud controller manager. The queue's keys are node names. */
export function runCloudController(world: World, settings: Readonly<CloudControllerSettings>): WorkQueue<string> {
  const queue = new WorkQueue<string>(world.signal, async (name) => {
    const node = world.nodes.get(name);
    if (node === undefined || world.addOns.cloudController() === undefined) return;
    const server = serverOf(world, node);
    if (server === undefined) {
      if (settings.deletesNodes && !isReady(node) && serverIdOf(node) !== undefined) {
        await world.api.delete(`/api/v1/nodes/${name}`);
      }
    } else if (node.spec?.taints?.some(isUninitialized)) {
      const addressed =
        world.behaviourOf(server) !== 'uninitialized' && (await setAddresses(world, node, server, settings));
      if (addressed) await world.api.patch(`/api/v1/nodes/${name}`, initialization(addressed, server));
    } else if (node.metadata.labels?.[INSTANCE_TYPE] === server.serverType.name) {
      // The real one does this every five minutes.
      await setAddresses(world, node, server, settings);
    }
  });
  world.nodes.onChange((node) => queue.add(node.metadata.name));
  return queue;
}

function serverIdOf({ spec }: Node): number | undefined {
  const id = /^hcloud:\/\/(\d+)$/.exec(spec?.providerID ?? '')?.[1];
  return id === undefined ? undefined : Number(id);
}

/** By provider ID; by name only for a Node that has none. */
function serverOf({ cloud }: World, node: Node): Server | undefined {
  if (node.spec?.providerID) return cloud.servers.get(serverIdOf(node) ?? NaN);
  return [...cloud.servers.values()].find(({ name }) => name === node.metadata.name);
}

/** Gives the Node as it then is, or undefined if its kubelet's address is not among those reported. */
async function setAddresses(
  { api }: World,
  node: Node,
  server: Server,
  settings: AddressSettings,
): Promise<Node | undefined> {
  const { name, annotations, resourceVersion } = node.metadata;
  const reported = withProvidedFirst(reportedAddresses(server, settings), annotations?.[PROVIDED_IP]?.split(',') ?? []);
  if (reported === undefined) return undefined;
  // The sandbox's API server reaches a kubelet by this address alone.
  const forLogs = node.status?.addresses?.filter(({ type }) => type === KUBELET_ADDRESS_TYPE) ?? [];
  const addresses = [...reported, ...forLogs];
  if (isDeepStrictEqual(addresses, node.status?.addresses)) return node;
  return api.patch<Node>(`/api/v1/nodes/${name}/status`, { metadata: { resourceVersion }, status: { addresses } });
}

function isUninitialized({ key }: { key: string }): boolean {
  return key === UNINITIALIZED_TAINT;
}

function initialization(node: Node, { id, location, serverType }: Server): object {
  return {
    metadata: {
      // The patch replaces the whole list of taints, which others change too.
      resourceVersion: node.metadata.resourceVersion,
      labels: {
        [INSTANCE_TYPE]: serverType.name,
        'topology.kubernetes.io/region': location,
        'topology.kubernetes.io/zone': ZONES[location] ?? `${location}-dc1`,
      },
    },
    spec: { providerID: `hcloud://${id}`, taints: node.spec?.taints?.filter((taint) => !isUninitialized(taint)) },
  };
}
