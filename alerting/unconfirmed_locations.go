package alerting

import (
	"slices"
	"time"
)

// A hub's detectors miss the unconfirmed dry runs that come late, or while no hub decides. This file adds those that
// cannot have been counted yet. In doubt it leaves a run out, so that "at least" is always true of the count.

const (
	mostUnconfirmed = 1000
	// clockSlack is how wrong the start of a run can be, since a hub corrects only larger errors of an agent's clock.
	clockSlack = 2 * time.Second
)

// unconfirmedLog has a journey's latest unconfirmed dry runs, from all locations.
type unconfirmedLog struct {
	runs []unconfirmedRun
	// repeats is how many of those in the detectors had come before, as late runs.
	repeats int
}

type unconfirmedRun struct {
	location  string
	startedAt time.Time
	duration  time.Duration
	// isOwed says that neither a detector nor an incident has counted it.
	isOwed bool
}

// note reports whether the run is an unconfirmed dry run that has come before.
func (l *unconfirmedLog) note(run *Run, isOwed bool) (isRepeat bool) {
	if run.Failure == nil || !run.Failure.Unconfirmed {
		return false
	}
	isSame := func(r unconfirmedRun) bool {
		// Each report's times are corrected anew, so the starts can differ a little.
		return r.location == run.Location && r.duration == run.Duration && r.startedAt.Sub(run.StartedAt).Abs() < time.Second/2
	}
	if slices.ContainsFunc(l.runs, isSame) {
		return true
	}
	l.runs = append(l.runs[max(0, len(l.runs)-mostUnconfirmed+1):], unconfirmedRun{run.Location, run.StartedAt, run.Duration, isOwed})
	return false
}

// oweAfter is for a takeover. No other hub can have counted the runs that began after it last shared the incident.
func (l *unconfirmedLog) oweAfter(sharedAt time.Time) {
	for at := range l.runs {
		l.runs[at].isOwed = !sharedAt.IsZero() && l.runs[at].startedAt.After(sharedAt.Add(clockSlack))
	}
}

// take returns how many runs to add to an incident that began at since. It has counted some, and the detectors have weighed more.
func (l *unconfirmedLog) take(since time.Time, counted, weighed int) int {
	seen, owed := 0, 0
	for at := range l.runs {
		r := &l.runs[at]
		if r.startedAt.Before(since) {
			continue
		}
		seen++
		if r.isOwed {
			owed++
		}
		r.isOwed = false
	}
	weighed, l.repeats = max(0, weighed-l.repeats), 0
	return max(weighed+owed, seen-counted)
}

// oweUnconfirmed comes after a service's detectors have caught up with the incident of another hub.
func (s *serviceState) oweUnconfirmed() {
	var sharedAt time.Time
	if s.incident != nil {
		sharedAt = s.incident.savedAt
	}
	for _, j := range s.journeys {
		if j.seat != nil {
			j.seat.poll.unconfirmed.oweAfter(sharedAt)
		}
	}
}

// countedUnconfirmed is what the incident has counted for a journey so far.
func (t *tracked) countedUnconfirmed(journey string) (count int) {
	for _, trouble := range t.Journeys {
		if trouble.Journey == journey {
			count += trouble.Unconfirmed
		}
	}
	for _, runs := range t.AlsoUnconfirmed {
		if runs.Journey == journey {
			count += runs.Count
		}
	}
	return count
}
