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
	Explained    Event = "explained" // a likely cause has been found since, or another one
	Reminder     Event = "reminder"
	Joined       Event = "joined" // more services share its page; see [Destination.Events]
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
	// Incident is the incident as it stood at the time of the event, without its timeline.
	Incident Incident `json:"incident"`
	Mentions []string `json:"mentions,omitempty"`
	// Fingerprint is the destination's [Destination.Fingerprint].
	Fingerprint string `json:"fingerprint,omitempty"`
	// Raises is how often the destination has been paged anew since Opened, as in [Told].
	Raises int `json:"raises,omitempty"`
	// Members are the other services that this page stands for, those that joined last coming first.
	Members []Member `json:"members,omitempty"`

	// Ref is what the notifier returned for the incident's earlier notifications.
	Ref string `json:"-"`
	// MaybeSent says that an earlier attempt may have arrived although it was not confirmed.
	MaybeSent bool `json:"-"`
	// OnlyRenews marks an Updated from a hub that is cut off, and cannot tell whether the incident lasts. It is to keep an
	// alert from expiring, but must neither raise one nor undo its end.
	OnlyRenews bool `json:"-"`
}

// Durable reports whether the notification must survive a restart. A refresh need not: another will follow.
func (n Notification) Durable() bool { return n.Event != Updated || n.Incident.Resolved() }

const (
	// Pods that flap between ready and unready must not flood a thread.
	changeSpacing = time.Minute
	// An open incident is stored this often even without news, so that its counts survive a restart.
	saveSpacing = time.Minute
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

// audience returns the destinations that should hear of an incident, by name. If no route matches, it returns them all,
// so that a gap in the routes loses no alert.
func (e *Engine) audience(t *tracked) map[string]recipient {
	if e.company == withHub {
		return nil
	}
	audience := map[string]recipient{}
	matched := false
	for _, route := range e.routes {
		if !route.matches(&t.Incident) {
			continue
		}
		matched = true
		for _, name := range route.Destinations {
			audience[name] = audience[name].and(recipient{route.Remind, route.Mentions})
		}
	}
	delete(audience, t.Except)
	mustReachSomeone := t.Kind == Safety || t.Except != ""
	if !matched || len(audience) == 0 && mustReachSomeone {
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

func (e *Engine) mayNotify(t *tracked, now time.Time) bool {
	if s := e.byName[t.Service]; s != nil && s.incident == t && s.awaitsBadRun() {
		return false
	}
	if t.wasSuppressed && !t.Minority && !t.easedAt.IsZero() {
		return false // the quorum has recovered unannounced, and the incident only waits for the last locations
	}
	return t.SuppressedBy == "" && !t.Held() && (len(t.Told) > 0 || e.stillBad(t, now))
}

// announce tells each destination what it does not know yet.
func (e *Engine) announce(t *tracked, now time.Time) {
	audience := e.audience(t)
	mayNotify := e.mayNotify(t, now)
	hasNews := t.changed
	for _, d := range e.destinations {
		r, routed := audience[d.Name]
		at := t.toldIndex(d)
		shared := t.sharing[d.Name]
		if shared != nil {
			r = r.and(shared.members)
		}
		var event Event
		switch {
		case at >= 0 && t.Told[at].Under != "", shared != nil && shared.waits:
			continue
		case at >= 0 && mayNotify:
			event = t.nextEvent(t.Told[at], r, now)
		case at < 0 && routed && mayNotify:
			event = Opened
		case at < 0:
			continue
		}
		if event != "" {
			onlyEdit := t.editSuffices(d, event, now)
			t.recordTold(d, event, now)
			if !onlyEdit {
				e.notify(t, d, event, r.mentions, now)
			}
		}
		refreshDue := d.Refresh > 0 && now.Sub(t.refreshedAt[d.Name]) >= d.Refresh
		if event != Opened && (event != "" || hasNews || refreshDue) {
			e.notify(t, d, Updated, nil, now)
		}
	}
	if mayNotify && t.hasUnpaged() {
		t.notePaged()
	}
	if t.changed || now.Sub(t.savedAt) >= saveSpacing {
		e.pending.Incidents = append(e.pending.Incidents, t.Incident)
		t.changed = false
		t.savedAt = now
	}
}

// nextEvent is the most urgent event that a destination has not heard, or "".
func (t *tracked) nextEvent(told Told, r recipient, now time.Time) Event {
	switch {
	case t.Severity != told.Severity, t.Verdict.Worse(told.Worst), t.owesPage(told), t.hasUnpaged():
		return Escalated
	case t.Verdict != told.Verdict && now.Sub(told.ChangedAt) >= changeSpacing:
		return Changed
	case t.untoldCause(told, now):
		return Explained
	case r.remind > 0 && t.AcknowledgedAt.IsZero() && now.Sub(told.PagedAt) >= r.remind:
		return Reminder
	}
	return ""
}

func (t *tracked) recordTold(d Destination, event Event, now time.Time) {
	t.Told = slices.Clone(t.Told) // copies of the incident share the slice
	t.changed = true
	if event == Opened {
		t.Told = append(t.Told, Told{Destination: d.Name, Fingerprint: d.Fingerprint})
	}
	told := &t.Told[t.toldIndex(d)]
	raised := told.Severity == Warning && t.Severity == Critical || event == Escalated && (t.owesPage(*told) || t.hasUnpaged())
	if raised {
		told.Raises++
	}
	told.Refused = t.Refusal != "" || told.Refused && t.Verdict.Severity() != Critical
	if raised || event == Opened {
		told.Episode = t.LatestEpisode().Number
	}
	told.Verdict, told.Severity = t.Verdict, t.Severity
	if t.Verdict.Worse(told.Worst) {
		told.Worst = t.Verdict
	}
	if cause, unheard := t.unheardCause(*told); unheard && event != Changed {
		told.Causes = append(slices.Clip(told.Causes), cause)
	}
	if event == Changed {
		told.ChangedAt = now.UTC()
	} else if event != Explained {
		told.PagedAt = now.UTC()
	}
}

// notify queues a notification, if the destination takes that event and the incident has its own page there.
func (e *Engine) notify(t *tracked, d Destination, event Event, mentions []string, now time.Time) {
	told := t.Told[t.toldIndex(d)]
	if !d.takes(event) || told.Under != "" {
		return
	}
	if t.refreshedAt == nil {
		t.refreshedAt = map[string]time.Time{}
	}
	t.refreshedAt[d.Name] = now
	n := Notification{ID: e.newID(t.ID, now), Destination: d.Name, Event: event, At: now.UTC(), Incident: e.asSeenAlone(t.Incident)}
	n.Incident.Timeline, n.Incident.Told = nil, nil
	if t.Kind == Monitor && event == Resolved && e.isInFleet() {
		n.Incident.Detail = "" // it describes the fault in the present tense
	}
	if t.Held() {
		n.Incident.Evidence = nil // evidence describes an outage in the present tense, and there is none now
	}
	// The severity is the one that the destination knows. A refresh must not reveal an escalation that is suppressed,
	// and a resolution must end the alert that was raised.
	n.Incident.Severity = told.Severity
	n.Raises = told.Raises
	n.Members = told.Members
	n.Fingerprint = d.Fingerprint
	if event != Changed && event != Explained {
		n.Mentions = mentions
	}
	e.pending.Notifications = append(e.pending.Notifications, n)
}
