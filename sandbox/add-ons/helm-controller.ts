import { defineKind } from '../kube/custom-kinds.ts';
import { Informer } from '../kube/informer.ts';
import { keyOf, type Kinds, type KubeObject, type Pod } from '../kube/objects.ts';
import { type Manifest, Resources } from '../kube/resources.ts';
import { WorkQueue } from '../kube/work-queue.ts';
import type { World } from '../machines/world.ts';
import { CHART_LABEL, HASH_ANNOTATION, hashOf, type HelmChart, jobNameOf, jobOf, manifestsOf } from './helm-chart.ts';

export interface HelmController {
  /** Does what the pod would, if it is that of a chart's Job. */
  install(pod: Pod): Promise<void>;
}

/** Plays k3s's helm-controller. A deleted chart is uninstalled at once, without a Job. */
export async function runHelmController({ api, signal }: World): Promise<HelmController> {
  await defineKind(api, {
    group: 'helm.cattle.io',
    kind: 'HelmChart',
    scope: 'Namespaced',
    subresources: { status: {} },
  });
  const kube = new Resources(api);
  const charts = new Informer<HelmChart>(api, '/apis/helm.cattle.io/v1/helmcharts');
  const jobs = new Informer<Kinds['Job']>(api, '/apis/batch/v1/jobs');
  const installed = new Map<string, Manifest[]>();

  async function setInstalled(key: string, wanted: Manifest[]): Promise<void> {
    const idOf = (manifest: Manifest): string => `${manifest.kind} ${keyOf(manifest)}`;
    const dropped = (installed.get(key) ?? []).filter((manifest) => !wanted.map(idOf).includes(idOf(manifest)));
    for (const manifest of dropped) await kube.delete(manifest.kind, keyOf(manifest));
    installed.set(key, wanted);
    await kube.apply(wanted);
  }

  const queue = new WorkQueue<string>(signal, async (key) => {
    const chart = charts.get(key);
    if (chart === undefined) return setInstalled(key, []);
    const { namespace, name } = chart.metadata;
    const [collection, jobName] = [`/apis/batch/v1/namespaces/${namespace}/jobs`, jobNameOf(chart)];
    const job = jobs.get(`${namespace}/${jobName}`);
    if (job === undefined) return void (await api.create(collection, jobOf(chart)));
    if (job.spec?.template.metadata?.annotations?.[HASH_ANNOTATION] !== hashOf(chart)) {
      // A Job's template cannot be changed. The UID spares a successor that the informer has not seen yet.
      return api.delete(`${collection}/${jobName}`, {
        propagationPolicy: 'Background',
        preconditions: { uid: job.metadata.uid },
      });
    }
    if (chart.status?.jobName === jobName) return;
    const status = {
      jobName,
      conditions: [
        { type: 'JobCreated', status: 'True' },
        { type: 'Failed', status: 'False' },
      ],
    };
    await api.patch(`/apis/helm.cattle.io/v1/namespaces/${namespace}/helmcharts/${name}/status`, { status });
  });

  charts.onChange((chart) => queue.add(keyOf(chart)));
  jobs.onChange((job) => job.metadata.labels?.[CHART_LABEL] && queue.add(chartKeyOf(job)));
  await Promise.all([charts.start(signal), jobs.start(signal)]);

  return {
    async install(pod) {
      const chart = charts.get(chartKeyOf(pod));
      if (chart === undefined || pod.metadata.annotations?.[HASH_ANNOTATION] !== hashOf(chart)) return;
      await setInstalled(keyOf(chart), manifestsOf(chart));
      // It may have been deleted meanwhile.
      queue.add(keyOf(chart));
    },
  };
}

function chartKeyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.labels?.[CHART_LABEL]}`;
}
