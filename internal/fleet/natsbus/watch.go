package natsbus

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

func (b bucket) Watch(ctx context.Context, prefix string, w bus.Watcher) {
	if err := bus.CheckPrefix(prefix); err != nil {
		panic(err) // prefixes are constants
	}
	if !b.client.options.MayRead(b.name) {
		<-ctx.Done()
		return
	}
	b.client.keepDoing(ctx, bucketStream(b.name), func(ctx context.Context, s *session) error { return b.watch(ctx, s, prefix, w) })
}

func (b bucket) watch(ctx context.Context, s *session, prefix string, w bus.Watcher) error {
	stream, err := s.stream(ctx, bucketStream(b.name))
	if err != nil {
		return err
	}
	id := idOf(stream.CachedInfo())
	entries, f, err := s.snapshot(ctx, b.name, stream, jetstream.ConsumerConfig{FilterSubject: b.subject(prefix + ">")})
	if err != nil {
		return err
	}
	defer f.stop()
	w.All(id, slices.DeleteFunc(entries, func(e bus.Entry) bool { return e.Deleted }))
	for {
		e, err := f.nextEntry(ctx, b.name)
		if err != nil {
			return err
		}
		w.Changed(e)
	}
}

// snapshot reads the keys and markers under the config's filter, oldest first. The follower goes on from there.
//
// The consumer may be on a server that is behind, and a key that is rewritten moves to the end. So the reading is complete only when it
// has reached the leader's latest revision, and has met every key that the leader listed.
func (s *session) snapshot(
	ctx context.Context, name bus.BucketName, stream jetstream.Stream, config jetstream.ConsumerConfig,
) ([]bus.Entry, *follower, error) {
	asking, cancel := context.WithTimeout(ctx, bus.CallTimeout)
	defer cancel()
	id := idOf(stream.CachedInfo())
	listing, err := stream.Info(asking, jetstream.WithSubjectFilter(config.FilterSubject))
	if err != nil {
		return nil, nil, err
	}
	if idOf(listing) != id {
		return nil, nil, errReplaced
	}
	last, err := s.latest(asking, name, config.FilterSubject)
	if err != nil {
		return nil, nil, err
	}
	f, err := s.follow(ctx, stream, config)
	if err != nil {
		return nil, nil, err
	}

	unmet, entries := listing.State.Subjects, map[string]bus.Entry{}
	for reached := uint64(0); reached < last.Revision || len(unmet) > 0; {
		waiting, cancel := context.WithTimeout(ctx, bus.CallTimeout) // what was listed may have been swept since
		e, err := f.nextEntry(waiting, name)
		cancel()
		if err != nil {
			f.stop()
			return nil, nil, err
		}
		entries[e.Key], reached = e, e.Revision
		delete(unmet, bucketPrefix(name)+e.Key)
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b bus.Entry) int { return cmp.Compare(a.Revision, b.Revision) }), f, nil
}

func (f *follower) nextEntry(ctx context.Context, name bus.BucketName) (bus.Entry, error) {
	message, meta, err := f.next(ctx)
	if err != nil {
		return bus.Entry{}, err
	}
	stored := &nats.Msg{Subject: message.Subject(), Header: message.Headers(), Data: message.Data()}
	return entryOf(name, stored, meta.Sequence.Stream, meta.Timestamp), nil
}
