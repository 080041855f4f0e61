package checks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// ErrQuarantined is returned in place of a result for a journey that a quarantine has stopped.
var ErrQuarantined = errors.New("the journey is quarantined")

// Quarantine records a dry run that may have been a real write. It stops the journey of that name and every journey
// with a dry run to one of its endpoints, so neither renaming a journey nor editing it lifts it.
type Quarantine struct {
	ID      string `json:"id"`
	Journey string `json:"journey"`
	// Endpoints holds opaque digests of method, origin and path.
	Endpoints []string  `json:"endpoints"`
	Step      string    `json:"step"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
}

func (q Quarantine) stops(j *Journey) bool {
	return q.Journey == j.name || slices.ContainsFunc(j.dryRuns, func(s *step) bool { return slices.Contains(q.Endpoints, s.endpoint) })
}

// LedgerOptions connects a Ledger to storage. The callbacks must not block.
type LedgerOptions struct {
	// Quarantines and Proven are what the callbacks reported earlier, less what has been released.
	Quarantines []Quarantine
	Proven      []string
	// OnQuarantine is called with a new or changed quarantine.
	OnQuarantine func(Quarantine)
	// OnProven is called with an opaque digest when a dry run is proven for the first time.
	OnProven func(digest string)
}

// Ledger is what runs must know of each other to stay safe: which dry runs are proven, which are quarantined, and
// which servers have asked for a pause. Share one among all journeys. It is safe for concurrent use.
type Ledger struct {
	options LedgerOptions

	mu          sync.Mutex
	quarantines []Quarantine
	everProven  map[string]bool
	trusted     map[string]bool          // proven since this process began or the last quarantine
	turns       map[string]chan struct{} // by endpoint
	pausedUntil map[origin]time.Time
}

// NewLedger returns a ledger that starts from the given records.
func NewLedger(options LedgerOptions) *Ledger {
	l := &Ledger{
		options: options, quarantines: slices.Clone(options.Quarantines), everProven: map[string]bool{},
		trusted: map[string]bool{}, turns: map[string]chan struct{}{}, pausedUntil: map[origin]time.Time{},
	}
	for _, digest := range options.Proven {
		l.everProven[digest] = true
	}
	return l
}

// Holding returns a quarantine that stops the journey, if there is one.
func (l *Ledger) Holding(j *Journey) (Quarantine, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, q := range l.quarantines {
		if q.stops(j) {
			return q, true
		}
	}
	return Quarantine{}, false
}

// Quarantines lists the quarantines in force.
func (l *Ledger) Quarantines() []Quarantine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.quarantines)
}

// Add takes on a quarantine that another process recorded.
func (l *Ledger) Add(q Quarantine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.quarantines, func(known Quarantine) bool { return known.ID == q.ID }) {
		l.quarantines = append(l.quarantines, q)
		clear(l.trusted)
	}
}

// Release lifts the quarantines of the named journey, and returns them. j is that journey, or nil if it is gone.
func (l *Ledger) Release(name string, j *Journey) []Quarantine {
	l.mu.Lock()
	defer l.mu.Unlock()
	var released []Quarantine
	l.quarantines = slices.DeleteFunc(l.quarantines, func(q Quarantine) bool {
		if q.Journey == name || j != nil && q.stops(j) {
			released = append(released, q)
			return true
		}
		return false
	})
	return released
}

// Follow updates the quarantines after a change of config, so that a rename and a later edit do not add up to a release.
func (l *Ledger) Follow(journeys []*Journey) {
	var changed []Quarantine
	l.mu.Lock()
	for i, q := range l.quarantines {
		at := slices.IndexFunc(journeys, func(j *Journey) bool { return j.name == q.Journey })
		if at < 0 {
			at = slices.IndexFunc(journeys, q.stops)
		}
		if at < 0 {
			continue
		}
		j, before := journeys[at], q
		q.Journey = ""
		if !q.stops(j) {
			for _, step := range j.dryRuns {
				q.Endpoints = append(slices.Clip(q.Endpoints), step.endpoint)
			}
		}
		if q.Journey = j.name; q.Journey != before.Journey || len(q.Endpoints) != len(before.Endpoints) {
			l.quarantines[i] = q
			changed = append(changed, q)
		}
	}
	l.mu.Unlock()
	for _, q := range changed {
		l.report(q)
	}
}

// NextExtraRun says how long the journey must wait before it runs outside its schedule, because one of its servers
// has sent Retry-After. allowed is false until each of its dry runs has been proven at some time.
func (l *Ledger) NextExtraRun(j *Journey, now time.Time) (wait time.Duration, allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, o := range j.origins {
		wait = max(wait, l.pausedUntil[o].Sub(now))
	}
	return wait, !slices.ContainsFunc(j.dryRuns, func(s *step) bool { return !l.everProven[s.digest] })
}

func (l *Ledger) pause(o origin, until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until.After(l.pausedUntil[o]) {
		l.pausedUntil[o] = until
	}
}

func (l *Ledger) prove(s *step) {
	l.mu.Lock()
	first := !l.everProven[s.digest]
	l.everProven[s.digest], l.trusted[s.digest] = true, true
	l.mu.Unlock()
	if first && l.options.OnProven != nil {
		l.options.OnProven(s.digest)
	}
}

func (l *Ledger) quarantine(j *Journey, s *step, reason string) {
	q := Quarantine{
		ID: strings.ToLower(rand.Text()[:12]), Journey: j.name, Endpoints: []string{s.endpoint},
		Step: s.name, Reason: reason, Since: time.Now().UTC(),
	}
	l.Add(q)
	l.report(q)
}

func (l *Ledger) report(q Quarantine) {
	if l.options.OnQuarantine != nil {
		l.options.OnQuarantine(q)
	}
}

// awaitTurn makes journeys that share an unproven endpoint go one at a time, so that a server which ignores the
// marker gets one request and not one from each. The caller must call done.
func (l *Ledger) awaitTurn(ctx context.Context, j *Journey) (done func(), err error) {
	const longestWait = 2 * time.Minute
	var taken []chan struct{}
	done = func() {
		for _, turn := range taken {
			<-turn
		}
	}
	// dryRuns is sorted by endpoint, so two journeys cannot wait for each other.
	for _, step := range j.dryRuns {
		turn := l.turnFor(step)
		if turn == nil || slices.Contains(taken, turn) {
			continue
		}
		select {
		case turn <- struct{}{}:
		case <-ctx.Done():
			return done, context.Cause(ctx)
		case <-time.After(longestWait):
			return done, fmt.Errorf("waited %s for another journey's first dry run to the same endpoint", longestWait)
		}
		if l.turnFor(step) == nil {
			<-turn // proven in the meantime
			continue
		}
		taken = append(taken, turn)
	}
	return done, nil
}

// turnFor returns nil for a step that needs no turn.
func (l *Ledger) turnFor(s *step) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trusted[s.digest] {
		return nil
	}
	if l.turns[s.endpoint] == nil {
		l.turns[s.endpoint] = make(chan struct{}, 1)
	}
	return l.turns[s.endpoint]
}
