# promtool test rules deploy/prometheus/*_test.yml. A probe has a series for every verdict; those that stay 0 are left
# out here, except for failing. Alerts are read from ALERTS, so that any which should not fire fails the test too.
rule_files: [locations.yml]
evaluation_interval: 30s
tests:
  - name: two of three locations page once, whichever verdict each gives, and warn at no time
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="down"}', values: 0 0 1x8 0x5}
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="healthy"}', values: 1 1 0x8 1x5}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="ready_but_failing"}', values: 0 0 0 1x8 0x4}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="healthy"}', values: 1 1 1 0x8 1x4}
      - {series: 'probe_service_verdict{location="asia", service="pay", verdict="failing"}', values: 0x16}
      - {series: 'probe_service_verdict{location="asia", service="pay", verdict="degraded"}', values: 1x16}
    alert_rule_test:
      - alertname: ProbeFailingInMostLocations
        eval_time: 3m30s
        exp_alerts:
          - exp_labels: {service: pay, severity: critical}
            exp_annotations:
              summary: pay is failing from 66.67% of the reporting locations
              description: The dashboard of a probe that sees it has the evidence, and so has probe explain.
    promql_expr_test:
      - {expr: &firing 'ALERTS{alertstate="firing"} * 1', eval_time: 11m, exp_samples: []}
      - expr: &ever 'max_over_time(ALERTS{alertstate="firing"}[1d])'
        eval_time: 15m
        exp_samples: [&page {value: 1, labels: '{alertname="ProbeFailingInMostLocations", alertstate="firing", service="pay", severity="critical"}'}]

  - name: a silence or window on any probe holds the page back until it ends, and one location's dependency does not
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="failing"}', values: 1x15}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="failing"}', values: 1x15}
      - {series: 'probe_service_suppressed{location="eu", service="pay", reason="silence"}', values: 1x10 stale}
      - {series: 'probe_service_suppressed{location="us", service="pay", reason="dependency"}', values: 1x15}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: []}
      - {expr: *ever, eval_time: 13m, exp_samples: [*page]}

  - name: three replicas in one location are one vote, and half is no majority
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", instance="a", service="pay", verdict="failing"}', values: 1x10}
      - {series: 'probe_service_verdict{location="eu", instance="b", service="pay", verdict="failing"}', values: 1x10}
      - {series: 'probe_service_verdict{location="eu", instance="c", service="pay", verdict="down"}', values: 1x10}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="failing"}', values: 0x10}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="healthy"}', values: 1x10}
    promql_expr_test:
      - expr: *ever
        eval_time: 10m
        exp_samples: [&warning {value: 1, labels: '{alertname="ProbeFailingInFewLocations", alertstate="firing", location="eu", service="pay", severity="warning"}'}]

  - name: an install with no location pages if either replica fails, and is never called silent
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{instance="a", service="pay", verdict="failing"}', values: 1x5 stale}
      - {series: 'probe_service_verdict{instance="b", service="pay", verdict="failing"}', values: 0x5 stale}
      - {series: 'probe_service_verdict{instance="b", service="pay", verdict="healthy"}', values: 1x5 stale}
    promql_expr_test:
      - {expr: *ever, eval_time: 30m, exp_samples: [*page]}

  - name: each service is judged by the locations and shards that watch it
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", instance="shard-0", service="pay", verdict="failing"}', values: 1x10}
      - {series: 'probe_service_verdict{location="eu", instance="shard-1", service="search", verdict="failing"}', values: 0x10}
      - {series: 'probe_service_verdict{location="eu", instance="shard-1", service="search", verdict="healthy"}', values: 1x10}
      - {series: 'probe_service_verdict{location="us", service="search", verdict="failing"}', values: 0x10}
      - {series: 'probe_service_verdict{location="us", service="search", verdict="healthy"}', values: 1x10}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: [*page]}

  - name: a location without data does not vote, and is silent
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="failing"}', values: 0x4 1x10}
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="healthy"}', values: 1x4 0x10}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="failing"}', values: 0x15}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="healthy"}', values: 1 0x14}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="no_data"}', values: 0 1x14}
    promql_expr_test:
      - expr: *ever
        eval_time: 10m
        exp_samples: [*page, &silent {value: 1, labels: '{alertname="ProbeLocationSilent", alertstate="firing", location="us", severity="warning"}'}]

  - name: the restart of a healthy location makes no majority of the other
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="failing"}', values: 1x10}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="failing"}', values: 0x3 stale 0x5}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="healthy"}', values: 1x3 stale 1x5}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: [*warning]}

  - name: a location that dies in an outage keeps its vote for 15 minutes, and is missed for a day
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{location="eu", service="pay", verdict="failing"}', values: 1x1500}
      - {series: 'probe_service_verdict{location="us", service="pay", verdict="failing"}', values: 1x4 stale}
      - {series: 'probe_service_verdict{location="asia", service="pay", verdict="failing"}', values: 0x1500}
      - {series: 'probe_service_verdict{location="asia", service="pay", verdict="healthy"}', values: 1x1500}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: [*page]}
      - {expr: *firing, eval_time: 19m, exp_samples: [*page, *silent]}
      - {expr: *firing, eval_time: 22m, exp_samples: [*warning, *silent]}
      - {expr: *firing, eval_time: 24h10m, exp_samples: [*warning]}

  - name: a hub is no location, and does not vote beside its agents
    interval: 1m
    input_series:
      - {series: 'probe_service_verdict{fleet_role="agent", location="eu", service="pay", verdict="failing"}', values: 1x15}
      - {series: 'probe_service_verdict{fleet_role="agent", location="us", service="pay", verdict="failing"}', values: 1x15}
      - {series: 'probe_service_verdict{fleet_role="agent", location="asia", service="pay", verdict="failing"}', values: 0x15}
      - {series: 'probe_service_verdict{fleet_role="agent", location="asia", service="pay", verdict="healthy"}', values: 1x15}
      - {series: 'probe_service_verdict{fleet_role="hub", service="pay", verdict="failing"}', values: 0x15}
      - {series: 'probe_service_verdict{fleet_role="hub", service="pay", verdict="healthy"}', values: 1x15}
    promql_expr_test:
      - {expr: *ever, eval_time: 15m, exp_samples: [*page]}
