package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// window is a Maintenance and its current or next occurrence, as of askedAt.
type window struct {
	Maintenance
	askedAt, start, end time.Time
	over                bool
}

// overlaps may be asked in any order of time. It keeps the latest answer, since a cron expression is slow to ask.
func (w *window) overlaps(from time.Time, length time.Duration) bool {
	if from.Before(w.askedAt) {
		start, _, ok := w.Occurrence(from)
		return ok && !from.Add(length).Before(start)
	}
	if !w.over && !from.Before(w.end) {
		start, end, ok := w.Occurrence(from)
		w.askedAt, w.start, w.end, w.over = from, start, end, !ok
	}
	return !w.over && !from.Add(length).Before(w.start)
}

func (e *Engine) maintenanceFor(service string, at time.Time) *window {
	return e.maintenanceDuring(service, at, 0)
}

func (e *Engine) maintenanceDuring(service string, from time.Time, length time.Duration) *window {
	for i := range e.windows {
		if w := &e.windows[i]; w.overlaps(from, length) && allows(w.Services, service) {
			return w
		}
	}
	return nil
}

// Silence adds a silence, and returns it with its id.
func (e *Engine) Silence(s Silence, now time.Time) Silence {
	s.ID, s.CreatedAt, s.Until = e.newID(s.Service, now), now.UTC(), s.Until.UTC()
	e.silences = append(e.silences, s)
	e.pending.Silences = append(e.pending.Silences, s)
	return s
}

// Unsilence ends a silence now, and reports whether it was in force.
func (e *Engine) Unsilence(id string, now time.Time) bool {
	i := slices.IndexFunc(e.silences, func(s Silence) bool { return s.ID == id && now.Before(s.Until) })
	if i >= 0 {
		e.silences[i].Until = now.UTC()
		e.pending.Silences = append(e.pending.Silences, e.silences[i])
	}
	return i >= 0
}

// Silences lists the silences in force.
func (e *Engine) Silences(now time.Time) []Silence {
	return slices.DeleteFunc(slices.Clone(e.silences), func(s Silence) bool { return !now.Before(s.Until) })
}

// mutedBy names the silence or maintenance window that covers an incident.
func (e *Engine) mutedBy(t *tracked, now time.Time) string {
	if t.Kind == Safety {
		return ""
	}
	if by := e.silencedBy(t.Subject, now); t.Service == "" || t.Kind == Certificate && by != "" {
		return by
	}
	return e.serviceMutedBy(t.Service, now)
}

func (e *Engine) serviceMutedBy(service string, now time.Time) string {
	if w := e.maintenanceFor(service, now); w != nil {
		return "maintenance:" + w.Name
	}
	return e.silencedBy(service, now)
}

func (e *Engine) silencedBy(name string, now time.Time) string {
	for _, s := range e.silences {
		if (s.Service == name || s.Service == AllServices) && now.Before(s.Until) {
			return "silence:" + s.ID
		}
	}
	return ""
}

func (e *Engine) suppress(t *tracked, now time.Time) {
	by := e.mutedBy(t, now)
	// A dependency spares a first page. It does not mute an incident that people already follow.
	explained := t.heldFor != "" && len(t.Told) == 0
	if by == "" && explained {
		by = "dependency:" + t.heldFor
	}
	// Merely waiting to hear from a dependency is no reason to doubt the incident afterwards.
	t.wasHeld = t.wasHeld || by != "" && (!explained || t.heldFor == t.Cause)
	if by == t.SuppressedBy {
		return
	}
	if t.SuppressedBy, t.changed = by, true; by != "" {
		t.note(now, "notifications held back by "+by)
		return
	}
	t.note(now, "notifications no longer held back")
	if s := e.byName[t.Service]; s != nil && t.wasHeld {
		t.liftedAt = now
		e.lookAgain(s, time.Second, (*journeyState).inTrouble)
	}
}

// stillBad keeps an incident that was held back from paging on its way out, when its journeys pass again and only
// lack the evidence to resolve.
func (e *Engine) stillBad(t *tracked, now time.Time) bool {
	if !t.wasHeld || t.Kind != Availability || t.Verdict == AtRisk {
		return true
	}
	return slices.ContainsFunc(t.Journeys, func(trouble Trouble) bool {
		j := e.journeys[trouble.Journey]
		return j != nil && j.inTrouble() && j.last.Outcome != checks.Pass &&
			(!j.last.StartedAt.Before(t.liftedAt) || now.Sub(t.liftedAt) >= longestHold)
	})
}
