// Package supervise gives goroutines an owner, keeps their panics from ending the process, and restarts only those whose
// settings have changed.
package supervise

import (
	"context"
	"sync"
	"time"
)

// stopGrace is how long to wait for a goroutine that may not heed its context. A kubeconfig's credential plugin, for
// one, can hang for ever.
const stopGrace = time.Second

// Team is goroutines that end together.
type Team struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// NewTeam returns a team whose context has the values of parent, but does not end with it.
func NewTeam(parent context.Context) *Team {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	return &Team{ctx: ctx, cancel: cancel}
}

// Context ends when the team is cancelled or stopped.
func (t *Team) Context() context.Context { return t.ctx }

// Go runs work in a goroutine of the team.
func (t *Team) Go(work func(context.Context)) {
	t.running.Go(func() { work(t.ctx) })
}

// Cancel tells the goroutines to end, and does not wait for them.
func (t *Team) Cancel() { t.cancel() }

// Stop ends the goroutines, and waits for them.
func (t *Team) Stop() {
	t.cancel()
	t.running.Wait()
}

// StopSoon is like Stop, but after a second it leaves behind any goroutine that has not ended.
func (t *Team) StopSoon() {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		t.Stop()
	}()
	select {
	case <-stopped:
	case <-time.After(stopGrace):
	}
}
