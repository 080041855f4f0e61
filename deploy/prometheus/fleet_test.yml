# Alerts are read from ALERTS, so that any which should not fire fails the test too.
rule_files: [fleet.yml]
evaluation_interval: 1m
tests:
  - name: a single probe is quiet
    interval: 1m
    input_series:
      - {series: 'probe_build_info{instance="a"}', values: 1x20}
    promql_expr_test:
      - {expr: &ever 'group without (alertstate, fleet_role) (max_over_time(ALERTS{alertstate="firing"}[1d]))', eval_time: 20m, exp_samples: []}

  - name: a handover is quiet, and the hub that is cut off warns of nothing but itself
    interval: 1m
    input_series:
      - {series: 'probe_fleet_notifying{instance="a", fleet_role="hub"}', values: 1x4 0x15}
      - {series: 'probe_fleet_connected{instance="a", fleet_role="hub"}', values: 1x4 0x15}
      - {series: 'probe_fleet_agents{instance="a", fleet_role="hub", location="eu", presence="silent"}', values: 0x4 1x15}
      - {series: 'probe_fleet_notifying{instance="b", fleet_role="hub"}', values: 0x5 1x14}
      - {series: 'probe_fleet_connected{instance="b", fleet_role="hub"}', values: 1x20}
      - {series: 'probe_fleet_agents{instance="b", fleet_role="hub", location="eu", presence="silent"}', values: 0x20}
    promql_expr_test:
      - {expr: *ever, eval_time: 9m, exp_samples: []}
      - {expr: *ever, eval_time: 20m, exp_samples: [&cut {value: 1, labels: '{alertname="ProbeHubCutOff", instance="a", severity="warning"}'}]}

  - name: hubs that have gone page once, and their lone agents add nothing
    interval: 1m
    input_series:
      - {series: 'probe_fleet_notifying{instance="a", fleet_role="hub"}', values: 1x4 stale}
      - {series: 'probe_fleet_connected{instance="a", fleet_role="hub"}', values: 1x4 stale}
      - {series: 'probe_fleet_alone{instance="eu", fleet_role="agent", location="eu"}', values: 0x6 1x14}
    promql_expr_test:
      - {expr: *ever, eval_time: 20m, exp_samples: [&none {value: 1, labels: '{alertname="ProbeNoHubNotifies", severity="critical"}'}]}

  - name: an only hub that cannot use its server does not count as notifying
    interval: 1m
    input_series:
      - {series: 'probe_fleet_notifying{instance="a", fleet_role="hub"}', values: 1x20}
      - {series: 'probe_fleet_connected{instance="a", fleet_role="hub"}', values: 0x20}
    promql_expr_test:
      - {expr: *ever, eval_time: 20m, exp_samples: [*none, *cut]}

  - name: an agent that is cut off is reported once by two hubs, and by itself
    interval: 1m
    input_series:
      - {series: 'probe_fleet_notifying{instance="a", fleet_role="hub"}', values: 1x20}
      - {series: 'probe_fleet_connected{instance="a", fleet_role="hub"}', values: 1x20}
      - {series: 'probe_fleet_agents{instance="a", fleet_role="hub", location="eu", presence="silent"}', values: 1x20}
      - {series: 'probe_fleet_notifying{instance="b", fleet_role="hub"}', values: 0x20}
      - {series: 'probe_fleet_connected{instance="b", fleet_role="hub"}', values: 1x20}
      - {series: 'probe_fleet_agents{instance="b", fleet_role="hub", location="eu", presence="silent"}', values: 1x20}
      - {series: 'probe_fleet_connected{instance="eu", fleet_role="agent", location="eu"}', values: 0x20}
      - {series: 'probe_fleet_alone{instance="eu", fleet_role="agent", location="eu"}', values: 1x20}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="ProbeAgentSilent", location="eu", severity="warning"}'}
          - {value: 1, labels: '{alertname="ProbeAgentAlone", instance="eu", location="eu", severity="warning"}'}
