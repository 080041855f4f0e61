// Package natsbus is a fleet's bus on NATS JetStream, in a cluster or inside the hub.
//
// It makes each connection itself, as a [session], and leaves reconnecting to no library. The NATS client holds one lock while it
// dials and while it writes, so a server that does not answer would hold up every call and the shutdown.
package natsbus

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

// retryPause is the wait before anything that has failed is tried again.
const retryPause = 500 * time.Millisecond

// client is the [bus.Bus].
type client struct {
	options bus.Options
	logger  *slog.Logger
	// server is nil unless this probe is a hub that listens.
	server *embedded

	stop    context.CancelFunc
	stopped chan struct{}
	// tried is closed once the first attempt to reach the fleet has come to something. Calls wait for it.
	tried     chan struct{}
	markTried func()

	mu sync.Mutex
	// session is nil while there is no connection.
	session *session
	// connected is closed and replaced when a session begins.
	connected chan struct{}
	problem   error
}

// Open is the usual [bus.Opener]. The bus outlasts ctx, and ends with Close.
func Open(ctx context.Context, options bus.Options) (bus.Bus, error) {
	c := &client{
		options:   options,
		logger:    cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		stopped:   make(chan struct{}),
		tried:     make(chan struct{}),
		connected: make(chan struct{}),
	}
	c.markTried = sync.OnceFunc(func() { close(c.tried) })
	servers, err := configuredServers(options)
	if err != nil {
		return nil, err
	}
	if options.IsHub && options.Listen != "" {
		if c.server, err = startEmbedded(options, c.logger); err != nil {
			return nil, fmt.Errorf("fleet.listen: %w", err)
		}
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(c.stopped)
		c.stayConnected(ctx, servers)
	}()
	return c, nil
}

func (c *client) Close() {
	c.stop()
	<-c.stopped
	if c.server != nil {
		c.server.close()
	}
}

func (c *client) Problem() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != nil {
		return cmp.Or(c.session.denial(), c.problem)
	}
	return c.problem
}

func (c *client) setProblem(problem error) {
	c.mu.Lock()
	c.problem = problem
	c.mu.Unlock()
}

func (c *client) setSession(s *session, problem error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session, c.problem = s, problem
	if s != nil {
		close(c.connected)
		c.connected = make(chan struct{})
	}
}

// current returns the session, or says why there is none.
func (c *client) current() (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == nil {
		return nil, cmp.Or(c.problem, errNotYetConnected)
	}
	return c.session, nil
}

// call makes a request within [bus.CallTimeout]. The request has a goroutine, since a write to a full socket heeds no context.
// That goroutine ends with the session at the latest.
func call[T any](ctx context.Context, c *client, request func(context.Context, *session) (T, error)) (T, error) {
	var none T
	ctx, cancel := context.WithTimeout(ctx, bus.CallTimeout)
	defer cancel()
	select {
	case <-c.tried:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	s, err := c.current()
	if err != nil {
		return none, err
	}

	type result struct {
		answer T
		err    error
	}
	done := make(chan result, 1)
	go func() {
		answer, err := request(ctx, s)
		done <- result{answer, err}
	}()
	select {
	case r := <-done:
		return r.answer, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// keepDoing runs work on each session, and again whenever it fails, until ctx ends. The context of work ends with its session.
func (c *client) keepDoing(ctx context.Context, what string, work func(context.Context, *session) error) {
	for ctx.Err() == nil {
		c.mu.Lock()
		s, connected := c.session, c.connected
		c.mu.Unlock()
		var retry <-chan time.Time
		if s != nil {
			err := s.during(ctx, work)
			c.logger.Debug("stopped following the fleet's "+what, "error", err)
			retry = time.After(retryPause)
		}
		select {
		case <-connected:
		case <-retry:
		case <-ctx.Done():
		}
	}
}
