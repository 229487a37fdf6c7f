// In a created cluster, Hetzner's controllers work only once their charts are installed.
import { Informer } from '../kube/informer.ts';
import type { Kinds } from '../kube/objects.ts';
import type { ClusterNodes } from '../machines/cluster-nodes.ts';
import { runHelmController } from './helm-controller.ts';
import { HetznerPods } from './hetzner-pods.ts';
import { runProvisioner } from './provisioner.ts';

/** Call it before `nodes` starts. `volumeIds` gets the ID of each volume that the CSI driver makes. */
export async function startAddOns(
  nodes: ClusterNodes,
  { hcloudToken, hasHelm }: { hcloudToken: string; hasHelm: boolean },
): Promise<{ volumeIds: ReadonlySet<number> }> {
  const { world } = nodes;
  const secrets = new Informer<Kinds['Secret']>(world.api, '/api/v1/secrets');
  const pods = new HetznerPods(nodes, secrets, hcloudToken);
  const [helm] = await Promise.all([hasHelm ? runHelmController(world) : undefined, secrets.start(world.signal)]);
  world.addOns = {
    cloudController: () => pods.cloudController(),
    hasCsiController: () => pods.csiController() !== undefined,
    hasCsiPlugin: (nodeName) => pods.hasCsiPlugin(nodeName),
    isFailing: (pod) => pods.isFailing(pod),
    beforeExit: async (pod) => helm?.install(pod),
  };
  return { volumeIds: runProvisioner(world, () => pods.csiController()) };
}
