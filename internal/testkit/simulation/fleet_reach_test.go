package simulation

import (
	"slices"
	"time"
)

// This file works out, from what befell the fleet, who could hear whom.

// mishapsIn returns those that touch a span and match.
func (f *fleetWorld) mishapsIn(s span, matches func(mishap) bool) []mishap {
	return where(f.befell, func(m mishap) bool { return m.from <= s.to && s.from <= m.to && matches(m) })
}

func (f *fleetWorld) befellIn(s span, matches func(mishap) bool) bool {
	return len(f.mishapsIn(s, matches)) > 0
}

func (f *fleetWorld) wasUp(p *probe, throughout span) bool {
	return !f.befellIn(throughout, func(m mishap) bool { return m.probe == p.name && m.isAbsence() })
}

// parts reports whether a mishap comes between a probe and NATS.
func (f *fleetWorld) parts(m mishap, p *probe) bool {
	if m.isAbsence() && f.hasNATSInside(f.probeNamed(m.probe)) {
		return true
	}
	return m.action == stopNATS || m.probe == p.name && (m.isAbsence() || m.isCut())
}

func (f *fleetWorld) wasConnected(p *probe, throughout span) bool {
	return !f.befellIn(throughout, func(m mishap) bool { return f.parts(m, p) })
}

// wasApart leaves out lost answers, with which a probe is heard all the same.
func (f *fleetWorld) wasApart(p *probe, throughout span) bool {
	return f.befellIn(throughout, func(m mishap) bool {
		return f.parts(m, p) && m.action != loseAnswers && m.from <= throughout.from && throughout.to <= m.to
	})
}

// disturbs reports whether a mishap is a fault of the fleet, and no act of an operator.
func (m mishap) disturbs() bool { return m.endpoint == nil && m.action != reload }

// isSteady reports whether no fault of the fleet began or ended in a span.
func (f *fleetWorld) isSteady(s span) bool {
	return !f.befellIn(s, func(m mishap) bool { return m.disturbs() && (s.has(m.from) || s.has(m.to) || m.action == loseAnswers) })
}

func (f *fleetWorld) hadConnectedHub(throughout span) bool {
	return slices.ContainsFunc(f.hubs(), func(hub *probe) bool { return f.wasConnected(hub, throughout) })
}

func (f *fleetWorld) agentsOf(e *endpoint) []*probe {
	return where(f.probes, func(p *probe) bool { return slices.Contains(p.runs, e) })
}

func (f *fleetWorld) visitsBy(p *probe, e *endpoint, within span) []*visit {
	return where(f.visits, func(v *visit) bool { return v.by == p && v.subject.endpoint == e && within.has(v.from) })
}

// sawFailure counts a cleanup that failed, since the debt then fails the next run.
func (f *fleetWorld) sawFailure(p *probe, e *endpoint, within span) bool {
	return slices.ContainsFunc(f.visitsBy(p, e, within), func(v *visit) bool { return failed(v) || v.sawOrder })
}

// isDownFor reports whether every run of an endpoint from a probe had to fail.
func (f *fleetWorld) isDownFor(p *probe, e *endpoint, throughout span) bool {
	return slices.ContainsFunc(f.outages, func(o outage) bool {
		return o.hits(e) && o.isSeenBy(p) && !o.partial && o.from <= throughout.from && throughout.to <= o.to
	})
}

// wasMuted reports whether an operator, or a quarantine, may have kept an outage from paging.
func (f *fleetWorld) wasMuted(e *endpoint, s span) bool {
	_, hasMarker := f.markerOf(e)
	return hasMarker || f.befellIn(s, func(m mishap) bool { return m.endpoint != nil && (m.endpoint == e || m.endpoint == e.dependsOn) })
}

// takeOverTime is how long a turn stays with a probe that has gone missing.
const takeOverTime = 6 * time.Minute

// mayHaveBeenHeld reports whether the fleet may have had doubts about an endpoint's unsafe steps.
func (f *fleetWorld) mayHaveBeenHeld(e *endpoint, s span) bool {
	return e.isUnsafe() && f.befellIn(span{s.from - takeOverTime, s.to}, func(m mishap) bool {
		isOfAgent := m.probe == "" || f.fleet.embedded || f.probeNamed(m.probe).location != ""
		return m.disturbs() && m.action != skewNATS && isOfAgent
	})
}

// before is the span of some length that ends at a moment.
func before(at moment, length time.Duration) span { return span{at - length, at} }
