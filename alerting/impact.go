package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/pick"
)

// Impact is what customers meet. It comes from journeys alone, never from readiness. The empty one is no harm.
type Impact string

// The impacts, mildest first.
const (
	Slowness      Impact = "slow"
	PartialOutage Impact = "partial_outage"
	MajorOutage   Impact = "major_outage" // every journey fails nearly every time
)

const (
	// failuresOfTotalOutage is how many failed runs show that an outage is total. A partial one can begin with a few in a row.
	failuresOfTotalOutage = 8
	// doubtAfterPass multiplies that for an outage in which a run has passed, since a few runs say little of its rate.
	doubtAfterPass = 3
)

// Worse reports whether i is worse than other.
func (i Impact) Worse(other Impact) bool {
	order := []Impact{Slowness, PartialOutage, MajorOutage}
	return slices.Index(order, i) > slices.Index(order, other)
}

// impact is what the runs show. Outside maintenance, it leaves out the trouble that was last seen in maintenance.
func (s *serviceState) impact(inMaintenance bool, now time.Time) Impact {
	var impact Impact
	everyJourney := true
	failures := 0
	stepsFail := slices.ContainsFunc(s.journeys, (*journeyState).failsWithSteps)
	for _, j := range s.journeys {
		verdict := j.verdict(now)
		switch {
		case verdict == NoData:
		case j.CheckIn && verdict.Severity() != Critical && stepsFail:
			// Last night's good check-in does not make this outage a partial one.
		case verdict == Paused:
		case j.awaitsBadRun() && !inMaintenance:
			everyJourney = everyJourney && j.isStillBad()
		case verdict.Severity() == Critical:
			impact = PartialOutage
			everyJourney = everyJourney && j.failsNearlyAlways()
			failures += j.failuresShown(inMaintenance)
		default:
			everyJourney = false
			if verdict == Degraded && impact == "" {
				impact = Slowness
			}
		}
	}
	if everyJourney && failures >= failuresOfTotalOutage {
		return MajorOutage
	}
	return impact
}

func (j *journeyState) failsNearlyAlways() bool {
	const nearlyAll = 0.9
	return j.failing.get().recentBad >= nearlyAll*j.failing.get().recentRuns && !j.addressReport().somePass() || j.failsAtEveryAddress()
}

// failuresShown is what a failing journey adds to the proof of a total outage.
func (j *journeyState) failuresShown(inMaintenance bool) int {
	if j.CheckIn {
		return failuresOfTotalOutage // a check-in is no sample: it is all that the job did
	}
	failures := j.failing.get().bad
	if !inMaintenance {
		failures -= j.failing.get().excused
	}
	if hasPasses := j.failing.get().recentBad < j.failing.get().recentRuns; hasPasses {
		return failures / doubtAfterPass
	}
	return failures
}

// recordedImpact is what customers have been told of the present episode.
func (s *serviceState) recordedImpact() Impact {
	if s.incident == nil || s.incident.Held() {
		return ""
	}
	return s.incident.Impact
}

func (e *Engine) recordImpact(s *serviceState, now time.Time) {
	t := s.incident
	inMaintenance := e.maintenanceFor(s.Name, now) != nil
	impact, withheld := e.splitImpact(s, inMaintenance, now)
	waited := t.Withheld != ""
	t.withhold(withheld, now)
	if inMaintenance {
		return
	}
	if withheld != "" && t.WithheldSince.IsZero() {
		t.WithheldSince = e.impactBegan(s, now)
	}
	if !impact.Worse(t.Impact) {
		return
	}
	if t.Impact == "" && waited {
		t.ImpactSince = now.UTC()
	} else if t.Impact == "" {
		t.ImpactSince = e.impactBegan(s, now)
	}
	t.Impact = impact
	t.changed = true
}

// impactBegan dates an impact that is first seen now. It never reaches back into a maintenance window.
func (e *Engine) impactBegan(s *serviceState, now time.Time) time.Time {
	since := pick.Later(s.troubledSince(Failing), s.incident.LatestEpisode().Since)
	if s.incident.wasSuppressed || e.maintenanceFor(s.Name, since) != nil {
		return now.UTC()
	}
	return since.UTC()
}
