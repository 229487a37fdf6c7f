# Example alerts. They expect a converge, or a drift check, on a schedule of an hour or less.
groups:
  - name: fleetwright
    rules:
      # Each worker shows the last survey that it made itself, so only the newest of them counts.
      - record: pool:fleetwright_pool_hosts:newest
        expr: |
          max by (cluster, pool, state) (
            fleetwright_pool_hosts and on (cluster, instance) topk by (cluster) (1, fleetwright_last_survey_timestamp_seconds)
          )

      - alert: FleetwrightRunParked
        expr: time() - max by (cluster, workflow) (fleetwright_last_run_timestamp_seconds{outcome="parked"}) < 900
        labels: { severity: warning }
        annotations:
          summary: A {{ $labels.workflow }} in {{ $labels.cluster }} parked in the last 15 minutes. See `fleetwright status`.

      - alert: FleetwrightConvergeFailing
        expr: |
          max by (cluster) (fleetwright_last_run_timestamp_seconds{workflow="converge-cluster", outcome="failed"})
            == max by (cluster) (fleetwright_last_run_timestamp_seconds{workflow="converge-cluster"})
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The last converge of {{ $labels.cluster }} failed. See `fleetwright history`.

      - alert: FleetwrightPoolShort
        expr: |
          pool:fleetwright_pool_hosts:newest{state="ready"}
            < ignoring (state) pool:fleetwright_pool_hosts:newest{state="desired"}
        for: 30m
        labels: { severity: critical }
        annotations:
          summary: Pool {{ $labels.pool }} of {{ $labels.cluster }} has fewer ready hosts than it should.

      - alert: FleetwrightServerKept
        expr: pool:fleetwright_pool_hosts:newest{state="kept"} > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: Pool {{ $labels.pool }} of {{ $labels.cluster }} pays for a server that never became ready.

      - alert: FleetwrightDriftLasts
        expr: pool:fleetwright_pool_hosts:newest{state="drifted"} > 0
        for: 8d
        labels: { severity: info }
        annotations:
          summary: Pool {{ $labels.pool }} of {{ $labels.cluster }} has differed from its spec for over a week.

      - alert: FleetwrightHetznerQuotaLow
        expr: min by (cluster) (fleetwright_hetzner_requests_remaining) < 360
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Hetzner's request quota is nearly used up. The cloud controller and the CSI driver share it.

      - alert: FleetwrightNotSurveying
        expr: |
          time() - max by (cluster) (max_over_time(fleetwright_last_survey_timestamp_seconds[1d])) > 3 * 3600
            or absent_over_time(fleetwright_last_survey_timestamp_seconds[3h])
        labels: { severity: warning }
        annotations:
          summary: No survey for three hours. Check the worker, Temporal and the schedule with `fleetwright doctor`.

      - alert: FleetwrightAutoscalerFailing
        expr: |
          fleetwright_autoscaler_failing > 0
            and on (cluster, instance) topk by (cluster) (1, fleetwright_autoscaler_last_report_timestamp_seconds)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The autoscaler of {{ $labels.cluster }} scales nothing. `fleetwright autoscale status` says why.
