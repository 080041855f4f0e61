package alerting

import (
	"slices"
	"time"
)

// Event is why a notification is sent.
type Event string

// The events of an incident. A destination always hears Opened first, and again if the outage recurs after Resolved.
const (
	Opened       Event = "opened"
	Escalated    Event = "escalated" // worse than it has been so far
	Changed      Event = "changed"   // another verdict, but no worse than before
	Explained    Event = "explained" // a likely cause has been found since
	Reminder     Event = "reminder"
	Acknowledged Event = "acknowledged"
	Resolved     Event = "resolved"
	Updated      Event = "updated" // nothing to ping anyone about, but what is on show should be refreshed
)

// Notification is one event of an incident, for one destination. Its JSON form is what the store keeps.
type Notification struct {
	ID          string    `json:"id"`
	Destination string    `json:"destination"`
	Event       Event     `json:"event"`
	At          time.Time `json:"at"`
	// Incident is as it stood at At, without its timeline.
	Incident Incident `json:"incident"`
	Mentions []string `json:"mentions,omitempty"`
	// Fingerprint is that of the destination.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Raises is how often the destination has been paged anew since Opened, as in [Told].
	Raises int `json:"raises,omitempty"`

	// Ref is what the notifier returned for the incident's earlier notifications.
	Ref string `json:"-"`
	// MaybeSent says that an earlier attempt may have arrived although it was not confirmed.
	MaybeSent bool `json:"-"`
}

// Durable reports whether the notification must survive a restart. A refresh need not: another will follow.
func (n Notification) Durable() bool { return n.Event != Updated || n.Incident.Resolved() }

const (
	// Pods that flap between ready and unready must not flood a thread.
	changeSpacing = time.Minute
	saveSpacing   = time.Minute
)

// recipient is what the matching routes ask for one destination.
type recipient struct {
	remind   time.Duration
	mentions []string
}

func (r Route) matches(i *Incident) bool {
	for name, value := range r.Labels {
		if i.Labels[name] != value {
			return false
		}
	}
	return allows(r.Services, i.Service) && allows(r.Kinds, i.Kind) && allows(r.Severities, i.Severity)
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// audience is who should hear of an incident. A gap in the routes must not lose an alert, so then it is everyone.
func (e *Engine) audience(t *tracked) map[string]recipient {
	audience := map[string]recipient{}
	matched := false
	for _, route := range e.routes {
		if !route.matches(&t.Incident) {
			continue
		}
		matched = true
		for _, name := range route.Destinations {
			r := audience[name]
			if route.Remind > 0 && (r.remind == 0 || route.Remind < r.remind) {
				r.remind = route.Remind
			}
			r.mentions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.mentions, route.Mentions))))
			audience[name] = r
		}
	}
	delete(audience, t.Except)
	if !matched || len(audience) == 0 && (t.Kind == Safety || t.Except != "") {
		for _, d := range e.destinations {
			if d.Name != t.Except {
				audience[d.Name] = recipient{}
			}
		}
	}
	return audience
}

func (t *tracked) toldIndex(d Destination) int {
	return slices.IndexFunc(t.Told, func(told Told) bool { return told.identity() == d.identity() })
}

// announce tells each destination what it does not know yet.
func (e *Engine) announce(t *tracked, now time.Time) {
	audience := e.audience(t)
	speaking := t.SuppressedBy == "" && !t.Held() && (len(t.Told) > 0 || e.stillBad(t, now))
	news := t.changed
	for _, d := range e.destinations {
		r, routed := audience[d.Name]
		at := t.toldIndex(d)
		var event Event
		switch {
		case at >= 0 && speaking:
			event = t.nextEvent(t.Told[at], r, now)
		case at < 0 && routed && speaking:
			event = Opened
		case at < 0:
			continue
		}
		if event != "" {
			t.recordTold(d, event, now)
			e.notify(t, d, event, r.mentions, now)
		}
		if event != Opened && (event != "" || news || d.Refresh > 0 && now.Sub(t.refreshedAt[d.Name]) >= d.Refresh) {
			e.notify(t, d, Updated, nil, now)
		}
	}
	if t.changed || now.Sub(t.savedAt) >= saveSpacing {
		e.pending.Incidents = append(e.pending.Incidents, t.Incident)
		t.changed, t.savedAt = false, now
	}
}

func (t *tracked) nextEvent(told Told, r recipient, now time.Time) Event {
	switch {
	case t.Severity != told.Severity, t.Verdict.Worse(told.Worst), t.owesPage(told):
		return Escalated
	case t.Verdict != told.Verdict && now.Sub(told.ChangedAt) >= changeSpacing:
		return Changed
	case t.untoldCause(told):
		return Explained
	case r.remind > 0 && t.AcknowledgedAt.IsZero() && now.Sub(told.PagedAt) >= r.remind:
		return Reminder
	}
	return ""
}

func (t *tracked) recordTold(d Destination, event Event, now time.Time) {
	t.Told, t.changed = slices.Clone(t.Told), true
	if event == Opened {
		t.Told = append(t.Told, Told{Destination: d.Name, Fingerprint: d.Fingerprint})
	}
	told := &t.Told[t.toldIndex(d)]
	raised := told.Severity == Warning && t.Severity == Critical || event == Escalated && t.owesPage(*told)
	if raised {
		told.Raises++
	}
	if raised || event == Opened {
		told.Episode = t.LatestEpisode().Number
	}
	told.Verdict, told.Severity = t.Verdict, t.Severity
	if t.Verdict.Worse(told.Worst) {
		told.Worst = t.Verdict
	}
	if cause, found := t.Evidence.LikelyCause(); found && event != Changed && !slices.Contains(told.Causes, cause.Code) {
		told.Causes = append(slices.Clip(told.Causes), cause.Code)
	}
	if event == Changed {
		told.ChangedAt = now.UTC()
	} else if event != Explained {
		told.PagedAt = now.UTC()
	}
}

func (e *Engine) notify(t *tracked, d Destination, event Event, mentions []string, now time.Time) {
	if event != Opened && event != Resolved && !slices.Contains(d.Events, event) {
		return
	}
	if t.refreshedAt == nil {
		t.refreshedAt = map[string]time.Time{}
	}
	t.refreshedAt[d.Name] = now
	n := Notification{ID: e.newID(t.ID, now), Destination: d.Name, Event: event, At: now.UTC(), Incident: t.Incident}
	n.Incident.Timeline, n.Incident.Told = nil, nil
	if t.Held() {
		n.Incident.Evidence = nil // it speaks of the outage in the present tense
	}
	// An escalation that is being held back must not slip out with a refresh, and a resolution ends what was announced.
	told := t.Told[t.toldIndex(d)]
	n.Incident.Severity = told.Severity
	n.Fingerprint, n.Raises = d.Fingerprint, told.Raises
	if event != Changed && event != Explained {
		n.Mentions = mentions
	}
	e.pending.Notifications = append(e.pending.Notifications, n)
}
