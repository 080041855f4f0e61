package cluster

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// These bound a start or a rush of changes. At rest, probe sends far less.
	fullRate  = 50
	fullBurst = 100

	// Refusals in a row double the pause up to longestBackoff. A Retry-After may ask for as much as longestPause.
	longestBackoff = 30 * time.Second
	longestPause   = 10 * time.Minute
)

// lane is a queue of requests. The lanes take turns, so that a thousand writes cannot hold up readiness.
type lane int

const (
	promptLane lane = iota
	followLane
	readLane
	writeLane
	lanes
)

// limiter paces all requests to one API server. When the server pushes back, all of them pause. They then start again
// at one a second, and each answer that is no refusal doubles the pace.
type limiter struct {
	heads [lanes]chan struct{} // each holds a value while the first of its lane waits
	pace  *rate.Limiter

	mu          sync.Mutex
	pausedUntil time.Time
	backoff     time.Duration
}

func newLimiter() *limiter {
	l := &limiter{pace: rate.NewLimiter(fullRate, fullBurst)}
	for i := range l.heads {
		l.heads[i] = make(chan struct{}, 1)
	}
	return l
}

// wait returns when a request may be sent, or with the error of ctx.
func (l *limiter) wait(ctx context.Context, in lane) error {
	select {
	case l.heads[in] <- struct{}{}:
		defer func() { <-l.heads[in] }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		if !waitFor(ctx, l.pause()) || !waitFor(ctx, l.pace.Reserve().Delay()) {
			return ctx.Err()
		}
		if l.pause() == 0 {
			return nil
		}
	}
}

// pause is how much longer the server is to be left alone.
func (l *limiter) pause() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(0, time.Until(l.pausedUntil))
}

// isHoldingBack is true from a refusal until the pace is back to full.
func (l *limiter) isHoldingBack() bool { return l.pace.Limit() < fullRate }

func (l *limiter) pushedBack(retryAfter time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if !now.Before(l.pausedUntil) { // requests that were under way together count as one
		l.backoff = min(max(time.Second, 2*l.backoff), longestBackoff)
	}
	if until := now.Add(max(retryAfter, l.backoff)); until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
	l.pace.SetLimit(1)
	l.pace.SetBurst(1)
}

func (l *limiter) answered() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.pausedUntil) {
		return
	}
	l.backoff /= 2
	l.pace.SetLimit(min(2*l.pace.Limit(), fullRate))
	if l.pace.Limit() == fullRate {
		l.pace.SetBurst(fullBurst)
	}
}

// waitFor waits for exactly d, and reports whether ctx is still live.
func waitFor(ctx context.Context, d time.Duration) bool {
	// Timers that are due at once, on several threads in virtual time, crash Go's race detector.
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
