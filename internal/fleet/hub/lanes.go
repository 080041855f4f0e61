package hub

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

const (
	askEvery   = time.Second
	askTimeout = 3 * time.Second
	// behindAfter is how long the hub may go without having read all that there was, and still speak of the present.
	behindAfter = 6 * time.Second
)

// lanes says how far the hub has read.
type lanes struct {
	clock serverClock
	// present is the position of the reader that never waits, and late that of the late lane's.
	present, late bus.Position
	lateMark      mark
	// All that was on the fresh lane at upToDateAt has been read or skipped. lateReadAt says the same of the late lane.
	upToDateAt, lateReadAt time.Time
	// listeningSince is when the hub last became able to hear. Nobody's silence counts before that.
	startedAt, listeningSince time.Time
	problem                   error
	missed                    missed
}

// missed is the part of the fresh lane that is not stored yet: the hub was away or fell behind, or the store had no room.
type missed struct {
	exists bool
	until  bus.Position
	// isRefused says that the store has had no room since this part was last read from its start.
	isRefused bool
	wake      chan struct{}
}

func (m *missed) extend(until bus.Position) {
	m.exists, m.until = true, until
	wakeup.Send(m.wake)
}

func (l *lanes) isUpToDate(now time.Time) bool { return now.Sub(l.upToDateAt) <= behindAfter }

// hasReadAll reports whether both lanes have been read and stored, as far as they went at some time.
func (l *lanes) hasReadAll(asOf time.Time) bool {
	return !l.missed.exists && !l.upToDateAt.Before(asOf) && !l.lateReadAt.Before(asOf)
}

