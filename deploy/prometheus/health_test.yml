# Alerts are read from ALERTS, so that any which should not fire fails the test too.
rule_files: [health.yml]
evaluation_interval: 1m
tests:
  - name: a sound probe is quiet, through a restart, a passing fault and the failure of another job
    interval: 1m
    input_series:
      - {series: 'up{job="p", instance="a"}', values: 1x9 0 1x80}
      - {series: 'probe_build_info{job="p", instance="a", version="1"}', values: 1x9 stale}
      - {series: 'probe_build_info{job="p", instance="a", version="2"}', values: _x11 1x80}
      - {series: 'process_start_time_seconds{job="p", instance="a"}', values: 0x9 stale 660x80}
      - {series: 'probe_config_last_reload_successful{job="p", instance="a"}', values: 1x20 0 0 1x70}
      - {series: 'probe_notifier_failing{job="p", instance="a", notifier="slack", error="temporary"}', values: 0x20 1 0x70}
      - {series: 'probe_store_errors_total{job="p", instance="a"}', values: 0x20 3x70}
      - {series: 'probe_journey_runs_total{job="p", instance="a", service="pay", journey="pay", outcome="pass"}', values: 0+60x90}
      - {series: 'probe_journey_runs_dropped_total{job="p", instance="a", service="pay", journey="pay", reason="late"}', values: 0+1x90}
      - {series: 'probe_scheduler_lateness_seconds_bucket{job="p", instance="a", le="1"}', values: 0+59x90}
      - {series: 'probe_scheduler_lateness_seconds_bucket{job="p", instance="a", le="+Inf"}', values: 0+60x90}
      - {series: 'up{job="other", instance="b"}', values: 0x90}
      - {series: 'process_start_time_seconds{job="other", instance="b"}', values: 0+60x90}
    promql_expr_test:
      - {expr: &ever 'group without (alertstate, job) (max_over_time(ALERTS{alertstate="firing"}[1d]))', eval_time: 90m, exp_samples: []}

  - name: one replica down warns, and both page
    interval: 1m
    input_series:
      - {series: 'up{job="p", instance="a"}', values: 1 0x30}
      - {series: 'probe_build_info{job="p", instance="a", location="eu"}', values: 1 stale}
      - {series: 'probe_build_info{job="p", instance="b", location="eu"}', values: 1x10 stale}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: [&down {value: 1, labels: '{alertname="ProbeDown", instance="a", location="eu", severity="warning"}'}]}
      - {expr: *ever, eval_time: 17m, exp_samples: [*down, {value: 1, labels: '{alertname="ProbeAbsent", severity="critical"}'}]}

  - name: a shard is missing only if no replica of its location has it, even if it never started
    interval: 1m
    input_series:
      - {series: 'probe_build_info{job="p", instance="a0"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="a0", location="eu", shard="0", shards="2"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="a1", location="eu", shard="1", shards="2"}', values: 1 stale}
      - {series: 'probe_shard_info{job="p", instance="b0", location="eu", shard="0", shards="2"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="b1", location="eu", shard="1", shards="2"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="c0", location="us", shard="0", shards="2"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="d0", location="us", shard="0", shards="2"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="e0", location="asia", shard="0", shards="1"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="f0", location="asia", shard="0", shards="2"}', values: 1x20}
      - {series: 'probe_shard_info{job="p", instance="f1", location="asia", shard="1", shards="2"}', values: 1x20}
    alert_rule_test:
      - alertname: ProbeShardMissing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: p, location: us, shards: "2", severity: critical}
            exp_annotations:
              summary: Only 1 of probe's 2 shards report
              description: Nothing watches the services of the others. probe_shard_info shows which are there.
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="ProbeShardMissing", location="us", shards="2", severity="critical"}'}
          - {value: 1, labels: '{alertname="ProbeShardsDisagree", location="asia", severity="warning"}'}

  - name: one failing notifier warns, and all of them page
    interval: 1m
    input_series:
      - {series: 'probe_build_info{job="p", instance="a"}', values: 1x10}
      - {series: 'probe_notifier_failing{job="p", instance="a", notifier="am/1", error="temporary"}', values: 1x10}
      - {series: 'probe_notifier_failing{job="p", instance="a", notifier="am/1", error="permanent"}', values: 0x10}
      - {series: 'probe_notifier_failing{job="p", instance="a", notifier="am/2", error="temporary"}', values: 0x10}
      - {series: 'probe_notifier_failing{job="p", instance="b", notifier="am/1", error="temporary"}', values: 1x10}
      - {series: 'probe_notifier_failing{job="p", instance="b", notifier="am/2", error="temporary"}', values: 0x10}
      - {series: 'probe_notifier_failing{job="p", instance="b", notifier="am/2", error="permanent"}', values: 1x10}
      - {series: 'probe_notifications_given_up_total{job="p", instance="a", notifier="am/2"}', values: 0 0 1x8}
    promql_expr_test:
      - expr: *ever
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: '{alertname="ProbeNotifierFailing", instance="a", notifier="am/1", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeCannotAlert", instance="b", severity="critical"}'}
          - {value: 1, labels: '{alertname="ProbeNotificationsLost", instance="a", notifier="am/2", severity="warning"}'}

  - name: lasting faults of the process warn
    interval: 1m
    input_series:
      - {series: 'probe_build_info{job="p", instance="a"}', values: 1x70}
      - {series: 'process_start_time_seconds{job="p", instance="a"}', values: 0+60x70}
      - {series: 'probe_config_last_reload_successful{job="p", instance="a"}', values: 0x70}
      - {series: 'probe_store_errors_total{job="p", instance="a"}', values: 0+9x70}
      - {series: 'probe_store_dropped_writes_total{job="p", instance="a"}', values: 0x9 5x60}
      - {series: 'probe_scheduler_lateness_seconds_bucket{job="p", instance="a", le="1"}', values: 0+30x70}
      - {series: 'probe_scheduler_lateness_seconds_bucket{job="p", instance="a", le="5"}', values: 0+60x70}
      - {series: 'probe_scheduler_lateness_seconds_bucket{job="p", instance="a", le="+Inf"}', values: 0+60x70}
      - {series: 'probe_journey_quarantined{job="p", instance="a", journey="pay"}', values: _ 1x70}
    promql_expr_test:
      - expr: *ever
        eval_time: 65m
        exp_samples:
          - {value: 1, labels: '{alertname="ProbeRestarting", instance="a", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeConfigRefused", instance="a", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeStoreFailing", instance="a", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeHistoryLost", instance="a", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeRunsLate", instance="a", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeJourneyStillQuarantined", instance="a", journey="pay", severity="warning"}'}

  - name: dropped runs warn from when their series appears, unless an outage or probe's own network explains them
    interval: 1m
    input_series:
      - {series: 'probe_build_info{job="p", instance="a"}', values: 1x30}
      - {series: 'probe_journey_runs_total{job="p", instance="a", service="busy", journey="j", outcome="pass"}', values: 0x30}
      - {series: 'probe_journey_runs_dropped_total{job="p", instance="a", service="busy", journey="j", reason="bulkhead"}', values: _x5 1+6x25}
      - {series: 'probe_service_verdict{job="p", instance="a", service="busy", verdict="failing"}', values: 0x30}
      - {series: 'probe_journey_runs_total{job="p", instance="a", service="hung", journey="k", outcome="fail"}', values: 0+3x30}
      - {series: 'probe_journey_runs_dropped_total{job="p", instance="a", service="hung", journey="k", reason="overlap"}', values: 1+3x30}
      - {series: 'probe_service_verdict{job="p", instance="a", service="hung", verdict="failing"}', values: 1x30}
      - {series: 'probe_journey_runs_total{job="p", instance="a", service="far", journey="l", outcome="pass"}', values: 0x30}
      - {series: 'probe_journey_runs_dropped_total{job="p", instance="a", service="far", journey="l", reason="network"}', values: 1+6x30}
    promql_expr_test:
      - {expr: *ever, eval_time: 30m, exp_samples: [{value: 1, labels: '{alertname="ProbeRunsDropped", instance="a", service="busy", severity="warning"}'}]}

  - name: a panic warns
    interval: 1m
    input_series:
      - {series: 'probe_build_info{job="p", instance="a"}', values: 1x10}
      - {series: 'probe_panics_total{job="p", instance="a", part="run"}', values: 0x5 1x5}
      - {series: 'probe_panics_total{job="p", instance="a", part="web"}', values: 0x10}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: [{value: 1, labels: '{alertname="ProbePanicked", instance="a", part="run", severity="warning"}'}]}

  - name: runs that a hub has outvoted are not missing
    interval: 1m
    input_series:
      - {series: 'probe_build_info{job="p", instance="a"}', values: 1x40}
      - {series: 'probe_journey_runs_total{job="p", instance="a", service="pay", journey="pay", outcome="pass"}', values: 0+60x40}
      - {series: 'probe_journey_runs_dropped_total{job="p", instance="a", service="pay", journey="pay", reason="outvoted"}', values: 0+30x40}
    promql_expr_test:
      - {expr: *ever, eval_time: 40m, exp_samples: []}
