package evidence

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/evidence/shared"
	"github.com/probe/probe/internal/readiness"
)

const (
	mostBadRuns    = 30
	mostPodChanges = 200
	// A journey is in doubt from a bad run until so many passes in a row. Its bad runs are then forgotten.
	passesToForget = 30
)

// journeyPast is a journey's recent bad runs. A healthy journey has none.
type journeyPast struct {
	bad []*badRun
	// passes counts those since the newest of bad. lastAt is when the latest run of any kind began.
	passes int
	lastAt time.Time
	tally  *shared.Tally
	// spells outlast the bad runs, since a rhythm has long pauses.
	spells []diagnosis.Spell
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
	if r.Target != "" && !endedInQuarantine(r.Failure) || isAboutCleanup {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	j := in.journeys[r.Journey]
	if j == nil && r.Outcome == checks.Pass {
		in.noteUsual(r)
		return
	}
	if j == nil {
		j = &journeyPast{lastAt: in.usual[r.Journey].startedAt()}
		in.journeys[r.Journey] = j
	}
	if r.Outcome == checks.Pass {
		in.notePass(j, r)
	} else {
		in.noteBad(j, r)
	}
	j.lastAt = r.StartedAt
}

// InDoubt reports whether a journey's passing steps should keep their answers, to be compared with its bad runs.
func (in *Investigator) InDoubt(journey string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	j := in.journeys[journey]
	return j != nil && j.tally != nil
}

func (in *Investigator) notePass(j *journeyPast, r checks.Result) {
	j.passes++
	if len(j.bad) > 0 && j.passes == 1 && len(j.spells) > 0 {
		j.spells[len(j.spells)-1].Until = r.StartedAt
	}
	if len(j.bad) > 0 && (j.passes < passesToForget || in.inTrouble[r.Journey]) {
		if j.tally != nil {
			j.tally.Add(r)
		}
		return
	}
	in.held.release(j)
	in.noteUsual(r)
	*j = journeyPast{spells: withoutStray(j.spells)}
	if len(j.spells) == 0 {
		delete(in.journeys, r.Journey)
	}
}

func (in *Investigator) noteBad(j *journeyPast, r checks.Result) {
	if !endedInQuarantine(r.Failure) {
		j.noteSpell(r.StartedAt)
		if in.held.makeTally(j, in.inTrouble[r.Journey]) {
			j.tally.Add(r)
		}
	}
	in.held.keep(j, newBadRun(r, j.passes))
	j.passes = 0
}

// noteSpell adds a bad run to the latest spell, or begins a new one.
func (j *journeyPast) noteSpell(at time.Time) {
	const passesToEnd, mostSpells = 3, 12
	if last := len(j.spells) - 1; last >= 0 && len(j.bad) > 0 && j.passes < passesToEnd {
		j.spells[last].Runs++
		j.spells[last].Until = time.Time{}
		return
	}
	spell := diagnosis.Spell{From: at, Runs: 1}
	if !j.lastAt.IsZero() {
		spell.Unsure = at.Sub(j.lastAt)
	}
	j.spells = withoutStray(j.spells)
	j.spells = append(j.spells[max(0, len(j.spells)-mostSpells+1):], spell)
}

// withoutStray leaves out the latest spell if it was a single bad run.
func withoutStray(spells []diagnosis.Spell) []diagnosis.Spell {
	if last := len(spells) - 1; last >= 0 && spells[last].Runs == 1 {
		return slices.Clone(spells[:last])
	}
	return spells
}

func endedInQuarantine(f *checks.Failure) bool {
	return f != nil && f.Class == checks.ClassProof
}

// badSince returns the bad runs since a time. A run that ended in a quarantine explains that quarantine, and no outage.
func (j *journeyPast) badSince(since time.Time, ofQuarantine bool) []*badRun {
	return slices.DeleteFunc(slices.Clone(j.bad), func(r *badRun) bool {
		return r.startedAt.Before(since) || endedInQuarantine(r.failure) != ofQuarantine
	})
}

// results also counts all runs from the first of the bad ones to the last.
func results(bad []*badRun) (all []checks.Result, runs int) {
	all = slices.Grow(all, len(bad))
	for at, r := range bad {
		if at > 0 {
			runs += r.passesBefore
		}
		all = append(all, r.result())
		runs++
	}
	return all, runs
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
