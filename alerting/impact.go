package alerting

import (
	"slices"
	"time"
)

// Impact is what customers meet. It comes from journeys alone, never from readiness. The empty one is no harm.
type Impact string

// The impacts, mildest first.
const (
	Slowness      Impact = "slow"
	PartialOutage Impact = "partial_outage"
	MajorOutage   Impact = "major_outage" // every journey fails nearly every time
)

// Worse reports whether i is worse than other.
func (i Impact) Worse(other Impact) bool {
	order := []Impact{Slowness, PartialOutage, MajorOutage}
	return slices.Index(order, i) > slices.Index(order, other)
}

func (s *serviceState) impact(now time.Time) Impact {
	const nearlyAll = 0.9
	var impact Impact
	everyJourney := true
	stepsFail := slices.ContainsFunc(s.journeys, (*journeyState).failsWithSteps)
	for _, j := range s.journeys {
		verdict := j.verdict(now)
		switch {
		case verdict == NoData:
		case j.CheckIn && verdict.Severity() != Critical && stepsFail:
			// Last night's good check-in does not make this outage a partial one.
		case verdict.Severity() == Critical:
			impact = PartialOutage
			failsNearlyAlways := j.failing.recentBad >= nearlyAll*j.failing.recentRuns && !j.addressReport().somePass()
			everyJourney = everyJourney && (failsNearlyAlways || j.failsAtEveryAddress())
		default:
			everyJourney = false
			if verdict == Degraded && impact == "" {
				impact = Slowness
			}
		}
	}
	if impact == PartialOutage && everyJourney {
		return MajorOutage
	}
	return impact
}

func (e *Engine) recordImpact(s *serviceState, now time.Time) {
	t := s.incident
	impact, waited := s.publicImpact(now), t.Withheld != ""
	t.withhold(s.withheldImpact(now), now)
	if impact == "" || e.maintenanceFor(s.Name, now) != nil {
		return
	}
	if t.Impact == "" {
		t.ImpactSince = s.troubledSince(Failing).UTC()
		if t.wasSuppressed || waited {
			t.ImpactSince = now.UTC()
		}
	}
	overstated := t.Impact == MajorOutage && impact == PartialOutage && !e.isImpactSettled(t)
	if impact.Worse(t.Impact) || overstated {
		t.Impact = impact
		t.changed = true
	}
}

// isImpactSettled is false early in an outage: a partial one can begin with a few failures in a row, and look total.
func (e *Engine) isImpactSettled(t *tracked) bool {
	const settledAfter = 8 // bad runs
	return slices.ContainsFunc(t.Journeys, func(trouble Trouble) bool {
		settled := trouble.Bad >= settledAfter || !e.journeys[trouble.Journey].inTrouble()
		return settled && !t.isOfEarlierEpisode(trouble)
	})
}
