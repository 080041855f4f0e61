package natsbus

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

// operationHeader is on the marker that NATS's key-value stores keep for a deleted key.
const operationHeader = "KV-Operation"

// bucket uses the stream directly. The library's key-value store reads from any replica, and needs rights that an agent must not have.
type bucket struct {
	client *client
	name   bus.BucketName
}

func (c *client) Bucket(name bus.BucketName) bus.Bucket { return bucket{c, name} }

func (b bucket) subject(key string) string { return bucketPrefix(b.name) + key }

func (b bucket) Get(ctx context.Context, key string) (bus.Entry, error) {
	if !b.client.options.MayRead(b.name) {
		return bus.Entry{}, bus.ErrNotAllowed
	}
	if err := bus.CheckKey(key); err != nil {
		return bus.Entry{}, err
	}
	return call(ctx, b.client, func(ctx context.Context, s *session) (bus.Entry, error) {
		e, err := s.latest(ctx, b.name, b.subject(key))
		if err == nil && (e.Revision == 0 || e.Deleted) {
			return bus.Entry{}, bus.ErrNoKey
		}
		return e, err
	})
}

func (b bucket) Put(ctx context.Context, key string, value []byte) (uint64, error) {
	return b.write(ctx, key, value, func(ctx context.Context, s *session, message *nats.Msg) (uint64, error) {
		return s.store(ctx, message)
	})
}

func (b bucket) Swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return b.write(ctx, key, value, func(ctx context.Context, s *session, message *nats.Msg) (uint64, error) {
		written, err := s.storeAt(ctx, message, revision)
		if revision != 0 || !errors.Is(err, bus.ErrConflict) {
			return written, err
		}
		// To the stream, a deleted key exists for as long as its marker does.
		e, err := s.latest(ctx, b.name, message.Subject)
		if err != nil {
			return 0, err
		}
		if e.Revision != 0 && !e.Deleted {
			return 0, bus.ErrConflict
		}
		return s.storeAt(ctx, message, e.Revision)
	})
}

func (b bucket) Delete(ctx context.Context, key string, revision uint64) error {
	_, err := b.write(ctx, key, nil, func(ctx context.Context, s *session, marker *nats.Msg) (written uint64, err error) {
		marker.Header.Set(operationHeader, "DEL")
		if revision == 0 {
			written, err = s.store(ctx, marker)
		} else {
			written, err = s.storeAt(ctx, marker, revision)
		}
		if errors.Is(err, bus.ErrFull) && b.client.options.IsHub {
			return 0, b.deleteWhenFull(ctx, s, marker, revision)
		}
		return written, err
	})
	return err
}

// deleteWhenFull makes room for the marker by removing the value first. Otherwise a full bucket could never be emptied.
func (b bucket) deleteWhenFull(ctx context.Context, s *session, marker *nats.Msg, revision uint64) error {
	e, err := s.latest(ctx, b.name, marker.Subject)
	switch {
	case err != nil:
		return err
	case revision != 0 && e.Revision != revision:
		return bus.ErrConflict
	case e.Revision == 0 || e.Deleted:
		return nil
	}
	stream, err := s.stream(ctx, bucketStream(b.name))
	if err != nil {
		return err
	}
	if err := purge(ctx, stream, marker.Subject, e.Revision); err != nil {
		return err
	}
	if _, err = s.storeAt(ctx, marker, 0); errors.Is(err, bus.ErrFull) {
		return endWatches(ctx, stream)
	}
	return err
}

// endWatches makes all who watch a bucket read it afresh.
func endWatches(ctx context.Context, stream jetstream.Stream) error {
	names := stream.ConsumerNames(ctx)
	var failures error
	for name := range names.Name() {
		if err := stream.DeleteConsumer(ctx, name); !errors.Is(err, jetstream.ErrConsumerNotFound) {
			failures = errors.Join(failures, err)
		}
	}
	return errors.Join(failures, names.Err())
}

type storing func(context.Context, *session, *nats.Msg) (revision uint64, err error)

func (b bucket) write(ctx context.Context, key string, value []byte, store storing) (uint64, error) {
	if !b.client.options.MayWrite(b.name) {
		return 0, bus.ErrNotAllowed
	}
	if err := cmp.Or(bus.CheckKey(key), bus.CheckSize(value)); err != nil {
		return 0, err
	}
	message := &nats.Msg{Subject: b.subject(key), Data: bytes.Clone(value), Header: nats.Header{}}
	return call(ctx, b.client, func(ctx context.Context, s *session) (uint64, error) { return store(ctx, s, message) })
}

func (s *session) storeAt(ctx context.Context, message *nats.Msg, revision uint64) (uint64, error) {
	message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(revision, 10))
	return s.store(ctx, message)
}

func (s *session) store(ctx context.Context, message *nats.Msg) (uint64, error) {
	receipt, err := s.js.PublishMsg(ctx, message)
	switch code := codeOf(err); {
	case err == nil:
		return receipt.Sequence, nil
	case code == jetstream.JSErrCodeStreamWrongLastSequence, code == codeWriteInFlight:
		return 0, bus.ErrConflict
	case code == codeStoreFailed && strings.Contains(err.Error(), "maximum"):
		return 0, fmt.Errorf("%w: %w", bus.ErrFull, err)
	}
	return 0, err
}

// latest asks the bucket's leader for the last message on a subject, which may be a wildcard. Its revision is zero if there is none.
func (s *session) latest(ctx context.Context, name bus.BucketName, subject string) (bus.Entry, error) {
	question, err := json.Marshal(map[string]string{"last_by_subj": subject})
	if err != nil {
		return bus.Entry{}, err
	}
	reply, err := s.conn.RequestWithContext(ctx, "$JS.API.STREAM.MSG.GET."+bucketStream(name), question)
	if err != nil {
		return bus.Entry{}, err
	}
	var answer struct {
		Error   *jetstream.APIError
		Message struct {
			Subject    string
			Seq        uint64
			Hdrs, Data []byte
			Time       time.Time
		}
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return bus.Entry{}, err
	}
	switch {
	case answer.Error == nil:
	case answer.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return bus.Entry{}, nil
	default:
		return bus.Entry{}, answer.Error
	}
	m := answer.Message
	var header nats.Header
	if len(m.Hdrs) > 0 {
		if header, err = nats.DecodeHeadersMsg(m.Hdrs); err != nil {
			return bus.Entry{}, err
		}
	}
	return entryOf(name, &nats.Msg{Subject: m.Subject, Header: header, Data: m.Data}, m.Seq, m.Time), nil
}

func entryOf(name bus.BucketName, message *nats.Msg, revision uint64, storedAt time.Time) bus.Entry {
	e := bus.Entry{
		Key:      strings.TrimPrefix(message.Subject, bucketPrefix(name)),
		Revision: revision,
		StoredAt: storedAt.UTC(),
		Deleted:  message.Header.Get(operationHeader) != "",
	}
	if len(message.Data) > 0 {
		e.Value = message.Data
	}
	return e
}
