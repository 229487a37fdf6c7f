// Makes clusters and pods from a seed, and holds the scheduling model to what kube-scheduler does with them.
import fc from 'fast-check';
import type { Pod } from '../../domain/objects/kubernetes.ts';
import { filterOf } from '../../domain/scheduling/plugins.ts';
import { Simulation } from '../../domain/scheduling/simulation.ts';
import { snapshotOf } from '../../domain/scheduling/snapshot.ts';
import { NODES, PODS, VOLUMES } from '../../kubernetes/kinds.ts';
import { expect, hetznerClaim, pod, type Rig, test } from '../harness/index.ts';

const SEED = Number(process.env.SCHEDULING_SEED ?? 18);
const CLUSTERS = Number(process.env.SCHEDULING_CLUSTERS ?? 4);
const PODS_EACH = 25;
const HOSTS = { a: ['cx23', 'fsn1'], b: ['cx33', 'fsn1'], c: ['cax11', 'nbg1'], d: ['cx33', 'hel1'] };
const [HOSTNAME, ZONE, FUSE] = ['kubernetes.io/hostname', 'topology.kubernetes.io/zone', 'example.com/fuse'];

const one = fc.constantFrom;
const seldom = <T>(arbitrary: fc.Arbitrary<T>, oneIn = 4) =>
  fc.oneof({ weight: oneIn - 1, arbitrary: fc.constant(undefined) }, arbitrary);
const some = <T>(arbitrary: fc.Arbitrary<T>) => fc.array(arbitrary, { minLength: 1, maxLength: 2 });
const group = one('x', 'y', 'z');
const topologyKey = one(HOSTNAME, ZONE, 'rack');
const labelSelector = fc.oneof(
  fc.record({ matchLabels: fc.record({ group }) }),
  fc.record({
    matchExpressions: some(fc.record({ key: one('group'), operator: one('In', 'NotIn'), values: some(group) })),
  }),
);

const nodeSettings = fc.record({
  labels: fc.record({ rack: one('1', '2', '3', null), disk: one('ssd', null) }),
  taints: seldom(
    fc.record({ key: one('dedicated'), value: one('a', 'b'), effect: one('NoSchedule', 'PreferNoSchedule') }),
    3,
  ),
  fuse: one('0', '1', '2'),
  unschedulable: seldom(fc.constant(true), 10),
});

const container = fc.record({
  image: one('simulated'),
  resources: fc.record({
    requests: fc.record({ cpu: one('0', '100m', '250m', '1', '1500m'), memory: one('0', '300Mi', '1.5Gi', '3G') }),
    limits: seldom(fc.constant({ [FUSE]: '1' }), 10),
  }),
});
const nodeRequirement = fc.oneof(
  fc.record({ key: one('rack'), operator: one('In', 'NotIn', 'Gt', 'Lt'), values: one(['1'], ['2']) }),
  fc.record({ key: one('disk'), operator: one('Exists', 'DoesNotExist') }),
  fc.record({ key: one('kubernetes.io/arch'), operator: one('In'), values: one(['amd64'], ['arm64']) }),
);
const required = <T>(arbitrary: fc.Arbitrary<T>) =>
  fc.record({ requiredDuringSchedulingIgnoredDuringExecution: arbitrary });
const podTerm = fc.record({
  labelSelector,
  topologyKey,
  namespaces: seldom(one(['default'], ['fleetwright'])),
  namespaceSelector: seldom(fc.constant({}), 8),
});

const podOptions = fc.record({
  namespace: one('default', 'default', 'default', 'fleetwright'),
  labels: fc.record({ group }),
  claim: seldom(one('fsn1', 'nbg1'), 10),
  port: seldom(
    fc.record({
      containerPort: one(80),
      hostPort: one(80),
      protocol: one('TCP', 'UDP'),
      hostIP: one(undefined, '10.0.0.1', '10.0.0.2'),
    }),
  ),
  main: container,
  init: seldom(some(fc.tuple(container, one(undefined, 'Always')))),
  spec: fc.record({
    nodeSelector: seldom(one({ disk: 'ssd' }, { rack: '1' }), 8),
    tolerations: seldom(one([{ key: 'dedicated', value: 'a' }], [{ key: 'dedicated', operator: 'Exists' }]), 2),
    affinity: fc.record({
      nodeAffinity: seldom(
        required(fc.record({ nodeSelectorTerms: some(fc.record({ matchExpressions: some(nodeRequirement) })) })),
      ),
      podAffinity: seldom(required(some(podTerm)), 6),
      podAntiAffinity: seldom(required(some(podTerm)), 8),
    }),
    topologySpreadConstraints: seldom(
      fc.uniqueArray(
        fc.record({
          labelSelector,
          topologyKey,
          maxSkew: one(1, 2),
          minDomains: one(undefined, 3),
          whenUnsatisfiable: one('DoNotSchedule'),
          nodeAffinityPolicy: one('Honor', 'Ignore'),
          nodeTaintsPolicy: one('Honor', 'Ignore'),
        }),
        { minLength: 1, maxLength: 2, selector: (each) => each.topologyKey },
      ),
      3,
    ),
  }),
});