// followPresent asks once a second where the lanes end, and keeps a reader at the end of the fresh one.
func (h *Hub) followPresent(ctx context.Context) {
	stopReading := func() {}
	defer func() { stopReading() }()
	ticker := time.NewTicker(askEvery)
	defer ticker.Stop()
	for {
		fresh, err := h.askEnd(ctx, bus.Fresh)
		if h.noteEnd(fresh, err) {
			stopReading()
			h.locked(func() { h.skipTo(fresh) })
			stopReading = h.startReading(ctx, fresh.end)
		}
		if err == nil && time.Since(fresh.askedAt) < askEvery {
			h.askLateEnd(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (h *Hub) askEnd(ctx context.Context, lane bus.Lane) (mark, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	askedAt := time.Now()
	end, err := h.options.Bus.End(ctx, lane)
	if problem := h.options.Bus.Problem(); err != nil && problem != nil {
		err = problem // it says more, and what to do
	}
	return mark{askedAt, end}, err
}

// askLateEnd keeps an earlier mark until it is reached, since the end of a busy lane never is.
func (h *Hub) askLateEnd(ctx context.Context) {
	latest, err := h.askEnd(ctx, bus.Late)
	if err != nil {
		return
	}
	h.locked(func() {
		if reaches(h.late, h.lateMark.end) {
			h.lateReadAt = h.lateMark.askedAt
			h.lateMark = latest
		} else if latest.end.Stream != h.lateMark.end.Stream {
			h.lateMark = latest
		}
	})
}

// noteEnd reports whether the reader of the present must skip to that end.
func (h *Hub) noteEnd(m mark, err error) (mustSkip bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if (err == nil) != (h.problem == nil) {
		h.logProblem(err)
	}
	if h.problem = err; err != nil {
		return false
	}
	h.clock.addMark(m)
	h.noteProgress(m.askedAt)
	return h.present.Stream != m.end.Stream || !h.isUpToDate(m.askedAt)
}

func (h *Hub) logProblem(err error) {
	if err == nil {
		h.options.Logger.Info("the hub reads its agents' reports")
	} else {
		h.options.Logger.Warn("the hub cannot read its agents' reports", "error", err)
	}
}

// noteProgress finds the latest mark that the reader of the present has reached.
func (h *Hub) noteProgress(now time.Time) {
	for _, m := range slices.Backward(h.clock.marks) {
		if !m.askedAt.After(h.upToDateAt) {
			return
		}
		if reaches(h.present, m.end) {
			if !h.isUpToDate(now) {
				h.listeningSince = now
			}
			h.upToDateAt = m.askedAt
			return
		}
	}
}

// skipTo leaves all before a mark to the reader of what was missed. The agents are asked again for what they had said there.
func (h *Hub) skipTo(m mark) {
	h.present = m.end
	h.upToDateAt, h.listeningSince = m.askedAt, m.askedAt
	h.missed.extend(m.end)
	for _, l := range h.locations {
		l.askForAll()
	}
}

func (h *Hub) startReading(ctx context.Context, after bus.Position) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	reading.Go(func() { h.options.Bus.Read(ctx, bus.Fresh, after, h.takePresent) })
	return func() {
		cancel()
		reading.Wait()
	}
}

// takePresent never waits for the store. What that has no room for is judged now, and read again later.
func (h *Hub) takePresent(d bus.Delivery) {
	r, err := h.read(d)
	h.locked(func() {
		now := time.Now()
		h.present = d.Position
		h.clock.learn(d, now)
		h.noteProgress(now)
		if !h.takeFresh(d, &r, err, now) {
			h.missed.isRefused = true
			h.missed.extend(d.Position)
		}
		if !h.missed.exists {
			h.inbox.Advance(bus.Fresh, d.Position)
		}
	})
}

// readMissed stores what the reader of the present has not.
func (h *Hub) readMissed(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.missed.wake:
		}
		h.awaitClock(ctx)
		h.awaitRoom(ctx)
		var from bus.Position
		var isOver bool
		h.locked(func() {
			from, h.missed.isRefused = h.inbox.Resume(bus.Fresh), false
			isOver = h.endsMissed(from)
		})
		if !isOver {
			h.readHistory(ctx, bus.Fresh, from, h.endsMissed)
		}
		h.locked(func() {
			if h.missed.exists {
				wakeup.Send(h.missed.wake)
			}
		})
	}
}

// endsMissed reports whether the reader of what was missed should stop at a position.
func (h *Hub) endsMissed(at bus.Position) bool {
	if h.missed.exists && !h.missed.isRefused && reaches(at, h.missed.until) {
		h.missed.exists = false
	}
	return !h.missed.exists || h.missed.isRefused
}

func (h *Hub) readLate(ctx context.Context) {
	h.awaitClock(ctx)
	for ctx.Err() == nil {
		h.awaitRoom(ctx)
		from := h.inbox.Resume(bus.Late)
		h.locked(func() { h.late = from })
		h.readHistory(ctx, bus.Late, from, func(at bus.Position) bool {
			h.late = at
			return false
		})
	}
}

// readHistory stores a lane's runs as fast as the store takes them. It returns when one finds no room after all, or when isLast,
// which is called under the lock, says so.
func (h *Hub) readHistory(ctx context.Context, lane bus.Lane, after bus.Position, isLast func(bus.Position) bool) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	hadRoom := true
	h.options.Bus.Read(reading, lane, after, func(d bus.Delivery) {
		if h.awaitRoom(reading); reading.Err() != nil {
			return
		}
		r, err := h.read(d)
		h.locked(func() {
			if hadRoom = h.takeHistory(lane, d, &r, err, time.Now()); hadRoom {
				h.inbox.Advance(lane, d.Position)
			}
			if !hadRoom || isLast(d.Position) {
				stop()
			}
		})
	})
	if !hadRoom {
		sleep.Jittered(ctx, time.Second)
	}
}

func (h *Hub) awaitRoom(ctx context.Context) {
	for h.inbox.IsCrowded() && ctx.Err() == nil {
		sleep.Jittered(ctx, 50*time.Millisecond)
	}
}

// awaitClock waits for a fresh report, by which to tell when the old ones were stored. Without any, the server's clock must do.
func (h *Hub) awaitClock(ctx context.Context) {
	isReady := func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.clock.isKnown || !h.listeningSince.IsZero() && h.upToDateAt.Sub(h.listeningSince) > reconnectTime
	}
	for !isReady() && ctx.Err() == nil {
		sleep.Jittered(ctx, 200*time.Millisecond)
	}
}
