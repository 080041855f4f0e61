package membus

import (
	"bytes"
	"context"
	"errors"

	"github.com/probe/probe/internal/fleet/bus"
)

var (
	errAway      = errors.New("there is no connection to the fleet's NATS server")
	errNoStreams = errors.New("no hub has made the fleet's streams yet")
)

// conn is one probe's bus. The fleet's lock guards it.
type conn struct {
	fleet   *Fleet
	probe   string
	options bus.Options

	isClosed bool
	// breaks grows whenever the connection is away, so that a watch can tell that it may have missed something.
	breaks    int
	listeners map[*listener]bool
}

type listener struct{ waiting [][]byte }

// mostWaiting bounds what a slow listener has yet to hear.
const mostWaiting = 256

func (c *conn) knowsItIsAway() bool {
	return c.isClosed || c.fleet.isDown || c.fleet.faults[c.probe] == cut
}

func (c *conn) isConnected() bool { return !c.knowsItIsAway() && c.fleet.faults[c.probe] != hanging }

func (c *conn) canUseStreams() bool { return c.isConnected() && c.fleet.lanes != nil }

func (c *conn) problem() error {
	switch {
	case c.knowsItIsAway():
		return errAway
	case c.isConnected() && c.fleet.lanes == nil:
		return errNoStreams
	}
	return nil
}

func (c *conn) Problem() error {
	c.fleet.mu.Lock()
	defer c.fleet.mu.Unlock()
	return c.problem()
}

func (c *conn) Close() {
	c.fleet.change(func() {
		c.isClosed = true
		delete(c.fleet.conns, c)
	})
}

// call does a request on the server, as far as the probe's fault lets it.
func call[T any](ctx context.Context, c *conn, request func() (T, error)) (T, error) {
	var answer, none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	c.fleet.mu.Lock()
	err := c.problem()
	isUnanswered := err == nil && c.fleet.faults[c.probe] != sound
	if c.canUseStreams() {
		answer, err = request()
	}
	c.fleet.mu.Unlock()
	if !isUnanswered {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, bus.CallTimeout)
	defer cancel()
	<-ctx.Done()
	return none, ctx.Err()
}

func (c *conn) Tell(location string, data []byte) error {
	if !c.options.IsHub {
		return bus.ErrNotAllowed
	}
	if err := bus.CheckSize(data); err != nil {
		return err
	}
	f := c.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.knowsItIsAway() {
		return errAway
	}
	if !c.isConnected() {
		return nil
	}
	f.record(location, data)
	for other := range f.conns {
		if other.options.Location != location || !other.isConnected() {
			continue
		}
		for l := range other.listeners {
			if len(l.waiting) < mostWaiting {
				l.waiting = append(l.waiting, bytes.Clone(data))
			}
		}
	}
	f.wake()
	return nil
}

func (c *conn) Listen(ctx context.Context, hear func(data []byte)) {
	l := &listener{}
	c.fleet.change(func() { c.listeners[l] = true })
	defer c.fleet.change(func() { delete(c.listeners, l) })
	c.fleet.follow(ctx, func() func() {
		if len(l.waiting) == 0 {
			return nil
		}
		data := l.waiting[0]
		l.waiting = l.waiting[1:]
		return func() { hear(data) }
	})
}
