package natsbus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/goroutines/sleep"
)

const (
	tidyInterval = time.Minute
	// markerLife is how long the marker of a deleted key is kept. A watch that is further behind has long since started afresh.
	markerLife = 10 * time.Minute
)

// tidy does a hub's chores until the session ends. Two hubs may do them at once.
func (c *client) tidy(s *session) {
	for sleep.Jittered(s.ctx, tidyInterval) {
		var err error
		for _, config := range streamConfigs() {
			err = errors.Join(err, s.grow(config.Name))
		}
		for _, name := range buckets {
			err = errors.Join(err, s.sweep(s.ctx, name, markerLife))
		}
		if err != nil {
			c.logger.Debug("could not tidy the fleet's streams", "error", err)
		}
	}
}

// sweep removes the markers that are older than life, by the server's clock.
func (s *session) sweep(ctx context.Context, name bus.BucketName, life time.Duration) error {
	stream, err := s.stream(ctx, bucketStream(name))
	if err != nil {
		return err
	}
	now := stream.CachedInfo().TimeStamp
	entries, f, err := s.snapshot(ctx, name, stream, jetstream.ConsumerConfig{FilterSubject: bucketPrefix(name) + ">", HeadersOnly: true})
	if err != nil {
		return err
	}
	f.stop()
	for _, e := range entries {
		if e.Deleted && now.Sub(e.StoredAt) > life {
			if err := purge(ctx, stream, bucketPrefix(name)+e.Key, e.Revision); err != nil {
				return err
			}
		}
	}
	return nil
}

// purge removes a key's message at that revision, and spares one that has been written since.
func purge(ctx context.Context, stream jetstream.Stream, subject string, revision uint64) error {
	return stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(revision+1))
}
