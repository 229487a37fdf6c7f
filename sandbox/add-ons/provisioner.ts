// Plays the part of Hetzner's CSI controller that makes volumes for claims, and deletes them again.
import type { Volume } from '../hetzner/index.ts';
import { tolerate } from '../kube/api.ts';
import { type Claim, keyOf, type Kinds, type PersistentVolume } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import { CSI_DRIVER, LOCATION_LABEL } from '../machines/csi.ts';
import type { World } from '../machines/world.ts';
import type { CsiSettings } from './hetzner-pods.ts';

const VOLUMES = '/api/v1/persistentvolumes';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';
const RETRY_MS = 500;
const MIN_SIZE_GB = 10;
const BYTES: Record<string, number> = { M: 1e6, G: 1e9, T: 1e12, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

/** `controller` gives undefined while it does not work. Returns the IDs of the volumes that it has made, as they come. */
export function runProvisioner(world: World, controller: () => CsiSettings | undefined): ReadonlySet<number> {
  const made = new Set<number>();

  const claims = new WorkQueue<string>(world.signal, async (key): Promise<number | void> => {
    const claim = world.claims.get(key);
    if (claim === undefined || claim.spec?.volumeName || claim.metadata.deletionTimestamp) return;
    const { annotations = {} } = claim.metadata;
    const nodeName = annotations['volume.kubernetes.io/selected-node'];
    if (annotations['volume.kubernetes.io/storage-provisioner'] !== CSI_DRIVER || nodeName === undefined) return;
    const [settings, location] = [controller(), world.nodes.get(nodeName)?.metadata.labels?.[LOCATION_LABEL]];
    if (settings === undefined || location === undefined) return RETRY_MS;
    const classPath = `/apis/storage.k8s.io/v1/storageclasses/${claim.spec?.storageClassName}`;
    const { reclaimPolicy } = await world.api.get<Kinds['StorageClass']>(classPath);
    const volume = volumeFor(world, claim, location, settings);
    made.add(volume.id);
    await world.api.create(VOLUMES, persistentVolumeOf(claim, volume, reclaimPolicy)).catch(tolerate(409));
  });

  const volumes = new WorkQueue<string>(world.signal, async (name): Promise<number | void> => {
    const { metadata, spec, status } = world.volumes.get(name) ?? {};
    const isReclaimed = status?.phase === 'Released' && spec?.persistentVolumeReclaimPolicy === 'Delete';
    if (!isReclaimed || metadata?.annotations?.[PROVISIONED_BY] !== CSI_DRIVER) return;
    const volume = world.cloud.volumes.get(Number(spec.csi?.volumeHandle));
    if (controller() === undefined || volume?.server || volume?.protection.delete) return RETRY_MS;
    if (volume) world.cloud.volumes.delete(volume.id);
    await world.api.delete(`${VOLUMES}/${name}`);
  });

  world.claims.onChange((claim) => claims.add(keyOf(claim)));
  world.volumes.onChange((volume) => volumes.add(keyOf(volume)));
  return made;
}

function volumeFor(
  { cloud }: World,
  { metadata, spec }: Claim,
  location: string,
  { extraLabels }: CsiSettings,
): Volume {
  const name = `pvc-${metadata.uid}`;
  const [, amount = '0', unit = ''] = /^([\d.]+)(\w*)$/.exec(spec?.resources?.requests?.storage ?? '') ?? [];
  const size = Math.max(MIN_SIZE_GB, Math.ceil((Number(amount) * (BYTES[unit] ?? 1)) / 2 ** 30));
  const own = { 'pv-name': name, 'pvc-name': metadata.name, 'pvc-namespace': metadata.namespace ?? '' };
  const labels = { 'managed-by': 'csi-driver', ...extraLabels, ...own };
  return cloud.volumes.find(name) ?? cloud.addVolume({ name, size, location, labels });
}

function persistentVolumeOf(
  { metadata, spec }: Claim,
  volume: Volume,
  reclaimPolicy: string | undefined,
): PersistentVolume {
  const matchExpressions = [{ key: LOCATION_LABEL, operator: 'In', values: [volume.location] }];
  return {
    metadata: { name: volume.name, annotations: { [PROVISIONED_BY]: CSI_DRIVER } },
    spec: {
      accessModes: spec?.accessModes,
      volumeMode: spec?.volumeMode,
      storageClassName: spec?.storageClassName,
      capacity: { storage: `${volume.size}Gi` },
      persistentVolumeReclaimPolicy: reclaimPolicy,
      claimRef: {
        kind: 'PersistentVolumeClaim',
        namespace: metadata.namespace,
        name: metadata.name,
        uid: metadata.uid,
      },
      csi: { driver: CSI_DRIVER, volumeHandle: `${volume.id}`, fsType: 'ext4' },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  };
}
