package budget

import (
	"context"
	"sync"
	"time"
)

// clock is a context whose deadline can move, so that probe's own delays are not taken from the service's time.
type clock struct {
	context.Context // its parent
	done            chan struct{}
	leaveParent     func() bool
	// grace, if set, is asked at the deadline how much longer to wait.
	grace func(late time.Duration) time.Duration

	mu       sync.Mutex
	deadline time.Time
	timer    *time.Timer
	held     bool
	err      error
	// atEnd has what AfterFunc was given. A function that has been stopped is nil.
	atEnd []func()
}

// newClock returns a clock that the caller must stop.
func newClock(parent context.Context, deadline time.Time, grace func(time.Duration) time.Duration) *clock {
	c := &clock{Context: parent, done: make(chan struct{}), deadline: deadline, grace: grace}
	c.mu.Lock()
	defer c.mu.Unlock()
	check := c.check
	c.timer = time.AfterFunc(time.Until(deadline), check)
	c.leaveParent = context.AfterFunc(parent, check)
	return c
}

// Done and Err do not wait to be told that the parent has ended, so no step connects after a shutdown has begun.
func (c *clock) Done() <-chan struct{} {
	_ = c.Err()
	return c.done
}

func (c *clock) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(c.Context.Err())
	return c.err
}

func (c *clock) Deadline() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if outer, ok := c.Context.Deadline(); ok && outer.Before(c.deadline) {
		return outer, true
	}
	return c.deadline, true
}

// AfterFunc is [context.AfterFunc] at a fraction of the cost. Each context that is derived from c uses it too.
func (c *clock) AfterFunc(f func()) (stop func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		go f()
		return func() bool { return false }
	}
	at := len(c.atEnd)
	c.atEnd = append(c.atEnd, f)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.err != nil || c.atEnd[at] == nil {
			return false
		}
		c.atEnd[at] = nil
		return true
	}
}

// check ends the clock if its parent has ended or its time is up.
func (c *clock) check() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(c.Context.Err())
	late := time.Since(c.deadline)
	if c.err != nil || c.held || late < 0 {
		return
	}
	if c.grace != nil {
		if more := c.grace(late); more > 0 {
			c.deadline = time.Now().Add(more)
			c.timer.Reset(more)
			return
		}
	}
	c.end(context.DeadlineExceeded)
}

// end needs c.mu. It does nothing if err is nil, or if the clock has ended.
func (c *clock) end(err error) {
	if err == nil || c.err != nil {
		return
	}
	c.err = err
	close(c.done)
	for _, f := range c.atEnd {
		if f != nil {
			go f()
		}
	}
	c.atEnd = nil
}

func (c *clock) stop() {
	c.hold()
	c.leaveParent()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(context.Canceled)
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
