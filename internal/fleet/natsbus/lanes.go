package natsbus

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

func (c *client) Publish(ctx context.Context, lane bus.Lane, id string, data []byte) error {
	if c.options.Location == "" {
		return bus.ErrNotAllowed
	}
	if err := bus.CheckSize(data); err != nil {
		return err
	}
	message := sent(reportSubject(lane, c.options.Location), data)
	_, err := call(ctx, c, func(ctx context.Context, s *session) (*jetstream.PubAck, error) {
		if id != "" {
			message.Header.Set(jetstream.MsgIDHeader, messageID(s.idKey, message.Subject, id))
		}
		return s.js.PublishMsg(ctx, message)
	})
	return err
}

// sent copies the data, since a call that has timed out may still be writing it.
func sent(subject string, data []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: bytes.Clone(data), Header: nats.Header{sentHeader: {"1"}}}
}

// messageID is an id that no other location has or can work out. A stream has one set of ids for all its subjects.
func messageID(key []byte, subject, id string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(subject + " " + id))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// ownSecret is what this location knows and others do not, if it has credentials of its own.
func ownSecret(options bus.Options) ([]byte, error) {
	if options.CredsFile != "" {
		return os.ReadFile(options.CredsFile)
	}
	return []byte(options.Token), nil
}

func (c *client) End(ctx context.Context, lane bus.Lane) (bus.Position, error) {
	if !c.options.IsHub {
		return bus.Position{}, bus.ErrNotAllowed
	}
	return call(ctx, c, func(ctx context.Context, s *session) (bus.Position, error) {
		stream, err := s.stream(ctx, laneStream(lane))
		if err != nil {
			return bus.Position{}, err
		}
		return bus.Position{Stream: idOf(stream.CachedInfo()), Sequence: stream.CachedInfo().State.LastSeq}, nil
	})
}

func (c *client) Read(ctx context.Context, lane bus.Lane, after bus.Position, take func(bus.Delivery)) {
	if !c.options.IsHub {
		<-ctx.Done()
		return
	}
	c.keepDoing(ctx, laneStream(lane), func(ctx context.Context, s *session) error { return c.read(ctx, s, lane, &after, take) })
}

// read moves the position on as it goes.
func (c *client) read(ctx context.Context, s *session, lane bus.Lane, at *bus.Position, take func(bus.Delivery)) error {
	stream, err := s.stream(ctx, laneStream(lane))
	if err != nil {
		return err
	}
	switch info := stream.CachedInfo(); {
	case at.Stream != idOf(info):
		if at.Sequence > 0 {
			c.logger.Warn("the fleet's stream was lost, and the new one is read from its start", "stream", laneStream(lane))
		}
		*at = bus.Position{Stream: idOf(info)}
	case at.Sequence > info.State.LastSeq: // after a crash, a full disk or a restore
		c.logger.Warn("the fleet's stream has lost its latest reports", "stream", laneStream(lane))
		// Only its very end can be new. To read all again would delay what is fresh, and agents resend any run that is missed.
		const mostNew = 1000
		at.Sequence = info.State.LastSeq - min(info.State.LastSeq, mostNew)
	}
	f, err := s.follow(ctx, stream, jetstream.ConsumerConfig{
		FilterSubject: lanePrefix(lane) + "*",
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   at.Sequence + 1,
	})
	if err != nil {
		return err
	}
	defer f.stop()
	for {
		message, meta, err := f.next(ctx)
		if err != nil {
			return err
		}
		if meta.Sequence.Stream <= at.Sequence {
			continue // a server that is catching up may start earlier than it was asked to
		}
		if missed := meta.Sequence.Stream - at.Sequence - 1; missed > 0 && at.Sequence > 0 {
			c.logger.Warn("the fleet's stream dropped reports before this hub had read them", "stream", laneStream(lane), "reports", missed)
		}
		at.Sequence = meta.Sequence.Stream
		location, isLocation := locationOf(strings.TrimPrefix(message.Subject(), lanePrefix(lane)))
		if isLocation && message.Headers().Get(sentHeader) != "" {
			take(bus.Delivery{Position: *at, Location: location, StoredAt: meta.Timestamp.UTC(), Data: message.Data()})
		}
	}
}
