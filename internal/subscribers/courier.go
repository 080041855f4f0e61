package subscribers

import (
	"context"
	"errors"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/mail"
)

const (
	// Confirmations have couriers of their own, so that no flood of sign-ups can delay a notice.
	noticeCouriers       = 3
	confirmationCouriers = 2

	sendTimeout = 30 * time.Second
	// A connection is closed after so long without mail.
	idleTimeout = 5 * time.Second
	// At a shutdown, a mail in flight has so long to finish. One that is cut short is sent again.
	stopGrace = 800 * time.Millisecond
	// A courier rests when the relay fails. It rests longer after a permanent failure, since a wrong password can lock an account.
	firstRest, longestRest, permanentRest = time.Second, time.Minute, 5 * time.Minute
)

// session is an open connection to the relay. The errors of it and of its making are of type [*mail.Error].
type session interface {
	send(ctx context.Context, e envelope) error
	close()
}

// Run sends mail until ctx ends.
func (l *List) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	couriers := panics.Group{Cancel: cancel}
	defer couriers.Wait()
	defer cancel()
	for range noticeCouriers {
		couriers.Go(func() { (&courier{List: l, take: l.takeNotice}).run(ctx) })
	}
	for range confirmationCouriers {
		couriers.Go(func() { (&courier{List: l, take: l.takeConfirmation}).run(ctx) })
	}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			l.tick(time.Now())
		}
	}
}

// courier sends one mail at a time, on a connection of its own.
type courier struct {
	*List
	take func(now time.Time) *job

	session  session
	madeWith Settings
	lastUsed time.Time
	// relayFailures counts those in a row.
	relayFailures int
}

func (c *courier) run(ctx context.Context) {
	defer c.hangUp()
	for ctx.Err() == nil {
		next, settings, signals := c.next()
		if next == nil {
			c.idle(ctx, signals.changed)
			continue
		}
		if failure := c.deliver(ctx, next, settings); failure != nil && failure.Fault == mail.Relay {
			c.rest(ctx, failure, signals.mended)
		} else {
			c.relayFailures = 0
		}
	}
}

// next returns the signals of the same moment as the job, which may be nil, so that no change is missed.
func (c *courier) next() (*job, Settings, signals) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.IsSender() {
		return nil, c.settings, c.queue.signals
	}
	return c.take(time.Now()), c.settings, c.queue.signals
}

func (c *courier) idle(ctx context.Context, changed <-chan struct{}) {
	var unused <-chan time.Time
	if c.session != nil {
		unused = time.After(idleTimeout - time.Since(c.lastUsed))
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-unused:
		c.hangUp()
	}
}

func (c *courier) rest(ctx context.Context, failure *mail.Error, mended <-chan struct{}) {
	c.relayFailures++
	rest := backOff(firstRest, longestRest, c.relayFailures)
	if failure.Permanent {
		rest = backOff(longestRest, permanentRest, c.relayFailures)
	}
	select {
	case <-ctx.Done():
	case <-mended:
	case <-time.After(rest):
	}
}

// deliver takes no further mail until this one's outcome is on disk. So a crash repeats only what is in flight, and
// a stuck disk stops the mail.
func (c *courier) deliver(ctx context.Context, next *job, settings Settings) *mail.Error {
	result := outcome{failure: &mail.Error{}, untried: true} // stands if ctx ends first, or at a panic
	attempted := false
	defer func() { awaitOrEnd(ctx, c.settle(next, result, attempted)) }()
	if awaitOrEnd(ctx, next.stored) {
		result = c.attempt(ctx, next.envelope, settings)
		attempted = result.failure == nil || ctx.Err() == nil
	}
	return result.failure
}

func (l *List) settle(j *job, o outcome, attempted bool) (stored <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stored = j.settle(o)
	if attempted {
		l.noteOutcome(o.failure)
	}
	return stored
}

// awaitOrEnd reports whether stored was closed, or nil, before ctx ended.
func awaitOrEnd(ctx context.Context, stored <-chan struct{}) bool {
	if stored == nil {
		return true
	}
	select {
	case <-stored:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *courier) attempt(running context.Context, e envelope, settings Settings) outcome {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), sendTimeout)
	defer cancel()
	defer context.AfterFunc(running, func() { time.AfterFunc(stopGrace, cancel) })()
	if c.madeWith != settings {
		c.hangUp()
	}
	if c.session != nil {
		// Relays close a connection after some number of mails, which is no failure.
		if result := c.send(ctx, e); c.session != nil || ctx.Err() != nil || result.failure.Permanent {
			return result
		}
	}
	var err error
	if c.session, err = c.connect(ctx, settings); err != nil {
		return outcome{failure: failureOf(err), untried: true}
	}
	c.madeWith = settings
	return c.send(ctx, e)
}

// send hangs up if the relay has failed.
func (c *courier) send(ctx context.Context, e envelope) outcome {
	err := c.session.send(ctx, e)
	c.lastUsed = time.Now()
	if err == nil {
		return outcome{}
	}
	failure := failureOf(err)
	if failure.Fault == mail.Relay {
		c.hangUp()
	}
	return outcome{failure: failure}
}

func failureOf(err error) *mail.Error {
	failure, _ := errors.AsType[*mail.Error](err)
	return failure
}

func (c *courier) hangUp() {
	if c.session != nil {
		c.session.close()
		c.session = nil
	}
}
