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
	for _, j := range s.journeys {
		switch verdict := j.verdict(now); {
		case verdict == NoData:
		case verdict.Severity() == Critical:
			impact = PartialOutage
			everyJourney = everyJourney && j.failing.recentBad >= nearlyAll*j.failing.recentRuns
		default:
			if everyJourney = false; verdict == Degraded && impact == "" {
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
	// A partial outage can begin with a few failures in a row, so that early reading may still be taken back.
	const settledAfter = 8
	t, impact := s.incident, s.impact(now)
	if impact == "" || e.maintenanceFor(s.Name, now) != nil {
		return
	}
	if t.Impact == "" {
		if t.ImpactSince = s.troubledSince(Failing).UTC(); t.wasHeld {
			t.ImpactSince = now.UTC()
		}
	}
	early := t.Impact == MajorOutage && impact == PartialOutage &&
		!slices.ContainsFunc(t.Journeys, func(trouble Trouble) bool {
			settled := trouble.Bad >= settledAfter || !e.journeys[trouble.Journey].inTrouble()
			return settled && !t.isOfEarlierEpisode(trouble)
		})
	if impact.Worse(t.Impact) || early {
		t.Impact, t.changed = impact, true
	}
}
