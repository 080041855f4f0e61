package natsbus

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/probe/probe/internal/fleet/bus"
)

// mostOrders bounds the orders that wait for the socket, and those that wait to be heard.
const mostOrders = 1024

var errTooManyOrders = errors.New("too many messages to agents are waiting for the connection")

// Tell does not wait for the socket.
func (c *client) Tell(location string, data []byte) error {
	if !c.options.IsHub {
		return bus.ErrNotAllowed
	}
	if err := bus.CheckSize(data); err != nil {
		return err
	}
	s, err := c.current()
	if err != nil {
		return err
	}
	select {
	case s.orders <- sent(orderSubject(location), data):
		return nil
	default:
		return errTooManyOrders
	}
}

func (s *session) sendOrders() {
	for {
		select {
		case order := <-s.orders:
			_ = s.conn.PublishMsg(order) // orders are not kept, and a broken connection shows by itself
		case <-s.ctx.Done():
			return
		}
	}
}

func (c *client) Listen(ctx context.Context, hear func(data []byte)) {
	if c.options.Location == "" {
		<-ctx.Done()
		return
	}
	subject := orderSubject(c.options.Location)
	c.keepDoing(ctx, "orders", func(ctx context.Context, s *session) error {
		orders := make(chan *nats.Msg, mostOrders)
		subscription, err := s.conn.ChanSubscribe(subject, orders)
		if err != nil {
			return err
		}
		defer inBackground(func() { _ = subscription.Unsubscribe() }) // it fails only when the connection has gone
		for {
			select {
			case order := <-orders:
				if order.Subject == subject && order.Header.Get(sentHeader) != "" {
					hear(order.Data)
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}
