package ledger

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/pick"
)

// Runs off the schedule are paid for in credit, which each origin gains with time and with each scheduled run. So in
// any 10 s they number at most its scheduled runs plus 20, which is MostCredit and the credit of 10 s.
const (
	// MostCredit is the largest burst.
	MostCredit      = 15.0
	creditPerSecond = 0.5

	// CrowdSize journeys that begin or cease to fail at an origin within crowdWindow put it in trouble for troubleMemory.
	CrowdSize     = 5
	crowdWindow   = time.Minute
	troubleMemory = 2 * time.Minute

	// An origin that has shed load gets this much less, until it has not for sheddingMemory.
	mostCreditWhileShedding      = 5.0
	creditPerSecondWhileShedding = 0.25
	sheddingMemory               = 10 * time.Second

	// Runs that can wait give way for this long after one that cannot was put off.
	rightOfWay = 3 * time.Second
)

// load is the budget of one origin, over all its journeys.
type load struct {
	credit   float64
	creditAt time.Time

	changes      []change
	troubleUntil time.Time
	shedUntil    time.Time
	retryAt      time.Time // from Retry-After
	yieldUntil   time.Time
}

// loadKey gives each owner a budget of its own, so that none can use up another's, or have a server turn it away.
type loadKey struct {
	owner  string
	origin guard.Origin
}

// change is a journey that has begun or ceased to fail.
type change struct {
	journey string
	at      time.Time
}

// loadOf returns the origin's budget as it stands now.
func (l *Ledger) loadOf(j *Journey, o guard.Origin, now time.Time) *load {
	b := l.loads[loadKey{j.Owner, o}]
	if b == nil {
		b = &load{credit: MostCredit, creditAt: now}
		// After a restart the burst may have been spent a moment ago. A crash loop must not renew it.
		if !l.restartedAt.IsZero() {
			b.credit = 0
			b.creditAt = l.restartedAt
		}
		l.loads[loadKey{j.Owner, o}] = b
	}
	if b.creditAt.Before(b.shedUntil) {
		b.trickle(pick.Earlier(now, b.shedUntil), creditPerSecondWhileShedding, mostCreditWhileShedding)
	}
	b.trickle(now, creditPerSecond, MostCredit)
	return b
}

func (b *load) trickle(until time.Time, perSecond, most float64) {
	if until.After(b.creditAt) {
		b.credit += until.Sub(b.creditAt).Seconds() * perSecond
		b.creditAt = until
	}
	b.credit = min(b.credit, most)
}

// earn credits a scheduled run.
func (l *Ledger) earn(j *Journey, now time.Time) {
	for _, o := range j.Servers {
		b := l.loadOf(j, o, now)
		switch {
		case now.Before(b.shedUntil):
		case now.Before(b.troubleUntil):
			b.credit = min(b.credit+0.5, MostCredit)
		default:
			b.credit = min(b.credit+1, MostCredit)
		}
	}
}

// price is what a run costs. Journeys that recover together confirm each other, so each needs fewer extra runs.
func (b *load) price(urgent bool, now time.Time) float64 {
	if !urgent && now.Before(b.troubleUntil) {
		return 2
	}
	return 1
}

// spend pays for a run at each of the journey's origins, or returns how long to wait before asking again.
func (l *Ledger) spend(j *Journey, urgent bool, now time.Time) (wait time.Duration) {
	for _, o := range j.Servers {
		b := l.loadOf(j, o, now)
		if b.credit >= b.price(urgent, now) && (urgent || !now.Before(b.yieldUntil)) {
			continue
		}
		if urgent {
			b.yieldUntil = now.Add(rightOfWay)
			return time.Second/2 + rand.N(time.Second)
		}
		return time.Second + rand.N(2*time.Second)
	}
	for _, o := range j.Servers {
		b := l.loads[loadKey{j.Owner, o}]
		b.credit -= b.price(urgent, now)
	}
	return 0
}

// noteOutcome notices journeys that fail together, or recover together.
func (l *Ledger) noteOutcome(j *Journey, bad bool) {
	if j.lastWasBad.Swap(bad) == bad {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for _, o := range j.Servers {
		l.loadOf(j, o, now).noteChange(j.Name, now)
	}
}

func (b *load) noteChange(journey string, now time.Time) {
	b.changes = slices.DeleteFunc(b.changes, func(c change) bool { return c.journey == journey || now.Sub(c.at) > crowdWindow })
	b.changes = append(b.changes, change{journey, now})
	if len(b.changes) == CrowdSize {
		b.changes = slices.Delete(b.changes, 0, 1)
		b.troubleUntil = now.Add(troubleMemory)
	}
}
