package alerting

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

// A pause takes a journey's evidence away, so nothing else in the engine can take it for failing or for passing.
// Only its incident remembers that it was in trouble, until it has been seen to fail or to recover.

// SetPauses replaces the pauses, and gives each one's end by journey. The caller keeps those journeys from running.
func (e *Engine) SetPauses(until map[string]time.Time, now time.Time) {
	e.pauses = until
	e.followPauses(now)
}

// followPauses begins and ends pauses, and notes when the next one ends.
func (e *Engine) followPauses(now time.Time) {
	// Journeys keep their places in the schedule, so only the rare ones need an early run. Those are spread out.
	const spacing = 250 * time.Millisecond
	wait := time.Second
	e.nextResumeAt = forever
	for _, s := range e.services {
		var resumed []string
		for _, j := range s.journeys {
			until := e.pauses[j.Name]
			switch {
			case now.Before(until):
				j.each(func(j *journeyState) { j.pause(until) })
				if until.Before(e.nextResumeAt) {
					e.nextResumeAt = until
				}
			case j.isPaused():
				j.each(func(j *journeyState) { j.resume(now) })
				resumed = append(resumed, j.Name)
				if j.wantsRunAfterPause() {
					e.extraRuns = append(e.extraRuns, ExtraRun{j.Name, wait})
					wait += spacing
				}
			}
		}
		s.noteResumed(resumed, now)
	}
}

func (j *journeyState) isPaused() bool { return !j.pausedUntil.isZero() }

func (j *journeyState) pause(until time.Time) {
	if j.inTrouble() || j.owedPasses > 0 {
		j.owedPasses = j.passesAfterPause()
	}
	j.pausedUntil.set(until)
	j.forgetEvidence()
	j.hasPassed, j.blocked, j.heldBack = false, false, false
	j.postponedUntil.clear()
	j.refusals, j.signs = nil, nil
	j.service.calm = false
}

// resume starts the journey afresh: it has no data, and its next run is not overdue yet.
func (j *journeyState) resume(now time.Time) {
	j.pausedUntil.clear()
	j.startAfresh(now)
}

// wantsRunAfterPause leaves out a journey on a calendar, which may be meant for certain hours, unless an incident waits for it.
func (j *journeyState) wantsRunAfterPause() bool {
	return j.Rule.Confirm && !j.CheckIn && j.Interval > rareAfter && (j.Next == nil || j.owedPasses > 0)
}

// passesAfterPause is how many passes in a row show that the trouble from before a pause is over.
func (j *journeyState) passesAfterPause() int {
	if j.Rule.Consecutive > 0 {
		return j.Rule.Consecutive
	}
	return fewestPasses
}

// resumePausedTrouble carries trouble from before a pause over a restart. The journey must not pass for one that has never run.
func (j *journeyState) resumePausedTrouble(t Trouble) {
	j.owedPasses = j.passesAfterPause()
	if j.last.Outcome == "" {
		j.last = LastRun{StartedAt: t.Since, Duration: t.Duration, Outcome: t.Outcome, Failure: t.Failure}
	}
}

// payOwedPass is called once a run has been weighed.
func (j *journeyState) payOwedPass(r *checks.Result) {
	switch {
	case j.owedPasses == 0:
	case j.inTrouble():
		j.owedPasses = 0 // the detectors have taken over
	case r.Outcome == checks.Pass:
		j.owedPasses--
	default:
		j.owedPasses = j.passesAfterPause()
	}
}

// pausedTroubles names the journeys that were paused while in trouble, and have not been judged since.
func (i Incident) pausedTroubles() (names []string) {
	for _, t := range i.Journeys {
		if t.Paused {
			names = append(names, t.Journey)
		}
	}
	return names
}

// restsOnPause reports whether nothing but a pause keeps the service's incident open.
func (s *serviceState) restsOnPause() bool {
	isPaused := func(t Trouble) bool { return t.Paused }
	return s.incident != nil && slices.ContainsFunc(s.incident.Journeys, isPaused) && !s.hasTrouble()
}

// pauseDetail is empty unless some of the incident's journeys were paused.
func (t *tracked) pauseDetail() string {
	switch names := t.pausedTroubles(); len(names) {
	case 0:
		return ""
	case 1:
		return names[0] + " was paused, and has not been seen to recover."
	default:
		return listNames(names) + " were paused, and have not been seen to recover."
	}
}

// describePause keeps an incident from saying that a journey is failing when nobody knows that any more.
func (t *tracked) describePause(now time.Time) {
	title := t.Service + ": " + strings.TrimSuffix(t.pauseDetail(), ".")
	t.wasPaused = true
	t.endGathering()
	t.describe(t.Severity, title, waitsForPause, now)
}

const waitsForPause = "The incident stays open, without reminders, until runs after the pause show how things stand."

// dropDetail takes a sentence that no longer holds out of the incident's detail.
func (t *tracked) dropDetail(sentence string) {
	if before, after, found := strings.Cut(t.Detail, sentence); found && sentence != "" {
		t.Detail = strings.TrimSpace(before + strings.TrimPrefix(after, " "))
	}
}

// noteResumed records the end of a pause in the incident that has waited for it.
func (s *serviceState) noteResumed(journeys []string, now time.Time) {
	if s.incident == nil || len(journeys) == 0 {
		return
	}
	waited := s.incident.pausedTroubles()
	if journeys = slices.DeleteFunc(journeys, func(name string) bool { return !slices.Contains(waited, name) }); len(journeys) > 0 {
		s.incident.note(now, "the pause of "+listNames(journeys)+" ended")
		s.incident.changed = true
	}
}
