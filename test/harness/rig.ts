import type { NewServer } from '../../sandbox/hetzner/index.ts';
import { type Adoption, CLUSTER, type Manifest } from '../../sandbox/index.ts';
import { createDriver } from './driver.ts';
import { revoke } from './rbac.ts';
import { deploy } from './settled.ts';
import { buildSpec, type SpecOverrides } from './spec.ts';
import type { Stage } from './stage.ts';
import { restartApiServer } from './suite-client.ts';

export type Rig = ReturnType<typeof createRig>;

/** All that a test needs. docs/sandbox.md has a tour. */
export function createRig(stage: Stage, firstWorkerIs: 'shared' | 'own') {
  const { plane, kube, simulation, world, observer } = stage;
  const { hetzner, machines } = simulation;
  const driver = createDriver({ ...stage, checkResult: observer.checkResult.bind(observer) }, firstWorkerIs);

  // Spreading the driver would freeze its getters.
  return Object.assign(driver, {
    kube,
    machines,
    hetzner,
    cloud: hetzner.cloud,
    observer,
    plane,
    agentToken: simulation.agentToken,
    serverToken: simulation.serverToken,
    embeddedEtcd: simulation.embeddedEtcd,
    k3sVersion: simulation.k3sVersion,

    spec: (overrides?: SpecOverrides) => buildSpec(simulation.k3sVersion, overrides, simulation.embeddedEtcd?.spec),
    inventory: () => world.inventory(),
    record: () => world.record(),
    /** Ours, oldest first. */
    servers: (pool?: string) => world.servers(pool),
    revoke: (verb: string, resource: string) => revoke(kube, verb, resource),
    restartApiServer: () =>
      observer.duringOutage(() => plane.own?.programs.restartApiServer() ?? restartApiServer(plane)),

    deploy: (...manifests: (Manifest | Manifest[])[]) => deploy(kube, manifests.flat()),

    /** The pods of a workload from workloads.ts. */
    pods: (app: string) => kube.list('Pod', { labelSelector: `app=${app}` }),

    /** A Ready host that fleetwright did not make. */
    async addHost(name: string, server: Partial<NewServer> = {}, adoption?: Adoption) {
      const defaults = { serverType: 'cx33', location: 'fsn1', image: 'ubuntu-24.04', network: CLUSTER };
      const added = hetzner.cloud.addServer({ name, ...defaults, ...server });
      await machines.adopt(added, adoption);
      return added;
    },
  });
}
