# For `promtool test rules`. Worker a surveyed last at 0 s, and worker b at 60 s.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'fleetwright_last_survey_timestamp_seconds{instance="a",cluster="prod"}', values: 0+0x200 }
      - { series: 'fleetwright_last_survey_timestamp_seconds{instance="b",cluster="prod"}', values: 60+0x200 }
      - { series: 'fleetwright_pool_hosts{instance="a",cluster="prod",pool="web",state="kept"}', values: 1+0x200 }
      - { series: 'fleetwright_pool_hosts{instance="b",cluster="prod",pool="web",state="kept"}', values: 0+0x200 }
      - { series: 'fleetwright_pool_hosts{instance="b",cluster="prod",pool="web",state="ready"}', values: 2+0x200 }
      - { series: 'fleetwright_pool_hosts{instance="b",cluster="prod",pool="web",state="desired"}', values: 3+0x200 }
      - series: fleetwright_last_run_timestamp_seconds{instance="a",cluster="prod",workflow="converge-cluster",outcome="failed"}
        values: 60+0x200
      - series: fleetwright_last_run_timestamp_seconds{instance="b",cluster="prod",workflow="converge-cluster",outcome="completed"}
        values: 0+0x59 3600+0x140
      - series: fleetwright_last_run_timestamp_seconds{instance="a",cluster="prod",workflow="roll-worker",outcome="parked"}
        values: 0+0x200
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="FleetwrightRunParked"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{alertname="FleetwrightConvergeFailing"}', value: 1 }
          - { labels: '{alertname="FleetwrightPoolShort"}', value: 1 }
      # The other worker's success ends the failure, and the older survey's kept server never counts.
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 190m
        exp_samples:
          - { labels: '{alertname="FleetwrightNotSurveying"}', value: 1 }
          - { labels: '{alertname="FleetwrightPoolShort"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'fleetwright_autoscaler_failing{instance="a",cluster="prod"}', values: 1+0x60 }
      - { series: 'fleetwright_autoscaler_failing{instance="b",cluster="prod"}', values: 0+0x60 }
      - { series: 'fleetwright_autoscaler_last_report_timestamp_seconds{instance="a",cluster="prod"}', values: 60+0x60 }
      - series: fleetwright_autoscaler_last_report_timestamp_seconds{instance="b",cluster="prod"}
        values: 0+0x29 1800+0x30
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing",alertname="FleetwrightAutoscalerFailing"})
        eval_time: 20m
        exp_samples: [{ labels: '{}', value: 1 }]
      # The run has moved to the other worker, and works again.
      - expr: count(ALERTS{alertstate="firing",alertname="FleetwrightAutoscalerFailing"})
        eval_time: 40m
        exp_samples: []
