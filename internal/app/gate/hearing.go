package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/telemetry/metrics"
)

var errOutOfTime = errors.New("the time ran out")

// hold does the work of a hearing, until its time is up or its callers have gone.
func (g *Gate) hold(ctx context.Context, h *hearing) {
	defer close(h.done)
	ctx, cancel := context.WithDeadlineCause(ctx, h.deadline, errOutOfTime)
	defer cancel()
	defer context.AfterFunc(h.abandoned, cancel)()
	if g.queue.awaitTurn(ctx, h) != nil {
		return
	}
	defer g.queue.endTurn(h)
	var err error
	if g.options.Faults.Contain(metrics.Run, func() { err = g.hear(ctx, h) }) != nil {
		err = noEvidence("the gate panicked, which is a bug in probe; the log has the stack")
	}
	if err != nil {
		h.note(apijson.GateAnswer{}, err)
	}
}

// hear tries one journey after another, and notes the answer so far after each run.
func (g *Gate) hear(ctx context.Context, h *hearing) error {
	r, err := g.read(g.options.Runner.Config(), h.request.GateRequest) // there may have been a reload while it waited
	if err != nil {
		return err
	}
	var where sides
	if r.hasCanary() {
		h.note(apijson.GateAnswer{}, noEvidence("the time ran out while probe looked for the canary"))
		if where, err = g.findSides(ctx, r); err != nil {
			return err
		}
	}
	trials := make([]*trial, len(r.journeys))
	for i, j := range r.journeys {
		trials[i] = newTrial(r, j, where)
	}
	noteAnswer := func() { h.note(sumUp(trials, r.leftOut), nil) }
	noteAnswer()
	for _, t := range trials {
		for t.next() != nil {
			g.runOnce(ctx, t, t.next())
			noteAnswer()
		}
		if t.judge().verdict == apijson.GateFail || t.release.mayHaveWritten() {
			break
		}
	}
	return nil
}

func (g *Gate) runOnce(ctx context.Context, t *trial, s *side) {
	if t.journey.Writes() && !g.writes.allow(t.journey.Name()) {
		t.obstacle = "it writes, and the gate has run it within the last minute"
		return
	}
	if earlier := t.past.unconfirmed(); earlier != "" && t.hasDryRun() {
		t.obstacle = "an earlier dry run there got no proof and may have been a real write, so it gets no other " +
			"until its pods are replaced or `probe deploy` marks another version; that was " + earlier
		return
	}
	result, err := g.options.Runner.RunForGate(ctx, t.journey, t.nextPod(s))
	if s == &t.release {
		t.past.note(result)
	}
	switch {
	case errors.Is(err, context.Canceled): // if it is the callers that have gone, nobody reads this
		t.obstacle = "probe is shutting down"
	case err != nil:
		t.obstacle = err.Error()
	default:
		t.add(s, result)
	}
}

// recentWrites keeps callers from making a journey that writes do so more than once a minute.
type recentWrites struct {
	mu sync.Mutex
	at map[string]time.Time // by journey
}

func (w *recentWrites) allow(journey string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.at[journey]) < time.Minute {
		return false
	}
	if w.at == nil {
		w.at = map[string]time.Time{}
	}
	w.at[journey] = time.Now()
	return true
}
