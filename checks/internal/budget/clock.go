package budget

import (
	"context"
	"errors"
	"sync"
	"time"
)

// clock is a context whose deadline can move, so that probe's own delays are not taken from the service's time.
type clock struct {
	context.Context // its parent
	ended           context.Context
	end             context.CancelCauseFunc
	// grace, if set, is asked at the deadline how much longer to wait.
	grace func(late time.Duration) time.Duration

	mu       sync.Mutex
	deadline time.Time
	timer    *time.Timer
	held     bool
}

var errOutOfTime = errors.New("the run is out of time")

// newClock returns a clock that the caller must stop.
func newClock(parent context.Context, deadline time.Time, grace func(time.Duration) time.Duration) *clock {
	c := &clock{Context: parent, deadline: deadline, grace: grace}
	c.ended, c.end = context.WithCancelCause(parent)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(time.Until(deadline), c.expire)
	return c
}

func (c *clock) Done() <-chan struct{} { return c.ended.Done() }

func (c *clock) Err() error {
	err := c.ended.Err()
	if err != nil && errors.Is(context.Cause(c.ended), errOutOfTime) {
		return context.DeadlineExceeded
	}
	return err
}

func (c *clock) Deadline() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if outer, ok := c.Context.Deadline(); ok && outer.Before(c.deadline) {
		return outer, true
	}
	return c.deadline, true
}

// AfterFunc spares each context that is derived from c a goroutine.
func (c *clock) AfterFunc(f func()) func() bool { return context.AfterFunc(c.ended, f) }

func (c *clock) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	late := time.Since(c.deadline)
	if c.held || late < 0 {
		return
	}
	if c.grace != nil {
		if more := c.grace(late); more > 0 {
			c.deadline = time.Now().Add(more)
			c.timer.Reset(more)
			return
		}
	}
	c.end(errOutOfTime)
}

func (c *clock) stop() {
	c.hold()
	c.end(nil)
}

// hold keeps the deadline from passing until resume. Both do nothing to a nil clock.
func (c *clock) hold() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = true
	c.timer.Stop()
}

func (c *clock) resume(after time.Duration) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = false
	c.deadline = c.deadline.Add(after)
	c.timer.Reset(time.Until(c.deadline))
}
