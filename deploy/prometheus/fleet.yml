# The health of a fleet. Scrape every hub; ProbeAgentAlone needs the agents too. Fleets are told apart by nothing, so add a label of
# your own to each "by" and "on" if one Prometheus sees several.
groups:
  - name: probe-fleet
    rules:
      # It also fires when every hub has gone, for as long as an agent is scraped, or for a day after the last hub was.
      - alert: ProbeNoHubNotifies
        expr: |
          (group(last_over_time(probe_fleet_notifying[1d])) or group(probe_fleet_alone))
          unless group(probe_fleet_notifying == 1 and probe_fleet_connected == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No hub of probe's fleet is notifying
          description: The hubs are down, or cannot use NATS. Each agent pages by itself, so one outage may page several times.

      - alert: ProbeHubCutOff
        expr: probe_fleet_connected{fleet_role="hub"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: probe's hub {{ $labels.instance }} cannot use NATS
          description: Its pages are out of date, and it cannot take over from another hub. Its Fleet page has the error.

      # Only the hub that notifies is asked, so two hubs give one alert, and one that is cut off gives none.
      - alert: ProbeAgentSilent
        expr: |
          max by (location) (
            probe_fleet_agents{presence="silent"}
            and ignoring (location, presence) (probe_fleet_notifying == 1 and probe_fleet_connected == 1)
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: probe's hub does not hear an agent at {{ $labels.location }}
          description: That agent has no vote, so the other locations decide alone. The Fleet page says since when.

      - alert: ProbeAgentAlone
        expr: probe_fleet_alone == 1 and on () group(probe_fleet_notifying == 1 and probe_fleet_connected == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: probe's agent {{ $labels.instance }} reaches no hub
          description: A hub is notifying, but this agent pages by itself too. Its Fleet page says what stands in the way.
