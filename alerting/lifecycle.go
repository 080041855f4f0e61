package alerting

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

type incidentKey struct {
	kind    Kind
	subject string
}

// keyOf follows a safety incident by its quarantine or debt, so that renaming the journey does not page again.
func keyOf(i Incident) incidentKey {
	return incidentKey{i.Kind, cmp.Or(i.QuarantineID, i.DebtID, i.Subject)}
}

// tracked is an open incident and what the engine knows of it beyond the record.
type tracked struct {
	Incident
	// changed marks news that is worth storing and showing at once; counts that merely grow wait for a refresh.
	changed     bool
	savedAt     time.Time
	refreshedAt map[string]time.Time // by destination
	causeSince  time.Time            // when the likely cause last changed
	firstDetail string               // of a Monitor incident that this engine has opened

	waitsFor string // the dependency that explains this incident, or may turn out to
	// behindOutage says that a dependency, however distant, pages for an outage that is no mere refusal of probe.
	behindOutage bool
	// wasSuppressed says that notifications have been suppressed during this episode, and liftedAt is when that last ended.
	wasSuppressed bool
	liftedAt      time.Time
	outgrownAt    time.Time       // when it ceased to be about a minority of locations
	lostUnready   []string        // as in serviceState
	departed      []string        // locations that ceased to run a journey while it was in trouble there
	easedAt       time.Time       // since when only a minority of locations has kept it open
	wasPaused     bool            // its title has spoken of a pause
	affected      map[string]bool // Affected, as a set

	sharing map[string]*sharing // by destination

	falseAlarm *falseAlarm // set while its latest episode lasts, and is retracted

	certificate sighting // for a Certificate incident
}

func (e *Engine) openIncident(i Incident, now time.Time) *tracked {
	i.ID = e.newID(i.Subject, now)
	i.Location = e.location
	i.OpenedAt = now.UTC()
	if i.Since.IsZero() {
		i.Since = i.OpenedAt
	}
	t := &tracked{Incident: i, changed: true}
	e.open[keyOf(i)] = t
	return t
}

// describe sets the incident's title and detail. It raises the severity, but never lowers it.
func (t *tracked) describe(severity Severity, title, detail string, now time.Time) {
	if title != t.Title {
		t.note(now, title)
		t.changed = true
	}
	if t.Severity != Critical && t.Severity != severity {
		t.Severity = severity
		t.changed = true
		t.lapseAcknowledgement("now critical", now)
	}
	t.Title, t.Detail = title, detail
}

// lapseAcknowledgement removes the acknowledgement of an incident that has become worse since.
func (t *tracked) lapseAcknowledgement(why string, now time.Time) {
	if t.AcknowledgedAt.IsZero() {
		return
	}
	t.note(now, why+", so the acknowledgement by "+t.AcknowledgedBy+" has lapsed")
	t.AcknowledgedBy, t.AcknowledgedAt = "", time.Time{}
}

func (t *tracked) belongTo(s *serviceState) {
	t.Service = s.Name
	t.Labels = s.Labels
	t.Runbook, t.Dashboard = s.Runbook, s.Dashboard
}

// resolve ends an incident. Every destination that heard of it is told, even if the incident is suppressed.
// The resolution of a shared page is left to closePages.
func (e *Engine) resolve(t *tracked, resolution string, now time.Time) {
	t.ResolvedAt = now.UTC()
	t.Resolution = resolution
	t.dropDetail(waitsForPause)
	if strings.HasPrefix(t.SuppressedBy, "pause:") {
		t.note(now, noLongerHeldBack) // unlike a silence, this hold ends with the incident
	}
	t.SuppressedBy = ""
	if t.Recurrences > 0 {
		t.endRecurrence(now)
	}
	t.note(now, resolution)
	delete(e.open, keyOf(t.Incident))
	if s := e.byName[t.Service]; s != nil && s.incident == t {
		s.incident = nil
	}
	for _, d := range e.toldDestinations(t) {
		if told, _ := t.toldAt(d); len(told.Members) == 0 {
			e.notify(t, d, Resolved, nil, now)
			e.notify(t, d, Updated, nil, now)
		}
	}
	e.keepPagesOpen(t.Incident, func(Told) bool { return true })
	e.pending.Incidents = append(e.pending.Incidents, t.Incident)
}

// supersede ends an incident whose trouble another one takes over.
func (e *Engine) supersede(t *tracked, resolution string, now time.Time) {
	t.Superseded = true
	e.resolve(t, resolution, now)
}

func (e *Engine) openInOrder() []*tracked {
	return slices.SortedFunc(maps.Values(e.open), func(a, b *tracked) int {
		return cmp.Or(a.OpenedAt.Compare(b.OpenedAt), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID))
	})
}

// Open lists the open incidents, oldest first.
func (e *Engine) Open() []Incident {
	incidents := make([]Incident, 0, len(e.open))
	for _, t := range e.openInOrder() {
		incidents = append(incidents, t.Incident)
	}
	return e.standby.withParked(incidents)
}

// IsOpen reports whether an incident of this kind and subject is open. It does not cover Safety.
func (e *Engine) IsOpen(kind Kind, subject string) bool {
	return e.open[incidentKey{kind, subject}] != nil
}

func (e *Engine) find(id string) *tracked {
	for _, t := range e.open {
		if t.ID == id {
			return t
		}
	}
	return e.standby.parked[id]
}

// Acknowledge stops an open incident's reminders, until a warning becomes critical or an episode is unusual.
// Doing it again changes nothing. ok is false if no incident with that id is open.
func (e *Engine) Acknowledge(id, by string, now time.Time) (incident Incident, ok bool) {
	t := e.find(id)
	if t == nil {
		return Incident{}, false
	}
	if t.AcknowledgedAt.IsZero() {
		t.AcknowledgedBy, t.AcknowledgedAt = by, now.UTC()
		t.changed = true
		t.note(now, "acknowledged by "+by)
		for _, d := range e.destinations {
			if t.toldIndex(d) >= 0 {
				e.notify(t, d, Acknowledged, nil, now)
			}
		}
	}
	return t.Incident, true
}
