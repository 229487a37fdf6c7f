// Writes what a first converge would leave: the record, and for each host a server and a Node. A converge costs a
// second of CPU, and most tests only need its result. seed.test.ts shows that the two are the same.
import { randomUUID } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import type { Pool } from '../../contract/spec/pool.ts';
import { parseSpec, type WrittenSpec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { hostName } from '../../contract/stored/names.ts';
import { RECORD, RECORD_FORMAT } from '../../contract/stored/record.ts';
import { renderUserData } from '../../domain/bootstrap/user-data.ts';
import { digestLabels, sshKeysLabel, templateOf } from '../../domain/host/drift.ts';
import { ownerLabels } from '../../domain/host/hosts.ts';
import { nodeChanges } from '../../domain/host/in-place.ts';
import { ipFamiliesOf } from '../../domain/host/node-addresses.ts';
import { withSpec, withState } from '../../domain/pool/record.ts';
import { NODES } from '../../kubernetes/kinds.ts';
import { readUserData } from '../../sandbox/machines/k3s-config.ts';
import type { Rig } from './rig.ts';

/** Whether the spec asks for nothing but plain hosts. */
export function canSeed(rig: Rig, written: WrittenSpec) {
  const { pools, limits } = parseSpec(written);
  const isPlain = (pool: Pool) =>
    pool.volumes.length + pool.hooks.postJoin.length + pool.startupTaints.length === 0 &&
    pool.image.by === 'name' &&
    pool.publicNet.ipv4 &&
    pool.publicNet.ipv6 &&
    !(pool.spread || pool.subnet) &&
    pool.serverTypes.every((type) => rig.cloud.serverTypes.find(type)?.architecture === 'x86');
  const isUntouched = rig.proxy.log.length === 0 && rig.servers().length === 0;
  return isUntouched && !limits && Object.values(pools).every(isPlain);
}

export async function seed(rig: Rig, written: WrittenSpec) {
  const { cloud, kube } = rig;
  const spec = parseSpec(written);
  const network = cloud.networks.require(spec.hetzner.network);
  const firewalls = spec.hetzner.firewalls.map((name) => cloud.firewalls.require(name).id);
  const identity = { cluster: spec.name, clusterUid: (await kube.get('Namespace', 'kube-system'))!.metadata.uid! };
  let record = withSpec(undefined, { written, cluster: spec.name, networkId: network.id }, []);

  async function addHost(poolName: string, pool: Pool, image: number, location: string) {
    const host = hostName(spec.name, poolName, randomUUID());
    const { k3sVersion } = rig;
    const facts = {
      token: 'spent',
      networkRange: network.ipRange,
      ipFamilies: ipFamiliesOf([]),
      volumes: [],
      secretFiles: [],
    };
    const userData = renderUserData({ spec, poolName, pool, host, k3sVersion, ...facts });
    const labels = {
      ...pool.serverLabels,
      ...ownerLabels(identity, poolName),
      ...digestLabels(templateOf(spec, pool, { x86: image }), k3sVersion),
      ...sshKeysLabel(templateOf(spec, pool, {})),
      [LABEL.scaleUp]: 'true',
      [LABEL.image]: `${image}`,
      [LABEL.state]: 'member',
    };
    const order = { serverType: pool.serverTypes[0], location, image, firewalls, sshKeys: spec.hetzner.sshKeys };
    const server = cloud.addServer({ name: host, labels, userData, network: network.id, ...order });
    const joined = NODES.schema.parse(await rig.machines.adopt(server, readUserData(userData)));
    const { taints, ...metadata } = nodeChanges(joined, { cluster: spec.name, poolName, pool, firewalls }, 'member')!;
    await kube.api.patch(`/api/v1/nodes/${host}`, { metadata, spec: { taints } });
    await rig.until(() => kube.get('CSINode', host));
  }

  const hosts = Object.entries(spec.pools).flatMap(([name, pool]) => {
    const { id } = cloud.images.all().find((each) => each.name === pool.image.name && each.architecture === 'x86')!;
    record = withState(record, name, () => ({ pins: { x86: { id, approved: true } } }));
    const { count, locations } = pool;
    return Array.from({ length: count }, (_, index) => addHost(name, pool, id, locations[index % locations.length]));
  });
  const metadata = { name: RECORD.name, labels: { [LABEL.cluster]: spec.name } };
  const configMap = { metadata, data: { [RECORD.key]: stringify(RECORD_FORMAT.toStored(record)) } };
  await Promise.all([...hosts, kube.api.create(`/api/v1/namespaces/${RECORD.namespace}/configmaps`, configMap)]);
}
