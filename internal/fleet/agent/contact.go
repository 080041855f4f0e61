package agent

import (
	"time"

	"github.com/probe/probe/internal/fleet/wire"
)

const (
	// longestStep is the most that the time between two looks at the clock counts for. A process that was suspended could
	// not have heard a hub, and must not take that for the hub's silence.
	longestStep = 5 * time.Second
	// resumeAfter is how long an agent listens for a hub after a restart, at the least, before it is alone.
	resumeAfter = 10 * time.Second
	// steadyAfter is how long contact must last before it is trusted again.
	steadyAfter = 15 * time.Minute
)

// contact works out whether an agent is alone. It counts only time that it has watched pass, so no change of the clock matters.
type contact struct {
	lookedAt time.Time
	// unheardFor counts from the latest answer, even over a restart. companyFor counts from the end of being alone.
	unheardFor, companyFor time.Duration
	// heardSince is zero until the first answer. heardAt is the time of the latest, or of the start.
	heardSince, heardAt time.Time
	// isResuming is set from a start with the warning open until the first answer.
	isResuming bool
	// spells counts the times that it has been alone, with less than steadyAfter between them.
	spells int
}

// newContact carries on the count of an earlier start, but leaves a hub some time to answer.
func newContact(now time.Time, wasAlone bool, unheardFor time.Duration) contact {
	if wasAlone {
		unheardFor = wire.AloneAfter
	}
	return contact{lookedAt: now, heardAt: now, isResuming: wasAlone, unheardFor: min(unheardFor, wire.AloneAfter-resumeAfter)}
}

func (c *contact) advance(now time.Time) {
	step := min(max(now.Sub(c.lookedAt), 0), longestStep)
	c.lookedAt = now
	c.unheardFor += step
	if c.isAlone() {
		return
	}
	c.companyFor += step
	if c.companyFor >= steadyAfter {
		c.spells = 0
	}
}

// hear notes an answer, and reports whether it ends a time without any.
func (c *contact) hear(now time.Time) (isBack bool) {
	c.advance(now)
	if c.isAlone() {
		c.spells++
		c.companyFor = 0
	}
	isBack = !c.isHeard()
	if isBack {
		c.heardSince = now
	}
	c.unheardFor, c.heardAt, c.isResuming = 0, now, false
	return isBack
}

func (c *contact) isHeard() bool { return !c.heardSince.IsZero() && c.unheardFor < wire.SilentAfter }

func (c *contact) isAlone() bool { return c.unheardFor >= wire.AloneAfter }

// isUnsteady keeps the warning open while contact comes and goes, so that it is not sent again and again.
func (c *contact) isUnsteady() bool { return c.spells > 1 }

func (c *contact) since() time.Time {
	if c.isHeard() {
		return c.heardSince
	}
	return c.heardAt
}
