package hub

import (
	"errors"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
)

// lateAfter is how long after its end a run is still weighed. It outlasts the time for which an agent tries to send a fresh one.
const lateAfter = 45 * time.Second

var errPanicked = errors.New("reading it panicked, which is a bug in probe")

// read decodes and checks a report. It needs no lock.
func (h *Hub) read(d bus.Delivery) (r wire.Report, err error) {
	err = errPanicked
	h.options.Contain(func() {
		decoded, failure := wire.DecodeReport(d.Data)
		if failure == nil {
			failure = checkReport(&decoded)
		}
		r, err = decoded, failure
	})
	return r, err
}

// takeFresh takes in all of a report, and reports whether the store had room for its runs.
func (h *Hub) takeFresh(d bus.Delivery, r *wire.Report, unreadable error, now time.Time) (hadRoom bool) {
	storedAt := h.clock.storedAt(d, now)
	l := h.locationOf(d.Location, now)
	if l == nil {
		return true
	}
	if unreadable != nil {
		h.noteUnreadable(l, unreadable, now)
		return true
	}
	clockError := correctTimes(r, storedAt)
	a := h.hear(l, r, storedAt, now)
	if a == nil {
		return true
	}
	a.noteClock(clockError, now)
	if r.Outline != nil {
		h.takeOutline(l, a, r.Outline, now)
	}
	a.noteGone(r.Gone)
	for _, marker := range r.Deploys {
		if h.options.Deploy != nil && !l.isUnlisted {
			h.options.Deploy(marker)
		}
	}
	from := source{location: l, lane: bus.Fresh, isPresent: now.Sub(storedAt) <= wire.SilentAfter, hasVote: l.hasVote(a)}
	speaksOfNow := from.isPresent && from.hasVote
	if speaksOfNow {
		h.takeState(l, a, r, now)
	}
	hadRoom = h.takeRuns(from, r.Runs, now)
	if speaksOfNow {
		h.takePostponements(l, r.Postponed, now)
	}
	h.takeLooks()
	return hadRoom
}

// takeHistory takes only the runs of a report. It says nothing of who is there now.
func (h *Hub) takeHistory(lane bus.Lane, d bus.Delivery, r *wire.Report, unreadable error, now time.Time) (hadRoom bool) {
	if unreadable == nil && len(r.Runs)+len(r.Gone) == 0 {
		return true
	}
	l := h.pastLocation(d.Location, now)
	if l == nil {
		return true
	}
	if unreadable != nil {
		h.noteUnreadable(l, unreadable, now)
		return true
	}
	correctTimes(r, h.clock.storedAt(d, now))
	from := source{location: l, lane: lane, hasVote: !l.isUnlisted}
	if a := l.agents[r.Boot]; a != nil {
		a.noteGone(r.Gone)
		from.hasVote = from.hasVote && a.spareSince.IsZero()
	}
	return h.takeRuns(from, r.Runs, now)
}

func (h *Hub) noteUnreadable(l *location, err error, now time.Time) {
	if now.Sub(l.unreadableAt) > unreadableFor {
		h.options.Logger.Warn("a report cannot be read, and is left out", "location", l.name, "error", err)
	}
	l.unreadable, l.unreadableAt = err, now
}

// source is where some runs come from.
type source struct {
	*location
	lane bus.Lane
	// isPresent says that their report has only just been sent.
	isPresent, hasVote bool
}

func (h *Hub) takeRuns(from source, runs []wire.Run, now time.Time) (hadRoom bool) {
	hadRoom = true
	for i := range runs {
		r := &runs[i]
		r.Run.Location = from.name
		if !h.takeRun(from, r, now) {
			hadRoom = false
		}
	}
	return hadRoom
}

func (h *Hub) takeRun(from source, r *wire.Run, now time.Time) (hadRoom bool) {
	j := h.judged[r.Run.Journey]
	if j != nil && j.IsCheckIn {
		from.hasVote = false // the agent's config differs, and only the job can speak for this journey
	}
	isStored := h.inbox.Has(from.name, r.Journal, r.Number)
	isFresh := from.isPresent && (r.Current || now.Sub(r.Run.StartedAt.Add(r.Run.Duration)) <= lateAfter)
	isWeighed := from.hasVote && j != nil && isFresh && from.tracks[j.Name].isBefore(r, isStored)
	from.awaitsJourneys = from.awaitsJourneys || j == nil && isFresh

	hadRoom = true
	keep := func(run alerting.Run) {
		hadRoom = h.inbox.Add(runlog.Arrival{
			Run: runlog.Run{Journal: r.Journal, Number: r.Number, Run: run}, Lane: from.lane, IsLate: !isWeighed,
		})
	}
	run := r.Run
	name := runName{from.name, r.Journal, r.Number}
	judged, wasRefused := h.refused[name]
	switch {
	case isStored && isWeighed:
		r.Run.Trigger = checks.Confirm // which no error budget counts a second time
		h.weigh(from.location, j, r, func(alerting.Run) {})
		return true
	case isStored:
		return true
	case isWeighed:
		run = h.weigh(from.location, j, r, keep)
	case !from.hasVote:
		if run.Counts() {
			run.Excuse = alerting.Outvoted
		}
		keep(run)
	case wasRefused:
		run.Excuse, run.InIncident, run.StandsFor = judged.excuse, judged.inIncident, judged.standsFor
		keep(run) // the error budget has it already
	default:
		run = h.options.Judge.ObserveLate(run, keep)
	}
	if hadRoom {
		delete(h.refused, name)
		h.options.Count(&run)
	} else if len(h.refused) < mostRefused {
		h.refused[name] = judgement{run.Excuse, run.InIncident, run.StandsFor}
	}
	return hadRoom
}

// mostRefused bounds the runs whose judgement is kept while the store has no room. Any other is judged again, as a late one.
const mostRefused = 200_000

type runName struct {
	location, journal string
	number            int64
}

type judgement struct {
	excuse     alerting.Excuse
	inIncident bool
	standsFor  int
}

func (h *Hub) weigh(l *location, j *Journey, r *wire.Run, keep func(alerting.Run)) alerting.Run {
	l.noteWeighed(r)
	// The evidence comes first, so that it is there for an incident that this very run opens.
	if excuse := r.Run.Excuse; excuse != alerting.OwnNetwork && excuse != alerting.InPause {
		h.options.Evidence.NoteRun(j.Service, r.Run.Result)
	}
	return h.options.Judge.ObserveFrom(r.Run, keep)
}

// takeState takes what is true until the agent says otherwise.
func (h *Hub) takeState(l *location, a *agent, r *wire.Report, now time.Time) {
	for service, readiness := range r.Readiness {
		if !h.services[service] {
			l.awaitsJourneys = true
			continue
		}
		h.options.Judge.SetReadinessAt(l.name, service, readiness)
		if readiness.State == alerting.Unready {
			h.options.Judge.Hurry()
		}
	}
	for service, found := range r.Evidence {
		if !h.services[service] {
			l.awaitsJourneys = true
			continue
		}
		h.options.Evidence.NoteEvidence(l.name, service, found)
		if found != nil && h.judged[found.Journey] != nil {
			l.noteOutage(a, found.Journey, now)
		}
	}
}

func (h *Hub) takePostponements(l *location, postponed map[string]time.Time, now time.Time) {
	const longest = 24 * time.Hour
	for journey, until := range postponed {
		if h.judged[journey] != nil && until.Sub(now) <= longest {
			h.options.Judge.PostponeAt(l.name, journey, until)
		}
	}
}
