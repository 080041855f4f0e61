package natsbus

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// heartbeat is how often a server says that it has nothing new. After two that are missed, the follower fails.
	heartbeat = 1500 * time.Millisecond
	// consumerLife is how long a server keeps a consumer that nobody reads.
	consumerLife = 30 * time.Second

	mostMessagesAhead = 512
	mostBytesAhead    = 4 << 20
)

var (
	errGap      = errors.New("a message was lost on its way from the server")
	errReplaced = errors.New("the stream has been made anew")
)

// follower gives a stream's messages in order, and fails as soon as it might miss one.
//
// The library's ordered consumer would mend itself, but also when the stream is another than before, where its sequence means nothing.
type follower struct {
	messages  jetstream.MessagesContext
	delivered uint64
}

// follow starts to read a stream that has just been looked up.
func (s *session) follow(ctx context.Context, stream jetstream.Stream, config jetstream.ConsumerConfig) (*follower, error) {
	config.Name = rand.Text()
	config.AckPolicy = jetstream.AckNonePolicy
	config.InactiveThreshold = consumerLife
	config.MemoryStorage, config.Replicas = true, 1
	creating, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	consumer, err := stream.CreateConsumer(creating, config)
	if err != nil {
		return nil, err
	}
	// A consumer goes with its stream, so one that was made between two sights of the same stream reads that stream.
	again, err := s.stream(ctx, stream.CachedInfo().Config.Name)
	if err != nil {
		return nil, err
	}
	if idOf(again.CachedInfo()) != idOf(stream.CachedInfo()) {
		return nil, errReplaced
	}
	messages, err := consumer.Messages(
		jetstream.PullMaxMessagesWithBytesLimit(mostMessagesAhead, mostBytesAhead),
		jetstream.PullExpiry(consumerLife/3),
		jetstream.PullHeartbeat(heartbeat),
		jetstream.WithMessagesErrOnMissingHeartbeat(true),
	)
	if err != nil {
		return nil, err
	}
	return &follower{messages: messages}, nil
}

func (f *follower) next(ctx context.Context) (jetstream.Msg, *jetstream.MsgMetadata, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	message, err := f.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, nil, err
	}
	meta, err := message.Metadata()
	if err != nil {
		return nil, nil, err
	}
	if f.delivered++; meta.Sequence.Consumer != f.delivered {
		return nil, nil, errGap
	}
	return message, meta, nil
}

func (f *follower) stop() { inBackground(f.messages.Stop) }
