// What a created cluster runs beside k3s: the HelmCharts that k3s installs, and the Secrets that those read.

import { stringify } from 'yaml';
import type { Problem } from '../../contract/failures.ts';
import { CLOUD_CONTROLLER_CHART, CSI_CHART } from '../../contract/spec/created.ts';
import { S3_SECRET } from '../../contract/spec/effective.ts';
import type { Spec } from '../../contract/spec/spec.ts';
import { LABEL } from '../../contract/stored/labels.ts';
import { HCLOUD_SECRET, HOME_NAMESPACE } from '../../contract/stored/names.ts';
import type { Labels } from '../../contract/values.ts';
import { toYaml11 } from '../bootstrap/yaml-1-1.ts';
import type { HelmChart } from '../objects/kubernetes.ts';

const HETZNER_CHARTS = 'https://charts.hetzner.cloud';

/** For a new cluster. One that has a chart keeps its version until the spec names another. */
const PINNED = { [CLOUD_CONTROLLER_CHART]: '1.35.0', [CSI_CHART]: '2.22.1' };

export interface AddOnInput {
  spec: Spec;
  clusterUid: string;
  installed: readonly HelmChart[];
}

export function wantedCharts({ spec, clusterUid, installed }: AddOnInput): Pick<HelmChart, 'name' | 'spec'>[] {
  // Only with `bootstrap` does the installing Job run on a Node that the cloud controller has yet to initialize.
  const ofHetzner = (
    name: keyof typeof PINNED,
    version: string | undefined,
    values: object,
  ): Pick<HelmChart, 'name' | 'spec'> => ({
    name,
    spec: {
      repo: HETZNER_CHARTS,
      chart: name,
      version: version ?? installed.find((each) => each.name === name)?.spec.version ?? PINNED[name],
      targetNamespace: HOME_NAMESPACE,
      bootstrap: true,
      createNamespace: false,
      valuesContent: stringify(values),
    },
  });
  const [podRange] = String(spec.controlPlane?.k3sConfig['cluster-cidr'] ?? '10.42.0.0/16').split(',');
  return [
    ofHetzner(CLOUD_CONTROLLER_CHART, spec.addOns?.cloudController, {
      networking: { enabled: true, clusterCIDR: podRange },
      env: {
        // Flannel carries the pods' traffic itself.
        HCLOUD_NETWORK_ROUTES_ENABLED: { value: 'false' },
        // The firewall keeps a load balancer from the hosts' public addresses.
        HCLOUD_LOAD_BALANCERS_USE_PRIVATE_IP: { value: 'true' },
        HCLOUD_LOAD_BALANCERS_LOCATION: { value: spec.controlPlane?.locations[0] },
      },
    }),
    ofHetzner(CSI_CHART, spec.addOns?.csi, { controller: { volumeExtraLabels: { [LABEL.madeFor]: clusterUid } } }),
    ...(spec.addOns?.charts ?? []).map(({ name, repo, chart = name, version, namespace = name, values }) => ({
      name,
      // Helm reads YAML 1.1.
      spec: {
        repo,
        chart,
        version,
        targetNamespace: namespace,
        bootstrap: false,
        createNamespace: true,
        valuesContent: toYaml11(values),
      },
    })),
  ];
}

export interface WorkerSecrets {
  hcloudToken: string;
  s3Keys: { accessKey: string; secretKey: string } | undefined;
}

export interface WantedSecret {
  name: string;
  type: string;
  data: Labels;
}

export function missingS3Keys({ etcdSnapshots }: Spec, { s3Keys }: WorkerSecrets): Problem | undefined {
  if (!etcdSnapshots || s3Keys) return undefined;
  return {
    type: 'InvalidSpec',
    message: 'The spec sends etcd snapshots to S3, and the worker has no keys for that.',
    advice: 'Give the worker FLEETWRIGHT_S3_ACCESS_KEY and FLEETWRIGHT_S3_SECRET_KEY. Then start the run again.',
  };
}

/** These hold the worker's secrets: keep them out of logs, errors and histories. */
export function wantedSecrets(
  { name, etcdSnapshots }: Spec,
  networkId: number,
  { hcloudToken, s3Keys }: WorkerSecrets,
): WantedSecret[] {
  const hcloud = { name: HCLOUD_SECRET, type: 'Opaque', data: { token: hcloudToken, network: String(networkId) } };
  if (!etcdSnapshots || !s3Keys) return [hcloud];
  const { endpoint, bucket, region = 'us-east-1', folder = name } = etcdSnapshots.s3;
  const settings = { endpoint, bucket, region, folder, 'access-key': s3Keys.accessKey, 'secret-key': s3Keys.secretKey };
  const data = Object.fromEntries(Object.entries(settings).map(([key, value]) => [`etcd-s3-${key}`, value]));
  return [hcloud, { name: S3_SECRET, type: 'etcd.k3s.cattle.io/s3-config-secret', data }];
}
