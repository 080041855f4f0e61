package budget

import (
	"errors"
	"time"

	"github.com/probe/probe/internal/host"
)

// SmallWork is the size up to which parsing takes nothing from the host's memory, and so never waits.
const SmallWork = 1 << 20

var errNoMemoryToExplain = errors.New("there is no memory to spare for an explanation")

// Parsed is an answer that has been parsed into something large, and can be parsed again.
type Parsed interface {
	ForgetParsed()
}

// ReserveBody waits for memory for the bytes of an answer. A dry run's answer is urgent.
func (b *Budget) ReserveBody(bytes int64, urgent bool) error {
	return b.reserve(&b.Body, bytes, urgent)
}

// ReserveWork comes before an answer is parsed into something of about this size.
func (b *Budget) ReserveWork(of Parsed, bytes int, urgent bool) error {
	if bytes <= SmallWork {
		return nil
	}
	b.CountWork()
	if err := b.reserve(&b.work, int64(bytes), urgent); err != nil {
		return err
	}
	b.workingSince = time.Now()
	b.parsed = append(b.parsed, of)
	return nil
}

// reserve waits for memory with the run's clocks stopped.
func (b *Budget) reserve(hold *host.Hold, bytes int64, urgent bool) error {
	if b.Host == nil {
		return nil
	}
	if b.Explaining && !hold.TryGrow(bytes) {
		return errNoMemoryToExplain
	}
	if b.Explaining || hold.TryGrow(bytes) {
		return nil
	}
	if b.lack != nil && !urgent {
		return b.lack
	}
	start := time.Now()
	b.clock.hold()
	b.proofClock.hold()
	err := hold.Grow(b.clock.Context, bytes, urgent)
	waited := time.Since(start)
	b.clock.resume(waited)
	b.proofClock.resume(waited)
	b.Deadline = b.Deadline.Add(waited)
	b.waited += waited
	b.NoteLack(err)
	return err
}

// CountWork ends the timing of work on a large answer.
func (b *Budget) CountWork() {
	if !b.workingSince.IsZero() {
		b.worked += time.Since(b.workingSince)
		b.workingSince = time.Time{}
	}
}

// OwnTime is the time that the run has spent on probe's own account.
func (b *Budget) OwnTime() time.Duration {
	if b.workingSince.IsZero() {
		return b.waited + b.worked
	}
	return b.waited + b.worked + time.Since(b.workingSince)
}

// Waited is the time that the run has waited for memory.
func (b *Budget) Waited() time.Duration { return b.waited }

// Worked is the time of the work that CountWork has counted.
func (b *Budget) Worked() time.Duration { return b.worked }

// EndWork frees what large answers were parsed into.
func (b *Budget) EndWork() {
	for _, answer := range b.parsed {
		answer.ForgetParsed()
	}
	b.parsed = nil
	b.CountWork()
	b.work.Release()
}

// Release gives all memory back, so that no server's slowness can hold it.
func (b *Budget) Release() {
	b.EndWork()
	b.Body.Release()
}
