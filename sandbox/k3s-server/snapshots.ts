// Where etcd snapshots lie, and the ETCDSnapshotFile objects that tell of them. No snapshot has any content.
import { createHash } from 'node:crypto';
import type { Cloud, Server } from '../hetzner/index.ts';
import { type KubeApi, tolerate } from '../kube/api.ts';
import { defineKind } from '../kube/custom-kinds.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { NodeSettings } from '../machines/k3s-config.ts';
import { ETCD_ROLE } from './member-controller.ts';

const FILES = '/apis/k3s.cattle.io/v1/etcdsnapshotfiles';
const STORAGE_NODE = 'etcd.k3s.cattle.io/snapshot-storage-node';

export type SnapshotPlace =
  | { type: 'disk'; serverId: number }
  | { type: 's3'; bucket: string }
  /** A Hetzner image of the disk that held it. */
  | { type: 'image'; imageId: number };

export interface SnapshotCopy {
  name: string;
  node: string;
  created: Date;
  place: SnapshotPlace;
}

export class Snapshots {
  readonly #cloud: Cloud;
  readonly #api: KubeApi;
  #copies: SnapshotCopy[] = [];

  constructor(cloud: Cloud, api: KubeApi) {
    this.#cloud = cloud;
    this.#api = api;
    const lose = (server: Server): void => void (this.#copies = this.#copies.filter((copy) => !isOn(server, copy)));
    cloud.events.on('rebuilt', lose).on('deleted', lose);
    cloud.events.on('imaged', (server, image) => {
      const place = { type: 'image', imageId: image.id } as const;
      this.#copies.push(...this.#copies.filter((copy) => isOn(server, copy)).map((copy) => ({ ...copy, place })));
    });
  }

  /** Those that could be restored from now, whatever the objects say. */
  existing(): SnapshotCopy[] {
    return this.#copies.filter(
      ({ place }) => place.type !== 'image' || this.#cloud.images.get(place.imageId)?.status === 'available',
    );
  }

  defineKind(): Promise<void> {
    return defineKind(this.#api, { group: 'k3s.cattle.io', kind: 'ETCDSnapshotFile', scope: 'Cluster' });
  }

  async save(server: Server, settings: NodeSettings, prefix: string): Promise<string> {
    const { name: node, config } = settings;
    const created = new Date();
    const name = `${prefix}-${node}-${Math.floor(created.getTime() / 1000)}`;
    const bucket = config['etcd-s3-bucket'];
    const places: SnapshotPlace[] = [{ type: 'disk', serverId: server.id }];
    if (usesS3(settings)) places.push({ type: 's3', bucket: typeof bucket === 'string' ? bucket : '' });
    // A second one in the same second overwrites the first.
    if (!this.#copies.some((copy) => copy.name === name && isOn(server, copy))) {
      this.#copies.push(...places.map((place) => ({ name, node, created, place })));
    }
    await this.reconcile(server, settings);
    return name;
  }

  /**
   * What a server does when it starts and after a save: it makes the objects match its own disk and S3, and deletes
   * those of Nodes that are gone. Until then, an object outlives its snapshot.
   */
  async reconcile(server: Server, settings: NodeSettings): Promise<void> {
    const list = async (path: string): Promise<KubeObject[]> =>
      (await this.#api.get<{ items: KubeObject[] }>(path)).items;
    const [stored, nodes] = await Promise.all([list(FILES), list(`/api/v1/nodes?labelSelector=${ETCD_ROLE}`)]);
    const seen = this.#copies.filter((copy) => isOn(server, copy) || (copy.place.type === 's3' && usesS3(settings)));
    const wanted = new Map(seen.map(fileOf).map((file) => [file.metadata.name, file]));
    const others = ['s3', ...nodes.map(({ metadata }) => metadata.name)].filter((name) => name !== settings.name);
    for (const { metadata } of stored) {
      const isKept = wanted.delete(metadata.name) || others.includes(metadata.labels?.[STORAGE_NODE] ?? '');
      if (!isKept) await this.#api.delete(`${FILES}/${metadata.name}`);
    }
    for (const file of wanted.values()) await this.#api.create(FILES, file).catch(tolerate(409));
  }
}

function usesS3({ config }: NodeSettings): boolean {
  return config['etcd-s3'] === true || config['etcd-s3'] === 'true';
}

function isOn({ id }: Server, { place }: SnapshotCopy): boolean {
  return place.type === 'disk' && place.serverId === id;
}

function fileOf({ name, node, created, place }: SnapshotCopy): KubeObject & { spec: object; status: object } {
  const s3 = place.type === 's3' ? { bucket: place.bucket } : undefined;
  const location = s3 ? `s3://${s3.bucket}/${name}` : `file:///var/lib/rancher/k3s/server/db/snapshots/${name}`;
  const digest = createHash('sha256').update(`${node}${location}`).digest('hex').slice(0, 6);
  return {
    apiVersion: 'k3s.cattle.io/v1',
    kind: 'ETCDSnapshotFile',
    metadata: {
      name: `${s3 ? 's3' : 'local'}-${name.toLowerCase().replace(/[^a-z\d-]/g, '-')}-${digest}`,
      labels: { [STORAGE_NODE]: s3 ? 's3' : node },
    },
    spec: { snapshotName: name, nodeName: node, location, s3 },
    status: { readyToUse: true, creationTime: created.toISOString().replace(/\.\d+/, ''), size: '4194304' },
  };
}
