package publish

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
)

func stateOf(impact alerting.Impact) public.State {
	switch impact {
	case alerting.Slowness:
		return public.Degraded
	case alerting.PartialOutage:
		return public.PartialOutage
	case alerting.MajorOutage:
		return public.MajorOutage
	default:
		return public.Operational
	}
}

// detectedState comes from a service's journeys alone. Missing data is never operational, and a journey that is
// turned away gives no data on what customers meet.
func detectedState(s alerting.ServiceStatus) public.State {
	lacksData := func(j alerting.JourneyStatus) bool { return j.Verdict == alerting.NoData }
	switch {
	case s.InMaintenance:
		return public.UnderMaintenance
	case s.Impact != "":
		return stateOf(s.Impact)
	case s.Withheld || s.Verdict == "" || len(s.Journeys) == 0 || slices.ContainsFunc(s.Journeys, lacksData):
		return public.NoData
	}
	return public.Operational
}

// postedStates gives, by service, the worst state among the ongoing incidents that were posted by hand.
func postedStates(bulletins []alerting.Bulletin) map[string]public.State {
	states := map[string]public.State{}
	for _, b := range bulletins {
		if !isShownManual(b) || b.Updates[len(b.Updates)-1].Stage == alerting.Over {
			continue
		}
		for _, service := range b.Services {
			states[service] = public.Worst(states[service], stateOf(b.Impact))
		}
	}
	return states
}

// ongoingStates gives, by component id, the worst state among the incidents that are not resolved.
func ongoingStates(incidents []public.Incident) map[string]public.State {
	states := map[string]public.State{}
	for _, i := range incidents {
		if i.Resolved() {
			continue
		}
		for _, id := range i.Components {
			states[id] = public.Worst(states[id], i.State)
		}
	}
	return states
}

// Uptime is the figure that both pages show for some rollups. It is "" without runs.
func Uptime(rollups ...alerting.Rollup) string {
	var total alerting.Counts
	for _, r := range rollups {
		total.Add(r.Counts)
	}
	if share, ok := total.Uptime(); ok {
		return humanize.Uptime(share)
	}
	return ""
}

func dayOf(r alerting.Rollup) public.Day {
	state := dayState(r)
	if r.Maintenance > 0 && (state == public.Operational || state == public.NoData) {
		state = public.UnderMaintenance
	}
	label := r.Start.Format("2 Jan 2006") + ": " + state.Label()
	if uptime := Uptime(r); uptime != "" {
		label += ", " + uptime + " uptime"
	}
	return public.Day{State: state, Label: label}
}

func dayState(r alerting.Rollup) public.State {
	share, hasRuns := r.Uptime()
	failedInIncident := r.Failed > r.Leaked
	switch {
	case !hasRuns:
		return public.NoData
	case share < 0.95:
		return public.MajorOutage
	case share < 0.99 || failedInIncident:
		return public.PartialOutage
	case r.Slow*20 >= r.Runs:
		return public.Degraded
	}
	return public.Operational
}
