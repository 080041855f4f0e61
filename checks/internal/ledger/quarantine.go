package ledger

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
)

// Quarantine records a dry run that may have been a real write.
type Quarantine struct {
	ID        string
	Journey   string
	Endpoints []string
	Step      string
	Reason    string
	Since     time.Time
}

func (q Quarantine) stops(j *Journey) bool {
	return q.Journey == j.Name || slices.ContainsFunc(j.DryRuns, q.covers)
}

func (q Quarantine) covers(d *DryRun) bool {
	return slices.ContainsFunc(d.quarantineKeys(), func(key string) bool { return slices.Contains(q.Endpoints, key) })
}

func (d *DryRun) quarantineKeys() []string {
	if d.Kin == "" {
		return d.Lanes
	}
	return append(slices.Clip(d.Lanes), d.Kin)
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
		if q.Journey == j.Name {
			return q, true
		}
	}
	for _, d := range j.DryRuns {
		if i, found := l.covering(d); found {
			return l.quarantines[i], true
		}
	}
	return Quarantine{}, false
}

func (l *Ledger) covering(d *DryRun) (index int, found bool) {
	for _, key := range d.quarantineKeys() {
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
		at := slices.IndexFunc(journeys, func(j *Journey) bool { return j.Name == before.Journey })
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
	suspects := slices.DeleteFunc(slices.Clone(own.DryRuns), func(d *DryRun) bool { return !q.covers(d) })
	if len(suspects) == 0 {
		suspects = own.DryRuns // it was edited, and any of them could be the one
	}
	covered := map[string]bool{}
	for _, key := range q.Endpoints {
		covered[key] = true
	}
	q.Journey = own.Name
	q.Endpoints = slices.Clip(q.Endpoints)
	cover := func(d *DryRun) {
		for _, key := range d.quarantineKeys() {
			if !covered[key] {
				covered[key] = true
				q.Endpoints = append(q.Endpoints, key)
			}
		}
	}
	for _, d := range suspects {
		cover(d)
	}
	// A group's name changes with that of its journey, so the quarantine also records each endpoint of the group.
	for _, j := range all {
		for _, d := range j.DryRuns {
			if d.Group != "" && covered[d.Group] {
				cover(d)
			}
		}
	}
	return q
}

// quarantine stops a dry run and all that go with it. One that was in flight beside the first joins its quarantine.
func (l *Ledger) quarantine(j *Journey, d *DryRun, reason string) {
	now := time.Now().UTC()
	l.mu.Lock()
	d = l.withPresentGroup(d)
	q := Quarantine{
		ID: strings.ToLower(rand.Text()[:12]), Journey: j.Name, Endpoints: slices.Clone(d.quarantineKeys()),
		Step: d.Step, Reason: reason, Since: now,
	}
	if i, found := l.covering(d); found {
		l.quarantines[i] = l.quarantines[i].joinedBy(j, d, now)
		l.indexQuarantines()
		q = l.quarantines[i]
	} else {
		l.add(q)
	}
	l.mu.Unlock()
	l.report(q)
}

// joinedBy adds a further possible write to the reason, since the operator must undo each one.
func (q Quarantine) joinedBy(j *Journey, d *DryRun, at time.Time) Quarantine {
	const (
		longestReason = 2 * report.LongestMessage
		andMore       = "; and so may others"
	)
	switch {
	case len(q.Reason) < longestReason:
		q.Reason += fmt.Sprintf("; %s was in flight, and may have written too, at %s", j.Name, at.Format(time.RFC3339))
	case !strings.HasSuffix(q.Reason, andMore):
		q.Reason += andMore
	}
	for _, key := range d.quarantineKeys() {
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
