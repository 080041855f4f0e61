package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/insider"
)

// Peers connects an evaluator to the other probes of its fleet. Its methods are called in turn, and must not wait or evaluate.
type Peers interface {
	// Meet brings the engine up to date with the others, before an evaluation and before the inputs that go with it.
	Meet(engine *alerting.Engine, now time.Time)
	// Share gets the outcome of the evaluation, before the outbox does.
	Share(alerting.Changes)
}

func (e *Evaluator) meetPeers() {
	if e.peers == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.peers.Meet(e.engine, time.Now())
}

// AdoptSilence takes in a silence that began or ended on another probe. It shows after the next evaluation, which comes soon.
func (e *Evaluator) AdoptSilence(s alerting.Silence) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.Internal(insider.Key{}).AdoptSilence(s)
	wakeup.Send(e.wake)
}

// Within returns the snapshot as it looks to one hub, whose own conditions have subjects that begin with a prefix.
func (s *Snapshot) Within(prefix string) *Snapshot {
	within := *s
	within.ownPrefix = prefix
	return &within
}
