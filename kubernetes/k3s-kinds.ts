// The kinds that k3s adds.

import { z } from 'zod';
import type { EtcdSnapshot, HelmChart } from '../domain/objects/kubernetes.ts';
import { kind } from './kinds.ts';
import { type Kind, time } from './wire.ts';

export const ETCD_SNAPSHOTS: Kind<EtcdSnapshot> = kind(
  '/apis/k3s.cattle.io/v1',
  'etcdsnapshotfiles',
  {
    spec: z.object({ snapshotName: z.string(), nodeName: z.string(), s3: z.object({}).nullish() }),
    status: z.object({ readyToUse: z.boolean().nullish(), creationTime: time.nullish() }).prefault({}),
  },
  ({ spec, status }): EtcdSnapshot => ({
    name: spec.snapshotName,
    place: spec.s3 ? { is: 's3' } : { is: 'disk', node: spec.nodeName },
    taken: status.creationTime ?? 0,
    isReady: status.readyToUse === true,
  }),
);

const optionalText = z.string().default('');
const flag = z.boolean().default(false);

export const HELM_CHARTS: Kind<HelmChart> = kind(
  '/apis/helm.cattle.io/v1',
  'helmcharts',
  {
    spec: z.object({
      repo: z.string().optional(),
      chart: optionalText,
      version: optionalText,
      targetNamespace: optionalText,
      bootstrap: flag,
      createNamespace: flag,
      valuesContent: optionalText,
    }),
  },
  ({ spec }) => ({ spec }),
);
