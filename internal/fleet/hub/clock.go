package hub

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/wire"
)

// Three clocks meet here: an agent's, the NATS server's and the hub's. None is trusted to agree with another.

// clockTolerance is the largest difference between two clocks that is left alone. The way of a report can explain as much.
const clockTolerance = 2 * time.Second

// mark says where a lane ended when the hub asked. Whatever lies beyond was stored after that moment, by the hub's own clock.
type mark struct {
	askedAt time.Time
	end     bus.Position
}

// reaches reports whether a position is the other one, or beyond it.
func reaches(p, other bus.Position) bool {
	return other.Sequence == 0 || p.Stream == other.Stream && p.Sequence >= other.Sequence
}

// serverClock turns the times of the NATS server into the hub's.
type serverClock struct {
	// marks are those of the fresh lane, oldest first.
	marks   []mark
	behind  time.Duration
	isKnown bool
}

func (c *serverClock) addMark(m mark) {
	const most = 30
	c.marks = append(c.marks[max(0, len(c.marks)-most+1):], m)
}

// learn takes in a fresh report that has just been read. It was stored before now, and after any mark that it lies beyond.
func (c *serverClock) learn(d bus.Delivery, now time.Time) {
	atMost := now.Round(0).Sub(d.StoredAt)
	if !c.isKnown || c.behind > atMost {
		c.behind, c.isKnown = atMost, true
		return
	}
	for _, m := range slices.Backward(c.marks) {
		if d.Position.Stream == m.end.Stream && d.Position.Sequence > m.end.Sequence {
			// By the monotonic clock, so that a step of the hub's own clock is followed at once.
			c.behind = max(c.behind, atMost-now.Sub(m.askedAt))
			return
		}
	}
}

// storedAt says when a report was stored, by the hub's clock.
func (c *serverClock) storedAt(d bus.Delivery, now time.Time) time.Time {
	age := now.Round(0).Sub(d.StoredAt)
	if c.behind.Abs() > clockTolerance {
		age -= c.behind
	}
	return now.Add(-max(age, 0))
}

// correctTimes puts a report's times on the hub's clock, and returns how far the agent's is ahead, if that had to be done.
func correctTimes(r *wire.Report, storedAt time.Time) (ahead time.Duration) {
	if ahead = r.SentAt.Sub(storedAt); ahead.Abs() <= clockTolerance {
		ahead = 0
	}
	// A clock that is set back between an event and its report puts that event in the future.
	latest := storedAt.Round(0).Add(clockTolerance)
	past := func(t time.Time) time.Time {
		if t.IsZero() {
			return t
		}
		if t = t.Add(-ahead); t.After(latest) {
			return storedAt.Round(0)
		}
		return t
	}
	for i := range r.Runs {
		correctRun(&r.Runs[i].Run, past)
	}
	for _, found := range r.Evidence {
		if found != nil {
			found.At = past(found.At)
		}
	}
	for service, marker := range r.Deploys {
		marker.At = past(marker.At)
		r.Deploys[service] = marker
	}
	for journey, until := range r.Postponed {
		r.Postponed[journey] = until.Add(-ahead)
	}
	if r.Beat != nil {
		for subject, c := range r.Beat.Conditions {
			c.Since = past(c.Since)
			r.Beat.Conditions[subject] = c
		}
	}
	return ahead
}

// correctRun leaves certificates alone, whose times are their issuer's.
func correctRun(run *alerting.Run, correct func(time.Time) time.Time) {
	run.StartedAt = correct(run.StartedAt)
	for _, step := range run.Steps {
		correctLastPass(step.LastPass, correct)
	}
}

func correctLastPass(pass *checks.PassingAnswer, correct func(time.Time) time.Time) {
	if pass != nil {
		pass.At, pass.BodyAt = correct(pass.At), correct(pass.BodyAt)
	}
}
