package checks

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrQuarantined is returned in place of a result for a journey that a quarantine has stopped.
var ErrQuarantined = errors.New("the journey is quarantined")

// Quarantine records a dry run that may have been a real write. It stops the journey of that name, every journey with
// a dry run to one of its endpoints, and every journey of its [DryRun] Group. So neither renaming a journey nor editing
// it lifts it.
type Quarantine struct {
	ID      string `json:"id"`
	Journey string `json:"journey"`
	// Endpoints holds opaque digests: of method, origin and path, and of groups.
	Endpoints []string  `json:"endpoints"`
	Step      string    `json:"step"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
}

func (q Quarantine) stops(j *Journey) bool {
	return q.Journey == j.name || slices.ContainsFunc(j.dryRuns, q.covers)
}

func (q Quarantine) covers(s *step) bool {
	return slices.ContainsFunc(s.lanes, func(key string) bool { return slices.Contains(q.Endpoints, key) })
}

// indexQuarantines follows every change of the quarantines.
func (l *Ledger) indexQuarantines() {
	l.stopped = map[string]int{}
	for i, q := range slices.Backward(l.quarantines) {
		for _, key := range q.Endpoints {
			l.stopped[key] = i
			l.lane(key).wasQuarantined = true
		}
	}
}

// Holding returns a quarantine that stops the journey, if there is one.
func (l *Ledger) Holding(j *Journey) (Quarantine, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holding(j)
}

func (l *Ledger) holding(j *Journey) (Quarantine, bool) {
	for _, q := range l.quarantines {
		if q.Journey == j.name {
			return q, true
		}
	}
	for _, s := range j.dryRuns {
		if i, found := l.covering(s); found {
			return l.quarantines[i], true
		}
	}
	return Quarantine{}, false
}

func (l *Ledger) covering(s *step) (index int, found bool) {
	for _, key := range s.lanes {
		if i, found := l.stopped[key]; found {
			return i, true
		}
	}
	return 0, false
}

// Quarantines lists the quarantines in force.
func (l *Ledger) Quarantines() []Quarantine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.quarantines)
}

// Add takes on a quarantine that another process recorded.
func (l *Ledger) Add(q Quarantine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.quarantines, func(known Quarantine) bool { return known.ID == q.ID }) {
		l.add(q)
	}
}

func (l *Ledger) add(q Quarantine) {
	l.quarantines = append(l.quarantines, q)
	l.indexQuarantines()
	clear(l.trusted)
}

// Release lifts the quarantines of the named journey, and returns them. j is that journey, or nil if it is gone.
func (l *Ledger) Release(name string, j *Journey) []Quarantine {
	l.mu.Lock()
	defer l.mu.Unlock()
	var released []Quarantine
	l.quarantines = slices.DeleteFunc(l.quarantines, func(q Quarantine) bool {
		if q.Journey == name || j != nil && q.stops(j) {
			released = append(released, q)
			return true
		}
		return false
	})
	if len(released) > 0 {
		l.indexQuarantines()
		clear(l.trusted) // a dry run that was in flight may have been proven since the quarantine began
	}
	return released
}

// extendQuarantines lets each quarantine cover its journey and its group as they are now, and returns those that changed.
func (l *Ledger) extendQuarantines(journeys []*Journey) (changed []Quarantine) {
	for i, before := range l.quarantines {
		at := slices.IndexFunc(journeys, func(j *Journey) bool { return j.name == before.Journey })
		if at < 0 {
			at = slices.IndexFunc(journeys, before.stops)
		}
		if at < 0 {
			continue
		}
		q := before.extendedTo(journeys[at], journeys)
		if q.Journey != before.Journey || len(q.Endpoints) != len(before.Endpoints) {
			l.quarantines[i] = q
			changed = append(changed, q)
		}
	}
	l.indexQuarantines()
	return changed
}

func (q Quarantine) extendedTo(own *Journey, all []*Journey) Quarantine {
	suspects := slices.DeleteFunc(slices.Clone(own.dryRuns), func(s *step) bool { return !q.covers(s) })
	if len(suspects) == 0 {
		suspects = own.dryRuns // it was edited, and any of them could be the one
	}
	covered := map[string]bool{}
	for _, key := range q.Endpoints {
		covered[key] = true
	}
	q.Journey = own.name
	q.Endpoints = slices.Clip(q.Endpoints)
	cover := func(s *step) {
		for _, key := range s.lanes {
			if !covered[key] {
				covered[key] = true
				q.Endpoints = append(q.Endpoints, key)
			}
		}
	}
	for _, s := range suspects {
		cover(s)
	}
	// A group's name changes with that of its journey. Its endpoints then still hold it.
	for _, j := range all {
		for _, s := range j.dryRuns {
			if s.group != "" && covered[s.group] {
				cover(s)
			}
		}
	}
	return q
}

// quarantine stops a dry run and all that go with it. One that was in flight beside the first joins its quarantine.
func (l *Ledger) quarantine(j *Journey, s *step, reason string) {
	now := time.Now().UTC()
	q := Quarantine{
		ID: strings.ToLower(rand.Text()[:12]), Journey: j.name, Endpoints: slices.Clone(s.lanes),
		Step: s.name, Reason: reason, Since: now,
	}
	l.mu.Lock()
	if i, found := l.covering(s); found {
		l.quarantines[i] = l.quarantines[i].joinedBy(j, s, now)
		l.indexQuarantines()
		q = l.quarantines[i]
	} else {
		l.add(q)
	}
	l.mu.Unlock()
	l.report(q)
}

// joinedBy names a further write, since each must be undone.
func (q Quarantine) joinedBy(j *Journey, s *step, at time.Time) Quarantine {
	const (
		longestReason = 2 * longestMessage
		andMore       = "; and so may others"
	)
	switch {
	case len(q.Reason) < longestReason:
		q.Reason += fmt.Sprintf("; %s was in flight, and may have written too, at %s", j.name, at.Format(time.RFC3339))
	case !strings.HasSuffix(q.Reason, andMore):
		q.Reason += andMore
	}
	for _, key := range s.lanes {
		if !slices.Contains(q.Endpoints, key) {
			q.Endpoints = append(slices.Clip(q.Endpoints), key)
		}
	}
	return q
}

func (l *Ledger) report(q Quarantine) {
	if l.options.OnQuarantine != nil {
		l.options.OnQuarantine(q)
	}
}
