// Prometheus metrics. docs/monitoring.md lists them.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { PoolGauges, RunEvent } from '../../contract/status.ts';
import type { ServedClusters } from '../clusters.ts';
import { AutoscalerMetrics } from './autoscaler-metrics.ts';

const PHASE_BUCKETS = [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200];

export class Metrics {
  readonly registry = new Registry();
  readonly #poolsByCluster = new Map<string, Record<string, PoolGauges>>();

  readonly #runs = new Counter({
    name: 'fleetwright_runs_total',
    help: 'Runs that ended, dry runs aside.',
    labelNames: ['cluster', 'workflow', 'outcome', 'failure'],
    registers: [this.registry],
  });
  // A counter's first step is invisible to `increase`, so alerts go by this.
  readonly #lastRun = new Gauge({
    name: 'fleetwright_last_run_timestamp_seconds',
    help: 'When a run last completed, failed, was cancelled or parked.',
    labelNames: ['cluster', 'workflow', 'outcome'],
    registers: [this.registry],
  });
  readonly #phases = new Histogram({
    name: 'fleetwright_phase_duration_seconds',
    help: 'Time that runs spent in a phase.',
    labelNames: ['cluster', 'workflow', 'phase'],
    buckets: PHASE_BUCKETS,
    registers: [this.registry],
  });
  readonly #hosts = new Gauge({
    name: 'fleetwright_pool_hosts',
    help: 'Hosts that were desired, observed, ready, drifted or kept at the last survey.',
    labelNames: ['cluster', 'pool', 'state'],
    registers: [this.registry],
  });
  readonly #lastObserved = new Gauge({
    name: 'fleetwright_last_survey_timestamp_seconds',
    help: 'When this worker last surveyed the cluster.',
    labelNames: ['cluster'],
    registers: [this.registry],
  });

  readonly #autoscaler = new AutoscalerMetrics(this.registry);

  constructor(clusters: ServedClusters) {
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      name: 'fleetwright_hetzner_requests_remaining',
      help: "What is left of the project's hourly request quota.",
      labelNames: ['cluster'],
      registers: [this.registry],
      collect() {
        for (const { name = '', connection } of clusters.all) {
          const remaining = connection.provider.remainingRequests(Date.now());
          if (remaining !== undefined) this.set({ cluster: name }, remaining);
        }
      },
    });
  }

  record(workflow: string, event: RunEvent): void {
    if (event.is === 'observed') return this.#recordPools(event.cluster, event.pools);
    const { dryRun, phase } = event.status;
    if (dryRun) return;
    const run = { cluster: event.status.cluster ?? '', workflow };
    if (event.is === 'scaling') return this.#autoscaler.record(run.cluster, event.status.autoscaler, event.ended);
    if (event.is === 'ended') {
      if (event.status.autoscaler) this.#autoscaler.record(run.cluster, undefined, []);
      this.#runs.inc({ ...run, outcome: phase, failure: event.failure?.type ?? '' });
      this.#lastRun.setToCurrentTime({ ...run, outcome: phase });
      return;
    }
    this.#phases.observe({ ...run, phase: event.left.phase }, event.left.ms / 1000);
    if (phase === 'awaiting-resume') this.#lastRun.setToCurrentTime({ ...run, outcome: 'parked' });
  }

  #recordPools(observedCluster: string, pools: Record<string, PoolGauges>): void {
    this.#poolsByCluster.set(observedCluster, pools);
    this.#lastObserved.setToCurrentTime({ cluster: observedCluster });
    // Starting over drops the pools that are gone.
    this.#hosts.reset();
    for (const [cluster, pools] of this.#poolsByCluster) {
      for (const [pool, gauges] of Object.entries(pools)) {
        for (const [state, hosts] of Object.entries({ ...gauges })) this.#hosts.set({ cluster, pool, state }, hosts);
      }
    }
  }
}
