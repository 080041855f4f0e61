package record

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// LacksData reports whether too little is known of a service to call it operational.
// A journey that has yet to run for the first time, such as a nightly one, does not count while another has data.
func LacksData(s alerting.ServiceStatus) bool {
	isMissed := func(j alerting.JourneyStatus) bool { return !hasData(j) && !isNew(j) }
	return s.Withheld || !slices.ContainsFunc(s.Journeys, hasData) || slices.ContainsFunc(s.Journeys, isMissed)
}

func hasData(j alerting.JourneyStatus) bool {
	return j.Verdict == alerting.Healthy || j.Verdict.Severity() != ""
}

func isNew(j alerting.JourneyStatus) bool {
	return j.Verdict == alerting.NoData && j.Last.Outcome == "" && !j.Quarantined && j.Debts == 0
}

// withoutPaused leaves out the journeys that are paused, so that the others can show that an outage has eased.
func withoutPaused(s alerting.ServiceStatus) alerting.ServiceStatus {
	s.Journeys = slices.DeleteFunc(slices.Clone(s.Journeys), func(j alerting.JourneyStatus) bool { return j.Verdict == alerting.Paused })
	return s
}

// isEvident reports whether the runs show that a service is no worse than its impact says. A lack of data is no recovery.
// afterRename says that a new journey may be the one that was failing.
func isEvident(s alerting.ServiceStatus, afterRename bool) bool {
	isInDoubt := func(j alerting.JourneyStatus) bool {
		stillBad := j.Last.Outcome == checks.Fail || j.Verdict.Severity() == alerting.Critical || j.Verdict == alerting.Degraded
		return afterRename && isNew(j) || s.Impact == "" && stillBad
	}
	return !LacksData(s) && !slices.ContainsFunc(s.Journeys, isInDoubt)
}
