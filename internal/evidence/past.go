package evidence

import (
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/readiness"
)

const (
	mostBadRuns    = 30
	mostPodChanges = 200
	// After so many passes in a row, a journey's bad runs are forgotten.
	passesToForget = 30
)

// journeyPast is a journey's recent bad runs, and a good one to compare them with.
type journeyPast struct {
	// Every journey has a good run, so only what the rules read of it is kept.
	usualAt    time.Time
	usualSteps []checks.StepResult

	bad []checks.Result
	// passesBefore has, for each of bad, the passes that led up to it. passes counts those since the newest.
	passesBefore []int
	passes       int
}

// servicePast is a service's pods, and how their readiness has changed.
type servicePast struct {
	pods       []readiness.Pod
	changes    []diagnosis.PodChange
	surveyedAt time.Time
}

// NoteRun remembers a run on the service's own path, or one anywhere that ended in a quarantine.
func (in *Investigator) NoteRun(r checks.Result) {
	isAboutCleanup := r.Failure != nil && r.Failure.Class == checks.ClassCleanup
	if r.Target != "" && !endedInQuarantine(r) || isAboutCleanup {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	j := in.journeys[r.Journey]
	if j == nil {
		j = &journeyPast{}
		in.journeys[r.Journey] = j
	}
	if r.Outcome == checks.Pass {
		j.passes++
		if len(j.bad) == 0 || j.passes >= passesToForget {
			*j = journeyPast{usualAt: r.StartedAt, usualSteps: r.Steps}
		}
		return
	}
	if len(j.bad) == mostBadRuns {
		j.bad = j.bad[1:]
		j.passesBefore = j.passesBefore[1:]
	}
	j.bad = append(j.bad, r)
	j.passesBefore = append(j.passesBefore, j.passes)
	j.passes = 0
}

func endedInQuarantine(r checks.Result) bool {
	return r.Failure != nil && r.Failure.Class == checks.ClassProof
}

// badSince returns the bad runs since a time, and counts all runs from the first of them to the last.
// A run that ended in a quarantine explains that quarantine, and no outage.
func (j *journeyPast) badSince(since time.Time, ofQuarantine bool) (bad []checks.Result, runs int) {
	for at, r := range j.bad {
		if r.StartedAt.Before(since) || endedInQuarantine(r) != ofQuarantine {
			continue
		}
		if len(bad) > 0 {
			runs += j.passesBefore[at]
		}
		bad = append(bad, r)
		runs++
	}
	return bad, runs
}

// NotePods remembers a service's pods, and which have changed their readiness.
func (in *Investigator) NotePods(service string, pods []readiness.Pod) {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.services[service]
	if s == nil {
		return
	}
	wasReady := make(map[string]bool, len(s.pods))
	for _, p := range s.pods {
		wasReady[p.Name] = p.Ready
	}
	for _, p := range pods {
		if was, known := wasReady[p.Name]; known && was != p.Ready {
			kept := s.changes[max(0, len(s.changes)-mostPodChanges+1):]
			kept = append(kept, diagnosis.PodChange{At: time.Now(), Pod: p.Name, Ready: p.Ready})
			s.changes = kept
		}
	}
	s.pods = pods
}
