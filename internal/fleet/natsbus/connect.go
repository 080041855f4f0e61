package natsbus

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/goroutines/sleep"
)

const (
	// connectTimeout is for one server, from looking its name up to being let in.
	connectTimeout = 4 * time.Second
	pingInterval   = 2 * time.Second
	// longestSilence is how long a connection may bring nothing, not even the answer to a ping.
	longestSilence = 6 * time.Second
	// longestPause is between rounds of all servers, once several have failed.
	longestPause = 2 * time.Second
)

// stayConnected goes from one session to the next until ctx ends. No error makes it give up: a refused token may be accepted later.
func (c *client) stayConnected(ctx context.Context, configured []target) {
	defer c.markTried()
	defer c.setSession(nil, errClosed)
	targets := configured
	for pause := time.Millisecond; sleep.Jittered(ctx, pause); {
		if err := c.server.mend(); err != nil {
			c.logger.Error("cannot restart the fleet's NATS server", "error", err)
		}
		s := c.connectToAny(ctx, targets)
		if s == nil {
			c.markTried()
			pause = min(pause+retryPause, longestPause)
			continue
		}
		c.logger.Info("connected to the fleet", "server", s.target.address)
		c.serve(s)
		if ctx.Err() == nil {
			c.logger.Warn("lost the connection to the fleet", "server", s.target.address)
		}
		targets = putLast(withLearnt(configured, s.target, s.conn.DiscoveredServers()), s.target)
		pause = retryPause / 2
	}
}

// connectToAny returns nil if no server lets the probe in. A server's refusal then says more than another's silence.
func (c *client) connectToAny(ctx context.Context, targets []target) *session {
	var problem error
	for _, t := range targets {
		s, err := c.connect(ctx, t)
		if err == nil {
			return s
		}
		if problem == nil || isUnreachable(problem) && !isUnreachable(err) {
			problem = err
		}
	}
	if before := c.Problem(); ctx.Err() == nil && (before == nil || isUnreachable(before) != isUnreachable(problem)) {
		c.logger.Warn("cannot connect to the fleet", "error", problem)
	}
	c.setProblem(problem)
	return nil
}

func (c *client) connect(ctx context.Context, t target) (*session, error) {
	s := newSession(ctx, t)
	limit := time.AfterFunc(connectTimeout, s.end)
	err := c.logIn(s)
	if !limit.Stop() {
		err = unreachableError{t.address, os.ErrDeadlineExceeded}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (c *client) logIn(s *session) (err error) {
	if s.idKey, err = ownSecret(c.options); err != nil {
		return explainCreds(err)
	}
	socket, credentials, err := c.dial(s.ctx, s.target)
	if err != nil {
		return unreachableError{s.target.address, err}
	}
	// Closing the socket frees whatever waits on it, with or without the client's lock.
	context.AfterFunc(s.ctx, func() { _ = socket.Close() })

	user, inbox := identity(c.options)
	options := []nats.Option{
		credentials,
		nats.Name("probe " + user),
		nats.CustomInboxPrefix(inbox),
		nats.SetCustomDialer(&watchedSocket{Conn: socket, onLoss: s.end}),
		nats.SkipHostLookup(),
		nats.NoReconnect(),
		nats.Timeout(connectTimeout),
		nats.FlusherTimeout(longestSilence),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(int(time.Minute / pingInterval)), // a pong can be stuck behind a long read; the socket knows better
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.noteError(err, user) }),
		nats.ClosedHandler(func(*nats.Conn) { s.end() }),
	}
	if s.target.needsTLS {
		settings, err := clientTLS(c.options, s.target)
		if err != nil {
			return err
		}
		options = append(options, nats.Secure(settings))
	}
	if s.conn, err = nats.Connect("nats://"+s.target.address, options...); err != nil {
		return explainRefusal(err, c.options, s.target)
	}
	s.js, err = jetstream.New(s.conn, jetstream.WithDefaultTimeout(bus.CallTimeout))
	return err
}

func (c *client) dial(ctx context.Context, t target) (net.Conn, nats.Option, error) {
	if c.options.Listen != "" {
		socket, token, err := dialEmbedded(c.options.Folder)
		return socket, nats.Token(token), err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", t.address)
	if c.options.CredsFile != "" {
		return socket, nats.UserCredentials(c.options.CredsFile), err
	}
	// A server with one token looks at the token, and a server with users at the name and password.
	return socket, func(o *nats.Options) error {
		o.User, _ = identity(c.options)
		o.Password, o.Token = c.options.Token, c.options.Token
		return nil
	}, err
}

func clientTLS(options bus.Options, t target) (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if options.TLS != nil {
		given, err := options.TLS()
		if err != nil {
			return nil, fmt.Errorf("cannot use fleet.tls: %w", err)
		}
		settings = given.Clone()
	}
	if settings.ServerName == "" {
		settings.ServerName = t.tlsName
	}
	return settings, nil
}

// watchedSocket ends its session when nothing has come for too long. It is also the dialer that hands itself to the NATS client.
type watchedSocket struct {
	net.Conn
	onLoss  func()
	isGiven atomic.Bool
}

// Dial refuses a second call, by which the client would go on to a server that it has just heard of.
func (w *watchedSocket) Dial(string, string) (net.Conn, error) {
	if w.isGiven.Swap(true) {
		return nil, net.ErrClosed
	}
	return w, nil
}

func (w *watchedSocket) Read(p []byte) (int, error) {
	_ = w.SetReadDeadline(time.Now().Add(longestSilence)) // it fails only on a closed socket, as the read then does
	n, err := w.Conn.Read(p)
	if err != nil {
		w.onLoss()
	}
	return n, err
}

func (w *watchedSocket) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	if err != nil {
		w.onLoss()
	}
	return n, err
}
