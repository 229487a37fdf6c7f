import type { Volume } from '../hetzner/index.ts';
import type { Pod, VolumeAttachment } from '../kube/objects.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { World } from './world.ts';

export const CSI_DRIVER = 'csi.hetzner.cloud';
export const LOCATION_LABEL = 'csi.hetzner.cloud/location';
const FINALIZER = 'external-attacher/csi-hetzner-cloud';
const ATTACH_RETRY_MS = 1000;

export function claimKeysOf({ metadata, spec }: Pod): string[] {
  const claims = spec?.volumes?.flatMap((volume) => volume.persistentVolumeClaim ?? []) ?? [];
  return claims.map(({ claimName }) => `${metadata.namespace}/${claimName}`);
}

/** A pod's Hetzner volumes, by the names that a Node's status gives them. */
export function csiVolumesOf(world: World, pod: Pod): string[] {
  return claimKeysOf(pod).flatMap((key) => {
    const csi = world.volumes.get(world.claims.get(key)?.spec?.volumeName ?? '')?.spec?.csi;
    return csi?.driver === CSI_DRIVER ? [`kubernetes.io/csi/${CSI_DRIVER}^${csi.volumeHandle}`] : [];
  });
}

/** Plays the CSI controller: carries out, in the cloud, the VolumeAttachments that Kubernetes makes and deletes. */
export function runAttacher(world: World): void {
  const queue = new WorkQueue<string>(world.signal, async (name) => {
    const attachment = world.attachments.get(name);
    if (attachment?.spec.attacher !== CSI_DRIVER) return;
    if (!world.addOns.hasCsiController()) return ATTACH_RETRY_MS;
    if (attachment.metadata.deletionTimestamp !== undefined) return detach(world, attachment);
    if (!attachment.status?.attached) return attach(world, attachment);
  });
  world.attachments.onChange((attachment) => queue.add(attachment.metadata.name));
}

async function attach(world: World, attachment: VolumeAttachment): Promise<number | void> {
  const path = pathOf(attachment);
  if (!attachment.metadata.finalizers?.includes(FINALIZER)) {
    await world.api.patch(path, { metadata: { finalizers: [FINALIZER] } });
    return;
  }
  const volume = volumeOf(world, attachment);
  const server = world.machineOf(attachment.spec.nodeName)?.server;
  if (volume === undefined || server === undefined || (volume.server ?? server.id) !== server.id)
    return ATTACH_RETRY_MS;
  world.cloud.attachVolume(volume.id, server.id);
  await world.api.patch(`${path}/status`, { status: { attached: true } });
}

async function detach(world: World, attachment: VolumeAttachment): Promise<void> {
  const volume = volumeOf(world, attachment);
  const server = world.machineOf(attachment.spec.nodeName)?.server;
  if (volume !== undefined && volume.server === server?.id) world.cloud.detachVolume(volume.id);
  const finalizers = attachment.metadata.finalizers?.filter((finalizer) => finalizer !== FINALIZER);
  await world.api.patch(pathOf(attachment), { metadata: { finalizers } });
}

function volumeOf(world: World, { spec }: VolumeAttachment): Volume | undefined {
  const handle = world.volumes.get(spec.source.persistentVolumeName ?? '')?.spec?.csi?.volumeHandle;
  return world.cloud.volumes.get(Number(handle));
}

function pathOf({ metadata }: VolumeAttachment): string {
  return `/apis/storage.k8s.io/v1/volumeattachments/${metadata.name}`;
}
