package agent

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/wire"
)

const (
	// longestStreak is enough for a hub to open an incident, and to resolve that of a rare journey.
	longestStreak   = 10
	heaviestStreaks = 16 << 20
	rareAfter       = time.Minute
)

// streaks has the latest runs of the journeys that a hub may be wrong about. After a cut they say how things stand now,
// which a rare journey would not show for hours. A streak is all bad runs or all passes, so an outage that is over pages nobody.
type streaks struct {
	byJourney map[string]*streak
	weight    int
	// badRuns counts each journey's since the start.
	badRuns map[string]int
	// rare has the journeys whose next run may be far off. Their latest pass is always kept, for a hub that was away.
	rare map[string]bool
	// areDue says that a hub may have missed runs since the streaks were last sent.
	areDue bool
}

type streak struct {
	runs []wire.Run
	// isCalm marks a journey without recent trouble, of which one pass says all.
	isCalm bool
}

func isBad(r *alerting.Run) bool { return r.Outcome != checks.Pass }

// isEvidence leaves out the runs that say nothing of how the service stands.
func isEvidence(r *alerting.Run) bool {
	wasHeld := r.Failure != nil && r.Failure.Class == checks.ClassHeld
	return r.Target == "" && r.Excuse != alerting.OwnNetwork && r.Excuse != alerting.InPause && !wasHeld
}

// note takes every run, in order.
func (s *streaks) note(run wire.Run) {
	journey, bad := run.Run.Journey, isBad(&run.Run)
	st := s.byJourney[journey]
	if st == nil && !bad && !s.rare[journey] || !isEvidence(&run.Run) {
		return
	}
	if bad {
		s.badRuns[journey]++
	}
	if st == nil || st.isCalm || isBad(&st.runs[0].Run) != bad {
		isCalm := !bad && (st == nil || st.isCalm)
		s.forget(journey)
		st = &streak{isCalm: isCalm}
		s.byJourney[journey] = st
	}
	s.add(st, run)
}

// noteMissed takes a run that will not go on the Fresh lane in its turn.
func (s *streaks) noteMissed(run wire.Run) {
	s.areDue = true
	if s.byJourney[run.Run.Journey] != nil || !isEvidence(&run.Run) || isBad(&run.Run) {
		return
	}
	st := &streak{isCalm: true}
	s.byJourney[run.Run.Journey] = st
	s.add(st, run)
}

func (s *streaks) add(st *streak, run wire.Run) {
	if len(st.runs) == longestStreak {
		s.weight -= weightOf(&st.runs[0].Run.Result)
		st.runs = slices.Delete(st.runs, 0, 1)
	}
	if s.weight > heaviestStreaks && isBad(&run.Run) {
		run.Run.Result = withoutAnswers(run.Run.Result)
	}
	run.Current = true
	st.runs = append(st.runs, run)
	s.weight += weightOf(&run.Run.Result)
}

func withoutAnswers(r checks.Result) checks.Result {
	r.Browser, r.Steps, r.Cleanup = nil, slices.Clone(r.Steps), slices.Clone(r.Cleanup)
	for i := range r.Steps {
		r.Steps[i].Answer, r.Steps[i].LastPass = nil, nil
	}
	for i := range r.Cleanup {
		r.Cleanup[i].Answer = nil
	}
	return r
}

func (s *streaks) forget(journey string) {
	if st := s.byJourney[journey]; st != nil {
		for i := range st.runs {
			s.weight -= weightOf(&st.runs[i].Run.Result)
		}
		delete(s.byJourney, journey)
	}
}

// forgetSettled is for when a hub is known to be up to date.
func (s *streaks) forgetSettled() {
	for journey, st := range s.byJourney {
		isSettled := st.isCalm || len(st.runs) == longestStreak && !isBad(&st.runs[0].Run)
		switch {
		case !isSettled:
		case s.rare[journey]:
			st.isCalm = true // its next pass replaces them all
		default:
			s.forget(journey)
		}
	}
}

// keepOnly forgets the journeys that have left the config.
func (s *streaks) keepOnly(journeys map[string]bool) {
	for journey := range s.byJourney {
		if !journeys[journey] {
			s.forget(journey)
		}
	}
	for journey := range s.badRuns {
		if !journeys[journey] {
			delete(s.badRuns, journey)
		}
	}
}

// takeDue returns the runs up to a number, in order, if they are due. Later ones are still in the queue.
func (s *streaks) takeDue(through int64) (runs []wire.Run) {
	if !s.areDue {
		return nil
	}
	s.areDue = false
	for _, st := range s.byJourney {
		for _, run := range st.runs {
			if run.Number <= through {
				runs = append(runs, run)
			}
		}
	}
	slices.SortFunc(runs, func(a, b wire.Run) int { return cmp.Compare(a.Number, b.Number) })
	return runs
}
