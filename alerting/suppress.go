package alerting

import (
	"slices"
	"strings"
	"time"
)

// window is a Maintenance and its current or next occurrence, as of askedAt.
type window struct {
	Maintenance
	askedAt, start, end time.Time
	over                bool
}

// overlaps reports whether a stretch of time touches the window. Calls may come in any order of time. The latest
// occurrence is cached, since a cron expression is slow to evaluate.
func (w *window) overlaps(from time.Time, length time.Duration) bool {
	if from.Before(w.askedAt) {
		start, _, ok := w.Occurrence(from)
		return ok && !from.Add(length).Before(start)
	}
	if !w.over && !from.Before(w.end) {
		start, end, ok := w.Occurrence(from)
		w.askedAt = from
		w.start, w.end = start, end
		w.over = !ok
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
	s.ID = e.newID(s.Service, now)
	s.CreatedAt = now.UTC()
	s.Until = s.Until.UTC()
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

// mutedBy names the silence, maintenance window or pause that covers an incident.
func (e *Engine) mutedBy(t *tracked, now time.Time) string {
	if t.Kind == Safety {
		return ""
	}
	by := e.silencedBy(t.Subject, now)
	if t.Service == "" || t.Kind == Certificate && by != "" {
		return by
	}
	by = e.serviceMutedBy(t.Service, now)
	if s := e.byName[t.Service]; by == "" && s != nil && s.incident == t && s.restsOnPause() && s.verdict(now) != AtRisk {
		return "pause:" + t.pausedTroubles()[0]
	}
	return by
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

const noLongerHeldBack = "notifications no longer held back"

// suppress works out what holds the incident's notifications back, if anything.
func (e *Engine) suppress(t *tracked, now time.Time) {
	by := e.mutedBy(t, now)
	// A dependency spares a first page. It does not mute an incident that people already follow.
	explained := t.waitsFor != "" && len(t.Told) == 0
	if by == "" && explained {
		by = "dependency:" + t.waitsFor
	}
	// An incident that was suppressed must fail again before it pages. A short wait for a healthy dependency does not count.
	onlyWaiting := explained && t.waitsFor != t.Cause
	t.wasSuppressed = t.wasSuppressed || by != "" && !onlyWaiting
	if by == t.SuppressedBy {
		return
	}
	t.SuppressedBy = by
	t.changed = true
	if by != "" {
		t.note(now, "notifications held back by "+e.describeHold(by))
		return
	}
	t.note(now, noLongerHeldBack)
	if s := e.byName[t.Service]; s != nil && t.wasSuppressed {
		t.liftedAt = now
		e.lookAgain(s, time.Second, (*journeyState).inTrouble)
	}
}

// describeHold puts words in place of a silence's id, which means nothing once the silence has ended.
func (e *Engine) describeHold(by string) string {
	for _, s := range e.silences {
		if by == "silence:"+s.ID {
			return "a silence by " + s.By + ": " + s.Reason
		}
	}
	return strings.Replace(by, ":", " ", 1)
}

// stillBad reports whether an incident that was suppressed deserves its first page. It does not if its journeys pass
// again, and only lack the runs to resolve.
func (e *Engine) stillBad(t *tracked, now time.Time) bool {
	if !t.wasSuppressed || t.Kind != Availability || t.Verdict == AtRisk {
		return true
	}
	return slices.ContainsFunc(t.Journeys, func(trouble Trouble) bool {
		j := e.journeys[trouble.Journey]
		if j != nil && t.Minority {
			j = j.worstMember()
		}
		if j == nil || !j.isStillBad() || !j.deservesPage() {
			return false
		}
		ranSinceLifted := !j.last.StartedAt.Before(t.liftedAt)
		return ranSinceLifted || now.Sub(t.liftedAt) >= longestPageDelay
	})
}
