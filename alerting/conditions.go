package alerting

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Condition is something wrong with probe itself. It keeps a Monitor incident open for as long as it is raised.
type Condition struct {
	Severity      Severity
	Title, Detail string
	// Except names a destination that cannot be told, because it is what is wrong. If the condition's subject ends
	// with that name, its incident follows the destination to a new name.
	Except string
	// Blinding says that journeys cannot give data meanwhile, so their silence needs no incident of its own.
	Blinding bool
	// NoPing says that the journeys that ping cannot give data meanwhile. They are left out of the incident about silence.
	NoPing bool
	// NoBrowser says the same of the journeys that need a browser.
	NoBrowser bool
	// Unchecked says the same of the journeys that it names, one a line.
	Unchecked string
	// Since is when it began, if that was before it was raised.
	Since time.Time
}

const (
	noDataSubject = "no-data"
	// After a start, whatever raised a condition gets this long to raise it again before its incident resolves.
	conditionGrace = 30 * time.Second
)

// SetConditions replaces the raised conditions, which are keyed by subject.
func (e *Engine) SetConditions(conditions map[string]Condition) {
	clear(e.conditions)
	maps.Copy(e.conditions, conditions)
}

func (e *Engine) evaluateMonitor(now time.Time) {
	delete(e.conditions, noDataSubject)
	if stuck := e.stuckJourneys(now); len(stuck) > 0 {
		e.conditions[noDataSubject] = Condition{
			Severity: Warning,
			Title:    fmt.Sprintf("probe: %s not being checked", isOrAre(stuck)),
			Detail: "No run has finished for minutes, so an outage would go unnoticed. " +
				"See probe's log and probe_journey_runs_dropped_total.",
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(e.conditions)) {
		c := e.conditions[subject]
		t := e.open[incidentKey{Monitor, subject}]
		if t == nil {
			t = e.openIncident(Incident{Kind: Monitor, Subject: subject, Since: c.Since.UTC()}, now)
			t.firstDetail = c.Detail
		}
		title, labels := e.ownTitle(c.Title)
		t.Labels = labels
		t.Except, t.ExceptFingerprint = c.Except, e.destinationNamed(c.Except).Fingerprint
		t.describe(c.Severity, title, c.Detail, now)
	}
	for key, t := range e.open {
		if _, raised := e.conditions[key.subject]; key.kind != Monitor || raised {
			continue
		}
		switch {
		case t.Except != "" && e.destinationNamed(t.Except).Name == "":
			e.resolve(t, "the notifier "+t.Except+", which was failing, is no longer in the config", now)
		case !t.OpenedAt.Before(e.startedAt) || now.Sub(e.startedAt) >= conditionGrace:
			if e.isInFleet() {
				t.Detail = cmp.Or(t.firstDetail, t.Detail) // the last is often a passing error of the reconnection
			}
			e.resolve(t, t.mended(), now)
		}
	}
}

// mended is the resolution of a condition that is no longer raised.
func (t *tracked) mended() string {
	if t.Except != "" {
		return "alerts are reaching " + t.Except + " again"
	}
	return "probe no longer reports “" + strings.TrimPrefix(t.Title, "probe: ") + "”"
}

// destinationNamed returns the zero Destination if there is none of that name.
func (e *Engine) destinationNamed(name string) Destination {
	for _, d := range e.destinations {
		if d.Name == name {
			return d
		}
	}
	return Destination{}
}

func (e *Engine) isInFleet() bool { return e.fleet != nil || e.company != noFleet }

// noteUnchecked takes the journeys of one condition.
func (e *Engine) noteUnchecked(names string, now time.Time) {
	if names == "" {
		return
	}
	if e.uncheckedAt == nil {
		e.uncheckedAt = map[string]time.Time{}
	}
	for name := range strings.SplitSeq(names, "\n") {
		e.uncheckedAt[name] = now
	}
	maps.DeleteFunc(e.uncheckedAt, func(name string, _ time.Time) bool { return e.journeys[name] == nil })
}

// stuckJourneys names the journeys that have had no data for too long.
func (e *Engine) stuckJourneys(now time.Time) []string {
	for _, c := range e.conditions {
		if c.Blinding {
			e.blindAt = now
		}
		if c.NoPing {
			e.noPingAt = now
		}
		if c.NoBrowser {
			e.noBrowserAt = now
		}
		e.noteUnchecked(c.Unchecked, now)
	}
	if now.Before(e.noneStuckUntil) && e.noneStuckUntil.Sub(now) <= stuckAfter { // unless the clock has been set back
		return nil
	}
	var stuck []string
	overdue := now.Add(-stuckAfter)
	// A blinding condition spares a new incident. It must not resolve an open one, as if the journeys ran again.
	excusable := !e.IsOpen(Monitor, noDataSubject)
	// A journey that runs, is added or is released from now on cannot be stuck this soon.
	e.noneStuckUntil = now.Add(stuckAfter / 2)
	for _, s := range e.services {
		for _, j := range s.journeys {
			isUnheard := j.seat != nil && j.seat.poll.isSilent() // a silent location has a warning of its own
			if j.quarantined || j.isPaused() || j.Stopped || isUnheard {
				continue
			}
			if due := j.freshUntil.Add(stuckAfter); due.Before(e.noneStuckUntil) {
				e.noneStuckUntil = due
			}
			if !j.freshUntil.Before(overdue) {
				continue
			}
			explainedBy := func(raisedAt time.Time) bool { return !raisedAt.IsZero() && !j.expiry(raisedAt).Before(overdue) }
			hasOwnWarning := j.Pings && explainedBy(e.noPingAt) || j.Browses && explainedBy(e.noBrowserAt) || explainedBy(e.uncheckedAt[j.Name])
			isExcused := excusable && explainedBy(e.blindAt) || hasOwnWarning
			if !isExcused {
				stuck = append(stuck, j.Name)
			}
		}
	}
	return stuck
}
