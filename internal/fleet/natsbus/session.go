package natsbus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/goroutines/sleep"
)

const (
	inspectionInterval = 3 * time.Second
	// longestTrouble is how long a server may fail its inspections before another is tried. An election takes up to 9 s.
	longestTrouble = 15 * time.Second
	// denialMemory is how long a refused message counts as a problem. Nothing tells a client that it has been given the right since.
	denialMemory = 30 * time.Second
)

// session is one connection, from its login to its loss.
type session struct {
	target target
	conn   *nats.Conn
	js     jetstream.JetStream
	ctx    context.Context
	end    context.CancelFunc
	orders chan *nats.Msg
	// idKey makes the ids of reports.
	idKey []byte

	mu       sync.Mutex
	denied   error
	deniedAt time.Time
	// isDeaf says that a subscription was refused, which lasts as long as the connection.
	isDeaf bool
}

func newSession(ctx context.Context, t target) *session {
	s := &session{target: t, orders: make(chan *nats.Msg, mostOrders)}
	s.ctx, s.end = context.WithCancel(ctx)
	return s
}

func (s *session) close() {
	s.end()
	if s.conn != nil {
		s.conn.Close()
	}
}

// during runs work with a context that also ends with the session.
func (s *session) during(ctx context.Context, work func(context.Context, *session) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	return work(ctx, s)
}

// inBackground does what needs the connection's lock, which a write to a full socket holds. It ends with the session at the latest.
func inBackground(work func()) { go work() }

// noteError keeps what the server says of permissions. It says so apart from the call, which only times out.
func (s *session) noteError(err error, user string) {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	_, what, _ := strings.Cut(err.Error(), "Violation for ")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isDeaf {
		return
	}
	s.denied = fmt.Errorf("the NATS server at %s denies %s a permission (%.200s); "+
		"check that the credentials are this location's, and have the rights in deploy/nats/cluster.conf", s.target.address, user, what)
	s.deniedAt, s.isDeaf = time.Now(), strings.HasPrefix(what, "Subscription")
}

func (s *session) denial() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isDeaf || time.Since(s.deniedAt) < denialMemory {
		return s.denied
	}
	return nil
}

// needsNewLogin reports whether a refused subscription is old enough to be asked for again.
func (s *session) needsNewLogin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isDeaf && time.Since(s.deniedAt) > denialMemory
}

// serve offers a session to callers, and returns when it has ended.
func (c *client) serve(s *session) {
	c.setSession(s, nil)
	var team sync.WaitGroup
	if c.options.IsHub {
		team.Go(s.sendOrders)
		team.Go(func() { c.tidy(s) })
	}
	c.inspectUntilLost(s)
	c.setSession(nil, unreachableError{s.target.address, errLost})
	s.close()
	team.Wait()
}

// inspectUntilLost keeps the problem up to date. It gives up a server that answers pings but cannot serve, as one does that is
// cut off from its cluster.
func (c *client) inspectUntilLost(s *session) {
	lastSound := time.Now()
	for {
		err := c.inspect(s)
		if s.ctx.Err() != nil {
			return
		}
		c.setProblem(explainTrouble(err, c.options, s.target))
		c.markTried()
		pause := retryPause
		if err == nil {
			lastSound, pause = time.Now(), inspectionInterval
		}
		isWaitingForHub := errors.Is(err, jetstream.ErrStreamNotFound)
		if time.Since(lastSound) > longestTrouble && !isWaitingForHub || s.needsNewLogin() || !sleep.Jittered(s.ctx, pause) {
			return
		}
	}
}
