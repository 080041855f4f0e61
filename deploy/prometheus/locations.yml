# Paging by a vote of locations. Every probe that this Prometheus sees takes part; those with no location count as one.
# A hub takes no part, since its verdict is that of its agents.
groups:
  - name: probe-locations
    rules:
      # A location has one vote however many replicas and shards it has: 1 if any of them sees the service failing, 0 if
      # none does, and none while they have no data or are paused.
      - record: location_service:probe_failing:max
        expr: |
          max by (location, service) (probe_service_verdict{verdict=~"down|ready_but_failing|failing", fleet_role!="hub"})
          and on (location, service) probe_service_verdict{verdict!~"no_data|paused", fleet_role!="hub"} == 1

      # A vote outlasts its probe, so that a restart neither ends a page nor makes a majority of those that are left.
      - record: location_service:probe_failing:held
        expr: |
          location_service:probe_failing:max
          or last_over_time(location_service:probe_failing:max[2m])
          or last_over_time(location_service:probe_failing:max[15m]) == 1

      - record: service:probe_failing_locations:ratio
        expr: avg by (service) (location_service:probe_failing:held)

      - record: location:probe_reporting_services:count
        expr: count by (location) (location_service:probe_failing:max)

      # A silence reaches one probe, and is meant for all. It lingers here, so that what it covered has time to recover.
      - record: service:probe_muted:max
        expr: max by (service) (last_over_time(probe_service_suppressed{reason=~"silence|maintenance"}[1m]))

      - alert: ProbeFailingInMostLocations
        expr: service:probe_failing_locations:ratio > 0.5 unless on (service) service:probe_muted:max
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} is failing from {{ $value | humanizePercentage }} of the reporting locations"
          description: The dashboard of a probe that sees it has the evidence, and so has probe explain.

      # It waits longer than the page, because locations do not notice an outage at the same moment.
      - alert: ProbeFailingInFewLocations
        expr: location_service:probe_failing:held == 1 and on (service) service:probe_failing_locations:ratio <= 0.5 unless on (service) service:probe_muted:max
        for: 90s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is failing from {{ $labels.location }}, but not from most locations"
          description: Suspect the path from there, or a regional part of the service.

      - alert: ProbeLocationSilent
        expr: |
          group by (location) (last_over_time(location:probe_reporting_services:count{location!=""}[1d]))
          unless location:probe_reporting_services:count
        for: 90s
        labels: {severity: warning}
        annotations:
          summary: probe's location {{ $labels.location }} has gone silent
          description: Its probes are down, out of Prometheus's reach or without data, so the other locations decide alone.
