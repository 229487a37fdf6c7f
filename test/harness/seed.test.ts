import { expect, test, withRig } from './index.ts';
import type { Rig } from './rig.ts';
import { canSeed, seed } from './seed.ts';

const overrides = {
  pools: {
    web: { count: 2, locations: ['fsn1', 'nbg1'], labels: { tier: 'web' }, serverLabels: { team: 'a' } },
    db: { count: 1, serverTypes: ['cpx32'], taints: ['db=true:NoSchedule'] },
    none: { count: 0 },
  },
};

/** All that fleetwright leaves in the two APIs, without the names and IDs that differ from run to run. */
async function stateOf(rig: Rig) {
  const hosts = rig.servers().map(async (server) => {
    const { metadata, spec } = (await rig.kube.get('Node', server.name))!;
    const { name, serverType, location, image, labels, privateNet, primaryIps, userData, status } = server;
    const firewalls = rig.cloud.firewalls.all().filter(({ servers }) => servers.has(server.id));
    return JSON.stringify({
      server: [serverType.name, location, image.id, status, privateNet.length, primaryIps.length, firewalls.length],
      labels: [labels, metadata.labels, metadata.annotations].map((each) => Object.entries(each).sort()),
      taints: spec.taints,
      userData: userData.replace(/"?\b(spent|K10[\w:.]+)"?/, 'TOKEN'),
    })
      .replaceAll(name, 'HOST')
      .replaceAll(privateNet[0].ip, 'IP');
  });
  const { metadata, data } = (await rig.kube.get('ConfigMap', 'kube-system/fleetwright'))!;
  const { servers, ...leftovers } = await rig.inventory();
  return {
    hosts: (await Promise.all(hosts)).sort(),
    servers: servers.length,
    leftovers,
    labels: metadata.labels,
    // A seeded spec has no revision, like one that 0.1.0 stored.
    record: data['record.json'],
  };
}

test('a seeded fleet is what a converge leaves', async ({ plane }) => {
  const states = [];
  for (const make of [seed, (rig: Rig, spec: object) => rig.converge(spec)]) {
    const use = async (rig: Rig) => {
      expect(canSeed(rig, rig.spec(overrides))).toBe(true);
      await make(rig, rig.spec(overrides));
      states.push(await stateOf(rig));
    };
    await withRig(plane, use, () => {});
  }
  expect(states[0].servers).toBe(3);
  expect(states[0]).toEqual(states[1]);
});
