# probe's own health. These rules know a probe by its metrics, so its job may have any name.
groups:
  - name: probe-health
    rules:
      - alert: ProbeAbsent
        expr: absent(probe_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus reaches no probe at all
          description: If none is running, an outage would go unnoticed.

      - alert: ProbeDown
        expr: group by (job, instance, location) (last_over_time(probe_build_info[1d])) and on (job, instance) up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} does not answer
          description: Its journeys are not being run, unless a replica runs them. If it cannot start, its log says why.

      - alert: ProbeRestarting
        expr: group by (job, instance, location) (probe_build_info) and on (job, instance) changes(process_start_time_seconds[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} keeps restarting
          description: It has started more than three times in 30 minutes. See its log and its memory limit.

      - record: job_location_shards:probe_live_shards:count
        expr: count by (job, location, shards) (group by (job, location, shards, shard) (probe_shard_info))

      # shards is a label, so the count of live shards is made into one to compare the two.
      - alert: ProbeShardMissing
        expr: |
          max without (live) (
            label_replace(job_location_shards:probe_live_shards:count, "live", "$1", "shards", "(.+)")
            unless count_values by (job, location, shards) ("live", job_location_shards:probe_live_shards:count)
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Only {{ $value }} of probe's {{ $labels.shards }} shards report
          description: Nothing watches the services of the others. probe_shard_info shows which are there.

      - alert: ProbeShardsDisagree
        expr: count by (job, location) (job_location_shards:probe_live_shards:count) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The probes of {{ $labels.job }} disagree on the number of shards
          description: Some journeys may run twice, and others not at all. Give each the same N in --shard I/N.

      - alert: ProbeConfigRefused
        expr: probe_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} has refused its config
          description: An older one is in force, and a restart may fail. The dashboard and the log say what is wrong.

      - alert: ProbeCannotAlert
        expr: min without (notifier) (max without (error) (probe_notifier_failing)) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: probe {{ $labels.instance }} reaches none of its notifiers
          description: Its alerts are waiting, and it cannot say so itself. See its dashboard for open incidents.

      - alert: ProbeNotifierFailing
        expr: |
          max without (error) (probe_notifier_failing) == 1
          and ignoring (notifier) min without (notifier) (max without (error) (probe_notifier_failing)) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} cannot reach {{ $labels.notifier }}
          description: Alerts for it are waiting. The log has its answer.

      - alert: ProbeNotificationsLost
        expr: increase(probe_notifications_given_up_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} has given up alerts for {{ $labels.notifier }}
          description: They were rejected, or the queue was full. See its dashboard for incidents that nobody heard of.

      - alert: ProbeStoreFailing
        expr: increase(probe_store_errors_total[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} cannot write to its database
          description: Journeys and alerts go on, but a restart would forget incidents and quarantines. Is the disk full?

      - alert: ProbeHistoryLost
        expr: increase(probe_store_dropped_writes_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} has dropped writes to its database
          description: Its queue was full, so uptime has a gap.

      # A service in trouble makes its runs overlap, and has an alert of its own.
      - alert: ProbeRunsDropped
        expr: |
          sum without (journey, reason) (rate(probe_journey_runs_dropped_total{reason!~"network|outvoted"}[10m]))
          > sum without (journey, outcome) (rate(probe_journey_runs_total[10m])) / 9
          unless max without (verdict) (max_over_time(probe_service_verdict{verdict=~"down|ready_but_failing|failing|degraded"}[10m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} drops over a tenth of the runs of {{ $labels.service }}
          description: >-
            probe_journey_runs_dropped_total has the reason. For overlap or bulkhead, lengthen every or raise max_concurrent.
            For descriptors, ports, buffers, memory or cpu, probe's own monitor incident says what to raise.

      - alert: ProbeRunsLate
        expr: histogram_quantile(0.9, rate(probe_scheduler_lateness_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} starts its runs over a second late
          description: It is short of CPU, which also lengthens the times that it measures. Give it more, or add shards.

      - alert: ProbePanicked
        expr: increase(probe_panics_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: probe {{ $labels.instance }} has contained a panic ({{ $labels.part }})
          description: It goes on without that piece of work. This is a bug in probe, and its log has the stack.

      - alert: ProbeJourneyStillQuarantined
        expr: probe_journey_quarantined == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.journey }} has been quarantined on {{ $labels.instance }} for an hour"
          description: It is not being run. Once the server is fixed, run probe release on every probe that has stopped it.
