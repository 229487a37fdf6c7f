// Turns what runs say into logs, metrics, Kubernetes Events and notifications, without ever holding a run up.
import type { RunEvent } from '../../contract/status.ts';
import { EVENTS } from '../../kubernetes/kinds.ts';
import type { KubeConnection } from '../../kubernetes/kube.ts';
import type { ServedClusters } from '../clusters.ts';
import type { Log } from '../log.ts';
import { Metrics } from './metrics.ts';
import { nodeEventOf } from './node-events.ts';
import { noticeOf } from './notice.ts';
import { NotificationLog } from './notification-log.ts';
import { Outbox } from './outbox.ts';
import type { RunName } from './run-name.ts';
import { notify, type Webhook } from './webhook.ts';

export interface ReportOptions {
  clusters: ServedClusters;
  webhook: Webhook | undefined;
  log: Log;
}

export class Reports {
  readonly metrics: Metrics;
  readonly #options: ReportOptions;
  readonly #events: Outbox;
  readonly #notifications: Outbox;
  readonly #memories = new Map<KubeConnection | undefined, NotificationLog>();

  constructor(options: ReportOptions) {
    this.#options = options;
    this.metrics = new Metrics(options.clusters);
    this.#events = new Outbox('A Kubernetes Event', options.log);
    this.#notifications = new Outbox('A notification', options.log);
  }

  readonly report = (run: RunName, event: RunEvent): void => {
    try {
      this.metrics.record(run.workflowType, event);
      if (event.is === 'observed') return;
      // Not `connect`, which throws: a run for a cluster that nobody serves is worth a notification too.
      const { cluster } = event.status;
      const kube = this.#options.clusters.find(cluster ?? '')?.kube;
      if (event.is !== 'scaling') this.#log(run, event);
      this.#notify(run, event, kube);
      if (kube) this.#markNode(run, event, kube);
    } catch (error) {
      this.#options.log.error({ error }, 'A report could not be made');
    }
  };

  async close(graceMs: number): Promise<void> {
    await Promise.all([this.#events.close(graceMs), this.#notifications.close(graceMs)]);
  }

  #log({ workflowType, workflowId }: RunName, event: RunEvent & { is: 'phase' | 'ended' }): void {
    const { cluster, pool, node, phase, dryRun, parked } = event.status;
    const problem = (event.is === 'ended' ? event.failure : parked) ?? undefined;
    const fields = { workflowType, workflowId, cluster, pool, node, phase, dryRun, problem };
    this.#options.log[problem ? 'warn' : 'info'](
      fields,
      event.is === 'ended' ? 'A run ended' : 'A run entered a phase',
    );
  }

  #markNode(run: RunName, event: RunEvent, kube: KubeConnection): void {
    const body = nodeEventOf(run, event, new Date());
    if (body) this.#events.post(body.involvedObject.name, (signal) => kube.open({ signal }).create(EVENTS, body));
  }

  #notify(run: RunName, event: RunEvent, kube: KubeConnection | undefined): void {
    const { webhook, log } = this.#options;
    const notice = noticeOf(run, event);
    if (!webhook || !notice) return;
    const sent = this.#memories.get(kube) ?? new NotificationLog(kube, log);
    this.#memories.set(kube, sent);
    this.#notifications.post(notice.subject, (signal) => notify(webhook, notice, sent, signal));
  }
}
