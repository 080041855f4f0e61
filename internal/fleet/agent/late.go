package agent

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/sleep"
)

const (
	// A backlog goes at 2,000 runs and a megabyte a second at most, and takes no more than a quarter of a slow line's time.
	lateRuns      = 500
	latePause     = 250 * time.Millisecond
	lateByte      = time.Second / (1 << 20)
	lateRestRatio = 3

	readTimeout = 30 * time.Second
)

// unsent lists the runs that have missed the Fresh lane, oldest first. It needs a.mu.
func (a *Agent) unsent() []runlog.Span {
	spans := a.journal.Unconfirmed()
	for i, span := range spans {
		if span.Journal == a.queue.journal {
			spans[i].Last = min(span.Last, a.queue.left)
		}
	}
	return slices.DeleteFunc(spans, func(span runlog.Span) bool { return span.Len() == 0 })
}

// ownRuns lists the runs that a hub may ask for again. It needs a.mu.
func (a *Agent) ownRuns() []runlog.Span {
	own := []runlog.Span{{Journal: a.queue.journal, Range: runlog.Range{First: 1, Last: a.queue.left}}}
	// In time a hub forgets which runs of a finished journal it has had, and would count them twice.
	if time.Since(a.startedAt) < 24*time.Hour {
		own = append(own, a.journal.Recent()...)
	}
	return own
}

func (a *Agent) backlog() (runs int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, span := range a.unsent() {
		runs += span.Len()
	}
	return runs
}

// sendLate publishes from the database what has missed the Fresh lane, and then what a hub has asked for again.
func (a *Agent) sendLate(ctx context.Context) {
	for pause := wire.BeatEvery; sleep.Jittered(ctx, pause); {
		pause = wire.BeatEvery
		span, wasAsked := a.nextLate()
		if span.Len() == 0 {
			continue
		}
		done, err := a.sendSpan(ctx, span)
		if err != nil || done.Len() == 0 {
			continue
		}
		pause = latePause
		a.mu.Lock()
		if !wasAsked {
			a.journal.Confirm(done)
		} else if a.asked[0].First = done.Last + 1; a.asked[0].Len() == 0 {
			a.asked = a.asked[1:]
		}
		a.mu.Unlock()
	}
}

// nextLate returns an empty span until fresh reports flow and a hub is there to read, since the lane is bounded.
func (a *Agent) nextLate() (span runlog.Span, wasAsked bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.steadySince.IsZero() || time.Since(a.steadySince) < wire.BeatEvery || a.streaks.areDue || !a.contact.isHeard() {
		return runlog.Span{Range: runlog.Range{First: 1}}, false
	}
	if unsent := a.unsent(); len(unsent) > 0 {
		return unsent[0], false
	}
	if len(a.asked) > 0 {
		return a.asked[0], true
	}
	return runlog.Span{Range: runlog.Range{First: 1}}, false
}

// sendSpan sends the start of a span, and returns how much of it has been dealt with.
func (a *Agent) sendSpan(ctx context.Context, span runlog.Span) (done runlog.Span, err error) {
	batch, err := a.read(ctx, span)
	if err != nil {
		return done, err
	}
	gone := goneFrom(batch)
	runs := make([]wire.Run, len(batch.Runs))
	for i, run := range batch.Runs {
		runs[i] = onWire(run)
	}
	for len(runs)+len(gone) > 0 {
		r := wire.Report{Gone: gone}
		r.Runs, runs = cutReport(runs)
		gone = nil
		began := time.Now()
		size, err := a.publish(ctx, bus.Late, r)
		if err != nil {
			return done, err
		}
		if rest := max(time.Duration(size)*lateByte, lateRestRatio*time.Since(began)); !sleep.Jittered(ctx, rest) {
			return done, ctx.Err()
		}
	}
	return batch.Span, nil
}

func (a *Agent) read(ctx context.Context, span runlog.Span) (runlog.Batch, error) {
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	batch, err := a.journal.Read(reading, span, lateRuns)
	if err != nil && ctx.Err() == nil {
		a.log("the hub's missing runs cannot be read from the database", slog.String("error", err.Error()))
	}
	return batch, err
}

// goneFrom lists the runs that have been pruned, or never reached the disk.
func goneFrom(batch runlog.Batch) (gone []wire.Range) {
	next := batch.Span.First
	skipTo := func(number int64) {
		if number > next {
			gone = append(gone, wire.Range{Journal: batch.Span.Journal, First: next, Last: number - 1})
		}
		next = number + 1
	}
	for _, run := range batch.Runs {
		skipTo(run.Number)
	}
	skipTo(batch.Span.Last + 1)
	return gone
}
