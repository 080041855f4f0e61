package budget

import (
	"context"
	"time"
)

// Aside stops the run's clock while do works, so that its time is not taken for the service's. do gets a clock of its
// own, which a shutdown does not cut short.
func (b *Budget) Aside(length time.Duration, do func(context.Context)) {
	start := time.Now()
	own := b.OwnTime()
	stopped := b.clock
	deadline := b.Deadline
	stopped.hold()
	b.Deadline = start.Add(length)
	b.clock = newClock(context.WithoutCancel(stopped.Context), b.Deadline, nil)
	defer func() {
		b.clock.stop()
		took := time.Since(start)
		b.waited += took - (b.OwnTime() - own)
		b.clock = stopped
		b.Deadline = deadline.Add(took)
		stopped.resume(took)
	}()
	do(b.clock)
}
