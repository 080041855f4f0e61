package agent

import (
	"context"
	"hash/fnv"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

const (
	// lookSpread keeps the locations from all looking at the same instant.
	lookSpread = time.Second
	// lookSpacing makes one run of the wishes that several doubting locations cause.
	lookSpacing = 2 * time.Second
	// doubtPause keeps the runs that convince a hub from all meeting one blip.
	doubtPause = 3 * time.Second
	mostAsked  = 1000
)

func (a *Agent) listen(ctx context.Context, runner Runner) {
	lookedAt := map[string]time.Time{}
	a.bus.Listen(ctx, func(data []byte) {
		order, err := wire.DecodeOrder(data)
		a.note(order, err)
		if err != nil {
			a.log("a hub's message cannot be read", slog.String("error", err.Error()))
		}
		maps.DeleteFunc(lookedAt, func(_ string, at time.Time) bool { return time.Since(at) >= lookSpacing })
		for _, journey := range order.Look {
			if _, isRecent := lookedAt[journey]; !isRecent {
				lookedAt[journey] = time.Now()
				runner.Look(journey, a.turnToLook(journey))
			}
		}
		for _, journey := range order.Run {
			runner.RunNow(journey)
		}
	})
}

func (a *Agent) turnToLook(journey string) time.Duration {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(a.location + " " + journey)) // a hash takes any write
	return time.Duration(hash.Sum64() % uint64(lookSpread))
}

// note takes what an order says of the agent's reports.
func (a *Agent) note(order wire.Order, misheard error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.misheard = misheard
	switch {
	case !slices.Contains(order.Heard, a.boot):
	case a.contact.hear(time.Now()):
		a.repeatPresent()
	case !a.streaks.areDue && !a.steadySince.IsZero() && time.Since(a.steadySince) > wire.SilentAfter:
		a.streaks.forgetSettled()
	}
	if slices.Contains(order.SendOutline, a.boot) {
		a.facts.isOutlineDue = true
		a.repeatPresent()
	}
	// A hub asks until it has the runs, so what it asks meanwhile is no news.
	if len(a.asked) == 0 && len(order.Resend) > 0 && len(a.unsent()) == 0 {
		a.asked = a.spansOf(order.Resend)
	}
}

// repeatPresent is for a hub that was away, or is new. What the stream took meanwhile may have been lost, or be too old to count.
func (a *Agent) repeatPresent() {
	a.facts.repeatAll()
	a.streaks.areDue = true
	wakeup.Send(a.urgent)
}

// spansOf leaves out the runs of the location's other agents, which hear the same orders.
func (a *Agent) spansOf(ranges []wire.Range) (spans []runlog.Span) {
	for _, own := range a.ownRuns() {
		for _, r := range ranges {
			span := runlog.Span{Journal: r.Journal, Range: runlog.Range{First: max(r.First, own.First), Last: min(r.Last, own.Last)}}
			if span.Journal == own.Journal && span.Len() > 0 && len(spans) < mostAsked {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

// settleDoubts is apart from [Agent.AddRun], whose caller holds locks that a runner needs.
func (a *Agent) settleDoubts(ctx context.Context, runner Runner) {
	for {
		select {
		case <-ctx.Done():
			return
		case journey := <-a.doubts:
			runner.Look(journey, doubtPause)
		}
	}
}
