package alerting

import (
	"slices"
	"strings"
	"time"
)

// TakeIn is for an open incident that the deciding hub did not know: another hub opened it, and could not say so.
// It goes on like any other, unless its subject has an incident already.
func (e internalEngine) TakeIn(i Incident, now time.Time) {
	if known := e.find(i.ID); known != nil {
		e.remove(known)
		delete(e.standby.parked, i.ID)
	}
	// It may be long over, so it must fail again before it pages.
	t := &tracked{Incident: i, changed: true, wasSuppressed: true}
	t.followDestinations(nil, e.destinations)
	s := e.byName[i.Service]
	isOver := s != nil && i.Kind == Availability && s.verdict(now) == Healthy && !s.hasTroubleSomewhere()
	if isOver {
		t.note(now, "the hub that opened it was away, so it may have ended earlier")
		t.Impact, t.ImpactSince = "", time.Time{}
	}
	if isOver && t.OnlyCheckIns() && s.incident == nil {
		e.resolve(t, "the hubs have caught up, and "+s.Name+" has checked in", now)
		return
	}
	e.unite(t, now)
	if s != nil && s.incident == t && !isOver {
		e.catchUp(s, now)
	}
}

// unite makes an incident open. If its subject has one already, the two become one.
func (e *Engine) unite(t *tracked, now time.Time) {
	stays, ends := e.open[keyOf(t.Incident)], t
	switch {
	case stays == nil:
		e.put(t)
		return
	case len(stays.Told) == 0 && len(t.Told) > 0:
		stays, ends = ends, stays
	default:
		t.Impact, t.ImpactSince = "", time.Time{} // customers are told of the outage once
	}
	e.supersede(ends, "two hubs had each opened an incident for this, and the record goes on as incident "+stays.ID, now)
	e.put(stays)
	stays.note(now, "incident "+ends.ID+" was about the same, and has been closed")
	stays.changed = true
	if !ends.AcknowledgedAt.IsZero() && ends.Severity == stays.Severity {
		e.Acknowledge(stays.ID, ends.AcknowledgedBy, now)
	}
}

// Merge adds to an incident what another copy has and the deciding hub may have missed: an acknowledgement, an approval,
// and pages that went out. known is the deciding hub's copy. What changes comes back in the next [Changes].
func (e internalEngine) Merge(known, other Incident, now time.Time) {
	if other.Recurrences != known.Recurrences {
		return
	}
	t := e.find(known.ID)
	isOpen := t != nil
	if !isOpen {
		t = &tracked{Incident: known}
	}
	e.mergeTold(t, other, now)
	if by, isApproved := approverOf(other); isApproved && t.Withheld != "" && (isOpen || t.AwaitsApproval()) {
		if isOpen {
			e.Publish(t.ID, by, now)
		} else if e.PublishResolved(t.Incident, by, now) {
			return
		}
	}
	if isOpen && t.acceptsAcknowledgement(other) {
		e.Acknowledge(t.ID, other.AcknowledgedBy, other.AcknowledgedAt)
	}
	if !isOpen && t.changed {
		e.pending.Incidents = append(e.pending.Incidents, t.Incident)
	}
}

// acceptsAcknowledgement is false for one that has lapsed, or would have.
func (t *tracked) acceptsAcknowledgement(other Incident) bool {
	episode := t.LatestEpisode()
	isOutgrown := episode.Unusual != "" && other.AcknowledgedAt.Before(episode.OpenedAt)
	return !other.AcknowledgedAt.IsZero() && other.Severity == t.Severity && !isOutgrown
}

// approverOf says who published an incident's latest episode, if nothing has been withheld since.
func approverOf(i Incident) (by string, found bool) {
	if i.Withheld != "" || i.Impact == "" {
		return "", false
	}
	for _, entry := range slices.Backward(i.Timeline) {
		if entry.Text == waitsForOperator {
			break
		}
		if by, found = strings.CutPrefix(entry.Text, publishedBy); found {
			return by, true
		}
	}
	return "", false
}

// mergeTold notes the pages that only the other hub sent, so that they are not repeated, and come to an end.
func (e *Engine) mergeTold(t *tracked, other Incident, now time.Time) {
	theirs := &tracked{Incident: other}
	theirs.followDestinations(nil, e.destinations)
	for _, d := range e.destinations {
		told, isTold := theirs.toldAt(d)
		at := t.toldIndex(d)
		if !isTold || told.Under != "" || at >= 0 && t.Told[at].Raises >= told.Raises {
			continue
		}
		t.Told = slices.Clone(t.Told)
		t.changed = true
		if at < 0 {
			told.Members = nil
			t.Told = append(t.Told, told)
		} else {
			told.Members = t.Told[at].Members
			t.Told[at] = told
		}
		if t.Resolved() && !other.Resolved() {
			e.notify(t, d, Resolved, nil, now)
			e.notify(t, d, Updated, nil, now)
		}
	}
}
