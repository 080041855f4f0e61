package agent

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/version"
)

const (
	// gatherFor is how long a pass waits for others to share its report.
	gatherFor = 250 * time.Millisecond
	// A thousand journeys that fail together must not cause a thousand reports.
	leastGap   = 20 * time.Millisecond
	retryAfter = 500 * time.Millisecond
	// repeatEvery is how often all facts are sent, for a hub that has started since they last changed.
	repeatEvery = 30 * time.Second
	// runsToConvince is how many bad runs make a hub open an incident, by the usual rule.
	runsToConvince = 3
)

// AddRun stores a run, and queues it for the hubs. It waits for neither.
func (a *Agent) AddRun(run alerting.Run) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	named := onWire(a.journal.Add(run))
	a.streaks.note(named)
	a.queue.push(named, now)
	a.queue.shed(now, a.streaks.noteMissed)
	if !isBad(&run) {
		wakeup.Send(a.waiting)
		return
	}
	wakeup.Send(a.urgent)
	// An outage from before a restart is settled for the agent's own engine, but may be news to a hub.
	if run.InIncident && isEvidence(&run) && a.streaks.badRuns[run.Journey] < runsToConvince {
		select {
		case a.doubts <- run.Journey:
		default:
		}
	}
}

func onWire(r runlog.Run) wire.Run { return wire.Run{Journal: r.Journal, Number: r.Number, Run: r.Run} }

// occasion is why reports are sent.
type occasion int

const (
	news occasion = iota
	beat
	leaving
)

// sendFresh publishes from memory, so that a stuck disk stops no alert.
func (a *Agent) sendFresh(ctx context.Context) {
	beats, repeats := time.NewTicker(wire.BeatEvery), time.NewTicker(repeatEvery)
	defer beats.Stop()
	defer repeats.Stop()
	for why := beat; ; {
		for a.flush(ctx, why) != nil {
			if !sleep.Jittered(ctx, retryAfter) {
				return
			}
			why = beat
		}
		if !sleep.Jittered(ctx, leastGap) {
			return
		}
		why = a.awaitOccasion(ctx, beats.C, repeats.C)
		if ctx.Err() != nil {
			return
		}
	}
}

func (a *Agent) awaitOccasion(ctx context.Context, beats, repeats <-chan time.Time) occasion {
	var gathered <-chan time.Time
	for waiting := a.waiting; ; {
		select {
		case <-waiting:
			waiting, gathered = nil, time.After(gatherFor-leastGap)
		case <-repeats:
			a.mu.Lock()
			a.facts.repeatAll()
			a.mu.Unlock()
		case <-beats:
			return beat
		case <-gathered:
			return news
		case <-a.urgent:
			return news
		case <-ctx.Done():
			return news
		}
	}
}

// flush publishes all that waits now. The beat comes last, so that a hub knows how things stand before it counts on the agent.
func (a *Agent) flush(ctx context.Context, why occasion) error {
	a.mu.Lock()
	a.queue.shed(time.Now(), a.streaks.noteMissed)
	current, last := a.streaks.takeDue(a.queue.left), a.queue.last()
	hadCurrent := len(current) > 0
	a.mu.Unlock()

	var err error
	for isLast := false; !isLast && err == nil; {
		var r wire.Report
		a.mu.Lock()
		a.facts.take(&r, time.Now())
		if len(current) > 0 {
			r.Runs, current = cutReport(current)
		} else {
			r.Runs = a.queue.front()
			isLast = len(r.Runs) == 0 || r.Runs[len(r.Runs)-1].Number >= last
		}
		a.mu.Unlock()
		if isLast && why != news {
			r.Beat = a.beat(why)
		}
		err = a.sendReport(ctx, r)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.failure = err
	switch {
	case err != nil:
		a.steadySince = time.Time{}
		a.streaks.areDue = a.streaks.areDue || hadCurrent
	case a.steadySince.IsZero():
		a.steadySince = time.Now()
	}
	if len(a.facts.evidence.due) > 0 {
		wakeup.Send(a.waiting)
	}
	return err
}

func (a *Agent) sendReport(ctx context.Context, r wire.Report) error {
	if len(r.Runs)+len(r.Readiness)+len(r.Evidence)+len(r.Postponed)+len(r.Deploys) == 0 && r.Beat == nil && r.Outline == nil {
		return nil
	}
	_, err := a.publish(ctx, bus.Fresh, r)
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.facts.giveBack(&r)
		return err
	}
	if len(r.Runs) > 0 && !r.Runs[0].Current {
		first, last := r.Runs[0], r.Runs[len(r.Runs)-1]
		a.journal.Confirm(runlog.Span{Journal: first.Journal, Range: runlog.Range{First: first.Number, Last: last.Number}})
		a.queue.removeThrough(last.Number)
	}
	if r.Beat != nil {
		a.facts.forgetPast(time.Now())
	}
	return nil
}

func (a *Agent) beat(why occasion) *wire.Beat {
	b := &wire.Beat{Release: version.Number(), Leaving: why == leaving}
	a.mu.Lock()
	defer a.mu.Unlock()
	b.Outline, b.Conditions = a.facts.outline.Digest, a.facts.conditions
	unsent := a.unsent()
	for _, span := range unsent {
		b.Backlog += span.Len()
	}
	for _, own := range a.ownRuns() {
		for _, span := range unsent {
			if span.Journal == own.Journal {
				own.Last = min(own.Last, span.First-1)
			}
		}
		if own.Len() > 0 {
			b.Sent = append(b.Sent, wire.Range{Journal: own.Journal, First: own.First, Last: own.Last})
		}
	}
	return b
}
