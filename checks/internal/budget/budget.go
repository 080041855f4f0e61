// Package budget keeps one run's account of time and memory, and tells probe's own trouble from the service's.
//
// A run holds memory only for its latest answer, and gives it back before it next waits for a server. Its clock stops
// while it waits for memory, so that the wait is not taken from the service's time.
package budget

import (
	"context"
	"time"

	"github.com/probe/probe/internal/host"
)

// Budget is the account of one run. Without Begin it has no clock and no limit on memory.
type Budget struct {
	Host  *host.Host
	Watch host.Watch
	// Deadline moves by the time that the run waits for memory.
	Deadline time.Time
	// MaxBody caps the decoded bytes of one answer.
	MaxBody int64
	// Explaining is set once the outcome is settled. From then on, nothing waits and no shortage counts.
	Explaining bool
	// Body is the memory that is held for the bytes of the latest answer.
	Body host.Hold

	work         host.Hold // for what answers are parsed into
	parsed       []Parsed  // what work is held for
	workingSince time.Time // zero unless work holds something
	// waited is the time spent waiting for memory, and worked that spent on large answers. Neither is the service's.
	waited, worked time.Duration

	// clock ends at Deadline. proofClock stands in for it while a dry run is out.
	clock, proofClock *clock
	lack              error
}

// Begin starts the clock on the host of ctx, and returns a context that ends at the deadline. The caller must call End.
func (b *Budget) Begin(ctx context.Context) context.Context {
	b.Host = host.From(ctx)
	b.Watch = b.Host.Watch()
	b.Body = b.Host.Hold(host.Body)
	b.work = b.Host.Hold(host.Work)
	b.clock = newClock(ctx, b.Deadline, nil)
	return b.clock
}

// Overtime gives a run that has ended some time of its own, which a shutdown does not cut short.
func (b *Budget) Overtime(length time.Duration) context.Context {
	b.clock.stop()
	b.Deadline = time.Now().Add(length)
	b.clock = newClock(context.WithoutCancel(b.clock.Context), b.Deadline, nil)
	return b.clock
}

// End stops the clocks and gives all memory back.
func (b *Budget) End() {
	b.EndProofWait()
	b.clock.stop()
	b.Release()
	b.Watch.End()
}

// AwaitProof returns the context for a dry run that is about to leave. Its answer must be judged even during a
// shutdown, and even if probe was not running when it came. The caller must call EndProofWait.
func (b *Budget) AwaitProof(ctx context.Context) context.Context {
	const (
		leastGrace = 250 * time.Millisecond
		mostGrace  = 2 * time.Second
		mostGraces = 5
	)
	b.EndProofWait()
	watch := b.Watch
	since := time.Now()
	graces := 0
	b.proofClock = newClock(context.WithoutCancel(ctx), b.Deadline, func(late time.Duration) time.Duration {
		lost := max(late, watch.LostSince(since, host.WakesPerRequest))
		if lost < host.LeastStall || graces == mostGraces {
			return 0
		}
		since = time.Now()
		graces++
		return watch.StillPaused() + min(max(lost, leastGrace), mostGrace)
	})
	return b.proofClock
}

// EndProofWait ends the context of AwaitProof, if there is one.
func (b *Budget) EndProofWait() {
	if b.proofClock != nil {
		b.proofClock.stop()
		b.proofClock = nil
	}
}

// Lack is set once probe has been short of something that the run needed. What fails after that proves nothing.
func (b *Budget) Lack() error { return b.lack }

// NoteLack keeps an error that is about to be put into words, if it is probe's own.
func (b *Budget) NoteLack(err error) {
	if b.lack == nil && host.IsLack(err) {
		b.lack = b.Host.Blame(err)
	}
}

// GiveUp marks the run as one that cannot be judged.
func (b *Budget) GiveUp(of host.Resource, cause error) error {
	if b.Explaining {
		return cause
	}
	if b.lack == nil {
		b.lack = b.Host.Lack(of, cause)
	}
	return b.lack
}

// StalledThrough reports whether stalls have taken half of a wait of this length, which began at since.
func (b *Budget) StalledThrough(since time.Time, wait time.Duration) (lost time.Duration, stalled bool) {
	lost = b.Watch.LostSince(since, host.WakesPerRequest)
	return lost, lost > 0 && lost >= wait/2
}
