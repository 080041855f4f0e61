package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

const (
	// figuresEvery is how often evidence is sent whose findings have not changed, but for their figures.
	figuresEvery = 10 * time.Second
	// mostEvidence bounds the outages of one report, so that evidence holds up no run.
	mostEvidence = 100
	// outlineSpacing gives an outline time to arrive before a hub's wish for it counts again.
	outlineSpacing = 2 * wire.BeatEvery
	// deploysRepeatedFor lets a marker outlast a cut, or a hub that is away.
	deploysRepeatedFor = 6 * time.Hour
)

// facts is all that an agent reports but runs. Only the latest of each matters, so a cut makes nothing pile up.
type facts struct {
	readiness  latest[alerting.Readiness]
	evidence   latest[*alerting.Evidence]
	postponed  latest[time.Time]
	deploys    latest[alerting.Deploy]
	conditions map[string]alerting.Condition

	outline       wire.Outline
	isOutlineDue  bool
	outlineSentAt time.Time
}

// latest is a map that knows which of its keys a hub has yet to hear of.
type latest[Value any] struct {
	values map[string]Value
	due    map[string]bool
}

func (l *latest[Value]) set(key string, value Value) {
	if l.values == nil {
		l.values, l.due = map[string]Value{}, map[string]bool{}
	}
	l.values[key], l.due[key] = value, true
}

func (l *latest[Value]) deleteIf(isGone func(key string, value Value) bool) {
	maps.DeleteFunc(l.values, isGone)
}

func (l *latest[Value]) makeAllDue() {
	for key := range l.values {
		l.due[key] = true
	}
}

// take returns at most so many of the values that are due.
func (l *latest[Value]) take(most int) (taken map[string]Value) {
	if len(l.due) == 0 {
		return nil
	}
	taken = map[string]Value{}
	for key := range l.due {
		if len(taken) == most {
			break
		}
		delete(l.due, key)
		if value, exists := l.values[key]; exists {
			taken[key] = value
		}
	}
	return taken
}

// repeatAll is for a hub that may have missed anything.
func (f *facts) repeatAll() {
	f.readiness.makeAllDue()
	f.evidence.makeAllDue()
	f.postponed.makeAllDue()
	f.deploys.makeAllDue()
}

// take fills in what is due.
func (f *facts) take(r *wire.Report, now time.Time) {
	r.Readiness = f.readiness.take(len(f.readiness.due))
	r.Evidence = f.evidence.take(mostEvidence)
	r.Postponed = f.postponed.take(len(f.postponed.due))
	r.Deploys = f.deploys.take(len(f.deploys.due))
	if f.isOutlineDue && now.Sub(f.outlineSentAt).Abs() >= outlineSpacing {
		r.Outline = new(f.outline)
		f.isOutlineDue, f.outlineSentAt = false, now
	}
}

// giveBack takes a report that may not have arrived.
func (f *facts) giveBack(r *wire.Report) {
	f.repeatAll()
	if r.Outline != nil {
		f.isOutlineDue, f.outlineSentAt = true, time.Time{}
	}
}

// forgetPast drops what is over, once a hub has been told so.
func (f *facts) forgetPast(now time.Time) {
	f.evidence.deleteIf(func(service string, e *alerting.Evidence) bool { return e == nil && !f.evidence.due[service] })
	f.postponed.deleteIf(func(_ string, until time.Time) bool { return until.Before(now) })
	f.deploys.deleteIf(func(_ string, marker alerting.Deploy) bool { return now.Sub(marker.At) > deploysRepeatedFor })
}

// NoteReadiness takes a service's readiness.
func (a *Agent) NoteReadiness(service string, r alerting.Readiness) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if before, isKnown := a.facts.readiness.values[service]; !isKnown || before != r {
		a.facts.readiness.set(service, r)
		wakeup.Send(a.waiting)
	}
}

// NotePostponed says until when a failing journey is held back on purpose.
func (a *Agent) NotePostponed(journey string, until time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.facts.postponed.set(journey, until)
	wakeup.Send(a.waiting)
}

// NoteDeploy takes a marker that was made at this agent.
func (a *Agent) NoteDeploy(marker alerting.Deploy) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.facts.deploys.set(marker.Service, marker)
	wakeup.Send(a.waiting)
}

// NoteConditions takes what is wrong with the agent itself, for its beats. It keeps the map.
func (a *Agent) NoteConditions(conditions map[string]alerting.Condition) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.facts.conditions = conditions
}

// NoteIncidents takes all the open incidents, for the evidence of the outages among them.
func (a *Agent) NoteIncidents(open []alerting.Incident) {
	outages := map[string]*alerting.Evidence{}
	for i := range open {
		if incident := &open[i]; incident.Kind == alerting.Availability && !incident.Held() && incident.Evidence != nil {
			outages[incident.Service] = incident.Evidence
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	known := &a.facts.evidence
	for service, before := range known.values {
		if before != nil && outages[service] == nil {
			known.set(service, nil)
		}
	}
	for service, evidence := range outages {
		switch before := known.values[service]; {
		case before == nil || !saysTheSame(before, evidence):
			known.set(service, evidence)
			wakeup.Send(a.urgent) // a hub may be about to page
		case evidence.At.Sub(before.At).Abs() >= figuresEvery:
			known.set(service, evidence)
		}
	}
}

func saysTheSame(a, b *alerting.Evidence) bool {
	sameCode := func(a, b alerting.Finding) bool { return a.Code == b.Code && a.Cause == b.Cause }
	return a.Gathering == b.Gathering && a.Signature == b.Signature && a.Screenshot == b.Screenshot &&
		slices.EqualFunc(a.Findings, b.Findings, sameCode) && slices.EqualFunc(a.RuledOut, b.RuledOut, sameCode)
}

// SetJourneys takes what the agent runs, at the start and after each change. It keeps the slice.
func (a *Agent) SetJourneys(journeys []wire.Journey) {
	slices.SortFunc(journeys, func(a, b wire.Journey) int { return cmp.Compare(a.Name, b.Name) })
	hash := sha256.New()
	names, rare, withReadiness := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, j := range journeys {
		_, _ = fmt.Fprintf(hash, "%#v\n", j) // a hash takes any write
		names[j.Name] = true
		rare[j.Name] = j.Interval > rareAfter || j.Cron != ""
		withReadiness[j.Service] = j.HasReadiness
	}
	digest := hex.EncodeToString(hash.Sum(nil)[:8])

	a.mu.Lock()
	defer a.mu.Unlock()
	if digest == a.facts.outline.Digest {
		return
	}
	a.facts.outline = wire.Outline{Digest: digest, Journeys: journeys}
	a.facts.isOutlineDue = true
	a.facts.readiness.deleteIf(func(service string, _ alerting.Readiness) bool { return !withReadiness[service] })
	a.streaks.keepOnly(names)
	a.streaks.rare = rare
	wakeup.Send(a.waiting)
}