/** Gives the pod once the scheduler has placed it, or has given up. */
async function tried(rig: Rig, manifest: ReturnType<typeof pod>) {
  await rig.kube.apply(manifest);
  return rig.until(async () => {
    const seen = PODS.schema.parse(
      await rig.kube.get('Pod', `${manifest.metadata.namespace}/${manifest.metadata.name}`),
    );
    return (seen.node !== undefined || seen.unschedulable) && seen;
  });
}

const remove = (rig: Rig, { namespace, name }) =>
  rig.kube.api.delete(`/api/v1/namespaces/${namespace}/pods/${name}`, { gracePeriodSeconds: 0 });

test(
  'on seeded clusters and pods, the model and kube-scheduler agree',
  { timeout: 120_000 + CLUSTERS * 60_000 },
  async ({ rig }) => {
    await Promise.all(
      Object.entries(HOSTS).map(([name, [serverType, location]]) => rig.addHost(name, { serverType, location })),
    );
    await rig.deploy(
      ...['fsn1', 'nbg1'].map((name) => hetznerClaim({ name, volume: rig.cloud.addVolume({ name, location: name }) })),
    );
    const volumes = (await rig.kube.list('PersistentVolume')).map((each) => VOLUMES.schema.parse(each));
    const scenes = fc.record({
      nodes: fc.array(nodeSettings, { minLength: 4, maxLength: 4 }),
      pods: fc.array(podOptions, { minLength: PODS_EACH, maxLength: PODS_EACH }),
    });
    const outcomes = { placed: 0, refused: 0 };

    for (const [round, scene] of fc.sample(scenes, { seed: SEED, numRuns: CLUSTERS, unbiased: true }).entries()) {
      for (const [index, name] of Object.keys(HOSTS).entries()) {
        const { labels, taints, fuse, unschedulable = false } = scene.nodes[index];
        await rig.kube.api.patch(`/api/v1/nodes/${name}/status`, {
          status: { capacity: { [FUSE]: fuse }, allocatable: { [FUSE]: fuse } },
        });
        await rig.kube.patch('Node', name, {
          metadata: { labels: { ...labels, round: `${round}-${name}` } },
          spec: { taints: taints ? [taints] : [], unschedulable },
        });
      }
      // The scheduler hears of Nodes in order, so it has seen them all once it has seen the last.
      const barrier = pod({
        name: `barrier-${round}`,
        podSpec: { nodeSelector: { round: `${round}-d` }, tolerations: [{ operator: 'Exists' }] },
      });
      await rig.kube.apply(barrier);
      await rig.until(async () => (await tried(rig, barrier)).node);
      await remove(rig, barrier.metadata);

      const nodes = (await rig.kube.list('Node')).map((each) => NODES.schema.parse(each));
      const residents: Pod[] = [];
      for (const [index, { namespace, labels, claim, port, main, init = [], spec }] of scene.pods.entries()) {
        const containers = [{ name: 'main', ...main, ports: port && [port] }];
        const initContainers = init.map(([each, restartPolicy], at) => ({
          name: `init-${at}`,
          ...each,
          restartPolicy,
        }));
        const claims = claim && namespace === 'default' ? [claim] : [];
        const real = await tried(
          rig,
          pod({
            name: `p-${round}-${index}`,
            namespace,
            labels,
            claims,
            podSpec: { containers, initContainers, ...spec },
          }),
        );

        const snapshot = snapshotOf({ nodes, pods: residents, volumes, csiNodes: [], poolVolumes: () => 0 });
        const [plain, indexed] = [snapshot, new Simulation(snapshot)].map((each) =>
          each.nodes.filter((node) => !filterOf(real, each)(node)).map(({ name }) => name),
        );
        const about = `Seed ${SEED}, cluster ${round}, pod ${index}: ${real.waiting}\n${JSON.stringify(scene.pods[index])}`;
        expect(indexed, about).toEqual(plain);
        expect(plain, about).toEqual(real.node ? expect.arrayContaining([real.node]) : []);

        outcomes[real.node ? 'placed' : 'refused']++;
        if (real.node) residents.push(real);
        else await remove(rig, real);
      }
      await Promise.all(residents.map((each) => remove(rig, each)));
    }
    if (process.env.SCHEDULING_CLUSTERS) console.log(outcomes);
    expect(Math.min(outcomes.placed, outcomes.refused)).toBeGreaterThan((CLUSTERS * PODS_EACH) / 5);
  },
);
