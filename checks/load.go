package checks

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Runs off the schedule are paid for in credit, which each origin gains with time and with each scheduled run. So in
// any 10 s they number at most its scheduled runs, plus mostCredit and the trickle of 10 s: plus 20.
const (
	mostCredit      = 15.0
	creditPerSecond = 0.5

	// An origin is in trouble for troubleMemory once crowdSize journeys have begun or ceased to fail there within
	// crowdWindow.
	crowdSize     = 5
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

// change is a journey that has begun or ceased to fail.
type change struct {
	journey string
	at      time.Time
}

// loadOf returns the origin's budget as it stands now.
func (l *Ledger) loadOf(o origin, now time.Time) *load {
	b := l.loads[o]
	if b == nil {
		b = &load{credit: mostCredit, creditAt: now}
		// After a restart the burst may have been spent a moment ago. A crash loop must not renew it.
		if !l.restartedAt.IsZero() {
			b.credit, b.creditAt = 0, l.restartedAt
		}
		l.loads[o] = b
	}
	if b.creditAt.Before(b.shedUntil) {
		b.trickle(earlier(now, b.shedUntil), creditPerSecondWhileShedding, mostCreditWhileShedding)
	}
	b.trickle(now, creditPerSecond, mostCredit)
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
	for _, o := range j.loaded {
		switch b := l.loadOf(o, now); {
		case now.Before(b.shedUntil):
		case now.Before(b.troubleUntil):
			b.credit = min(b.credit+0.5, mostCredit)
		default:
			b.credit = min(b.credit+1, mostCredit)
		}
	}
}

// price is what a run costs. Journeys that failed together and pass again bear each other out, so they get fewer runs.
func (b *load) price(urgent bool, now time.Time) float64 {
	if !urgent && now.Before(b.troubleUntil) {
		return 2
	}
	return 1
}

// spend pays for a run at each of the journey's origins, or returns how long to wait before asking again.
func (l *Ledger) spend(j *Journey, urgent bool, now time.Time) (wait time.Duration) {
	for _, o := range j.loaded {
		b := l.loadOf(o, now)
		if b.credit >= b.price(urgent, now) && (urgent || !now.Before(b.yieldUntil)) {
			continue
		}
		if urgent {
			b.yieldUntil = now.Add(rightOfWay)
			return time.Second/2 + rand.N(time.Second)
		}
		return time.Second + rand.N(2*time.Second)
	}
	for _, o := range j.loaded {
		b := l.loads[o]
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
	for _, o := range j.loaded {
		l.loadOf(o, now).noteChange(j.name, now)
	}
}

func (b *load) noteChange(journey string, now time.Time) {
	b.changes = slices.DeleteFunc(b.changes, func(c change) bool { return c.journey == journey || now.Sub(c.at) > crowdWindow })
	b.changes = append(b.changes, change{journey, now})
	if len(b.changes) == crowdSize {
		b.changes = slices.Delete(b.changes, 0, 1)
		b.troubleUntil = now.Add(troubleMemory)
	}
}

// noteShedding is for a step whose server turned it away.
func (l *Ledger) noteShedding(j *Journey, s *step, redirected bool) {
	origins := []origin{s.origin}
	if redirected || s.origin == (origin{}) {
		origins = j.loaded // it could have been any of them
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for _, o := range origins {
		l.loadOf(o, now).shedUntil = now.Add(sheddingMemory)
	}
}

// isShedding reports whether an answer says that the server has too much to do. a is nil if there was none.
func isShedding(s *step, out *StepResult, a *answer) bool {
	const resourceExhausted, unavailable = 8, 14
	if s.method == "GRPC" && a != nil && (a.status == resourceExhausted || a.status == unavailable) {
		return true
	}
	return out.Status == http.StatusTooManyRequests || out.Status == http.StatusServiceUnavailable
}

// pause is for a server that has sent Retry-After.
func (l *Ledger) pause(o origin, until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.loadOf(o, time.Now())
	b.retryAt = later(b.retryAt, until)
}

// loadedOrigins lists every server that a run of the journey can reach.
func (j *Journey) loadedOrigins() []origin {
	all := slices.Clip(j.origins)
	for _, s := range j.steps {
		var o origin
		switch s.method {
		case "TCP", "TLS":
			o = origin{"tcp", s.shownURL}
		case "DNS":
			_, server, _ := strings.Cut(s.shownURL, " at ")
			o = origin{"dns", server}
		default:
			continue
		}
		if !slices.Contains(all, o) {
			all = append(all, o)
		}
	}
	return all
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
