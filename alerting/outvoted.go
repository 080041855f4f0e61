package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/pick"
)

// Uptime follows the quorum. A location's runs count while it agrees with the quorum, and a failure counts if a quorum
// of locations fails too: at that time or, for a lone failure between passes, now and then.

// strayMemory is how many runs "now and then" covers. A failure rate of 0.3% everywhere is then still counted almost in full.
const strayMemory = 1000

// countByQuorum comes before a member's run is weighed. The next run that counts takes the place of an outvoted one.
// Otherwise an hour in which the locations disagree would weigh less than any other.
func (j *journeyState) countByQuorum(run *Run, now time.Time) {
	p := j.seat.poll
	if j.isOutvoted(run.Result, now) {
		run.Excuse = Outvoted
		p.outvoted = min(p.outvoted+1, len(p.members))
		return
	}
	run.StandsFor, p.outvoted = p.outvoted, 0
}

func (j *journeyState) isOutvoted(r checks.Result, now time.Time) bool {
	p := j.seat.poll
	if r.Outcome != checks.Fail {
		return p.isDecided && j.level() != p.level
	}
	if p.isDecided && p.level == failing {
		return !j.failsNow() // its passes are outvoted, so its lone failures must be too
	}
	locations, failNow, failAtTimes := 1, 1, 1
	for _, other := range p.members {
		// A location whose runs are held back has no vote, but those runs count as failures.
		isHeld := other.heldBack && other.seat.standing != voters.Silent && !now.After(other.freshUntil)
		if other == j || other.sayAt(now) == noSay && !isHeld {
			continue
		}
		locations++
		if other.failsNow() {
			failNow++
		}
		if other.failsNow() || other.seat.strayRuns > 0 {
			failAtTimes++
		}
	}
	needed := j.service.Quorum.of(locations)
	isStray := !j.failsNow() && j.level() == p.level
	return failNow < needed && (!isStray || failAtTimes < needed)
}

func (j *journeyState) failsNow() bool {
	return j.isFailing() || j.heldBack || j.last.Outcome == checks.Fail
}

// mostSpans bounds what a poll remembers for late runs.
const mostSpans = 32

// past is what a poll has seen, as far as late runs need it.
type past struct {
	// firstRun and latestRun are starts of fresh runs, at any location.
	firstRun, latestRun time.Time
	// outages are those of the quorum, and gaps the times without a fresh run. The last outage lasts while isOpen.
	outages, gaps []span
	isOpen        bool
}

type span struct{ from, until time.Time }

func withSpan(spans []span, s span) []span { return append(spans[max(0, len(spans)-mostSpans+1):], s) }

func spanAt(spans []span, at time.Time) (span, bool) {
	i := slices.IndexFunc(spans, func(s span) bool { return !at.Before(s.from) && !at.After(s.until) })
	if i < 0 {
		return span{}, false
	}
	return spans[i], true
}

func (h *past) noteRun(m *journeyState, start time.Time) {
	if h.firstRun.IsZero() {
		h.firstRun = start
	} else if start.Sub(h.latestRun) > m.Interval && start.After(m.expiry(h.latestRun)) {
		h.gaps = withSpan(h.gaps, span{h.latestRun, start})
	}
	h.latestRun = pick.Later(h.latestRun, start)
}

// follow comes after each election.
func (h *past) follow(p *poll) {
	wasOpen := h.isOpen
	if h.isOpen = p.level == failing; !h.isOpen {
		return
	}
	if !wasOpen {
		h.outages = withSpan(h.outages, span{from: p.view.troubledSince().Add(-p.view.Interval)})
	}
	outage := &h.outages[len(h.outages)-1]
	outage.until = pick.Later(outage.until, p.view.lastBad.get().StartedAt.Add(p.view.Interval))
}

// wasUnseen reports whether no location was being heard at some time.
func (p *poll) wasUnseen(at, now time.Time) bool {
	h := &p.past
	_, inGap := spanAt(h.gaps, at)
	isStillUnseen := at.After(h.latestRun) && p.view.verdict(now) == NoData
	return h.firstRun.IsZero() || at.Before(h.firstRun) || inGap || isStillUnseen
}

// ObserveLate takes a run that comes too late to be weighed, and returns it as it is to be stored. It can change an error
// budget and a count of unconfirmed dry runs, and nothing else.
// A failure counts within an outage of the quorum, or if no location was being heard at the time.
// In that case, its location's own word for InIncident stands.
func (e internalEngine) ObserveLate(run Run, now time.Time) Run {
	p := e.pollOf(run.Journey)
	if p == nil {
		return run
	}
	s := p.view.service
	run.Service = s.Name
	p.unconfirmed.note(&run, run.StartedAt.After(e.startedAt.Add(clockSlack))) // an earlier one may be in the count that was inherited
	if run.Excuse == "" && e.maintenanceDuring(s.Name, run.StartedAt, run.Duration) != nil {
		run.Excuse = InMaintenance
	}
	if !p.wasUnseen(run.StartedAt, now) {
		outage, inOutage := spanAt(p.past.outages, run.StartedAt)
		run.InIncident = inOutage
		m := p.member(run.Location)
		if m != nil && run.Outcome == checks.Fail {
			m.seat.lateFailedAt.set(pick.Later(m.seat.lateFailedAt.get(), run.StartedAt))
		}
		// A pass is part of an outage that is partial, if that reached its location too.
		sharesOutage := m != nil && !m.seat.lateFailedAt.get().Before(outage.from)
		agrees := run.Outcome == checks.Fail == inOutage || inOutage && sharesOutage
		if !agrees && run.Counts() {
			run.Excuse = Outvoted
		}
	}
	p.view.excuseFalseAlarm(&run)
	if run.Counts() {
		counts := run.Tally()
		counts.Leaked = 0 // only leaks raise a burn alert, and this burn may be long over
		e.AmendBudget(s.Name, run.StartedAt, counts)
	}
	return run
}
