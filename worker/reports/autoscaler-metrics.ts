// The autoscaler's Prometheus metrics.
import { Counter, Gauge, type Registry } from 'prom-client';
import { type AutoscalerStatus, SCALING_DECISIONS, type ScalingAction } from '../../contract/autoscaling.ts';

export class AutoscalerMetrics {
  readonly #steps: Counter;
  readonly #decisions: Gauge;
  readonly #failing: Gauge;
  readonly #lastReport: Gauge;

  constructor(registry: Registry) {
    const registers = [registry];
    this.#steps = new Counter({
      name: 'fleetwright_autoscaler_steps_total',
      help: "The autoscaler's steps that have ended.",
      labelNames: ['cluster', 'pool', 'action', 'failure'],
      registers,
    });
    this.#decisions = new Gauge({
      name: 'fleetwright_autoscaler_decisions',
      help: 'How many pending pods, or hosts, each of its decisions is about.',
      labelNames: ['cluster', 'decision'],
      registers,
    });
    this.#failing = new Gauge({
      name: 'fleetwright_autoscaler_failing',
      help: '1 while it cannot read the cluster, and scales nothing.',
      labelNames: ['cluster'],
      registers,
    });
    this.#lastReport = new Gauge({
      name: 'fleetwright_autoscaler_last_report_timestamp_seconds',
      help: 'When it last reported to this worker. Of several workers, the latest has the true gauges.',
      labelNames: ['cluster'],
      registers,
    });
  }

  /** `status` is undefined once the run has ended. */
  record(cluster: string, status: AutoscalerStatus | undefined, ended: readonly ScalingAction[]): void {
    for (const { pool, action, failure } of ended)
      this.#steps.inc({ cluster, pool, action, failure: failure?.type ?? '' });
    for (const decision of SCALING_DECISIONS) {
      const counts = status?.decisions.filter(({ is }) => is === decision).map(({ count }) => count) ?? [];
      this.#decisions.set(
        { cluster, decision },
        counts.reduce((total, count) => total + count, 0),
      );
    }
    this.#failing.set({ cluster }, Number(Boolean(status?.problem)));
    this.#lastReport.setToCurrentTime({ cluster });
  }
}
