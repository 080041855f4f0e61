package natsbus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

func TestProblemsSayWhatAServerLacks(t *testing.T) {
	t.Parallel()
	for words, isHub := range map[string]bool{"has no JetStream": false, "no hub has made": false, "allow JetStream 1 GiB": true} {
		options := plainServer(t)
		options.JetStream, options.JetStreamMaxStore = words != "has no JetStream", 100<<20
		urls := []string{startServer(t, options).ClientURL()}
		wantProblem(t, open(t, bus.Options{IsHub: isHub, Location: "eu", URLs: urls, Token: fleetToken}), words)
	}
}

// hubOnPlainServer returns a hub that can publish too, and its session.
func hubOnPlainServer(t *testing.T) (bus.Bus, *session) {
	urls := []string{startServer(t, plainServer(t)).ClientURL()}
	hub := ready(t, open(t, bus.Options{IsHub: true, Location: "eu", URLs: urls, Token: fleetToken}))
	return hub, must(hub.(*client).current())
}

func TestStreamsThatAreDeletedUnderAReaderAreMadeAndReadAgain(t *testing.T) {
	t.Parallel()
	hub, s := hubOnPlainServer(t)
	must(hub.Bucket(bus.Hubs).Put(t.Context(), "a", []byte("1")))
	reports, sights := reading(t, hub, bus.Fresh, bus.Position{}), watching(t, hub.Bucket(bus.Hubs), "")
	publish(t, hub, "old")
	wantReport(t, reports, "eu", "old")
	wantSight(t, sights, "all a=1")
	check(t, s.js.DeleteStream(t.Context(), laneStream(bus.Fresh)))
	check(t, s.js.DeleteStream(t.Context(), bucketStream(bus.Hubs)))
	publish(t, hub, "new")
	wantReport(t, reports, "eu", "new")
	wantSight(t, sights, "all")
}

func TestAFullBucketRefusesAndCanBeEmptiedAndKeepsAnOperatorsLimit(t *testing.T) {
	t.Parallel()
	hub, s := hubOnPlainServer(t)
	ctx, b := t.Context(), hub.Bucket(bus.Plans)
	config := must(s.stream(ctx, bucketStream(bus.Plans))).CachedInfo().Config
	config.MaxBytes = 500
	must(s.js.UpdateStream(ctx, config))
	check(t, hub.(*client).inspect(s))

	first := must(b.Put(ctx, "first.a", nil))
	var err error
	for i := 0; err == nil && i < 100; i++ {
		_, err = b.Put(ctx, fmt.Sprint("k", i), nil)
	}
	wantError(t, "a write to a full bucket", err, bus.ErrFull)
	sights := watching(t, b, "first.")
	wantSight(t, sights, "all first.a=")
	check(t, b.Delete(ctx, "first.a", first))
	wantSight(t, sights, "all")
}

func TestOnlyOldMarkersAreSwept(t *testing.T) {
	t.Parallel()
	hub, s := hubOnPlainServer(t)
	ctx, b := t.Context(), hub.Bucket(bus.Safety)
	must(b.Put(ctx, "kept", nil))
	check(t, b.Delete(ctx, "gone", 0))
	stream := func() jetstream.Stream { return must(s.stream(ctx, bucketStream(bus.Safety))) }
	for i, life := range []time.Duration{markerLife, 0} {
		check(t, s.sweep(ctx, bus.Safety, life))
		if got := stream().CachedInfo().State.Msgs; got != uint64(2-i) {
			t.Errorf("a sweep of markers older than %v left %d messages", life, got)
		}
	}
	marker := must(b.Swap(ctx, "gone", nil, 0))
	must(b.Put(ctx, "gone", []byte("back")))
	check(t, purge(ctx, stream(), bucketPrefix(bus.Safety)+"gone", marker))
	wantSight(t, watching(t, b, ""), "all kept= gone=back")
}

// relay passes connections on to an address. After swallow, those that exist then stay open and carry nothing.
func relay(t *testing.T, to string) (address string, swallow func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	var era atomic.Int32
	pass := func(from, to net.Conn, began int32) {
		defer func() { _ = to.Close() }()
		for era.Load() == began {
			if _, err := io.CopyN(to, from, 1); err != nil {
				return
			}
		}
		<-t.Context().Done()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				go pass(near, far, era.Load())
				go pass(far, near, era.Load())
			}
		}
	}()
	return listener.Addr().String(), func() { era.Add(1) }
}

func TestABlackHoleHoldsUpNoCallAndIsLeft(t *testing.T) {
	t.Parallel()
	options := hubOptions(t)
	hub := ready(t, open(t, options))
	address, swallow := relay(t, options.Listen)
	agent, leaving := ready(t, open(t, agentOptions(address, "eu", fleetToken))), ready(t, open(t, agentOptions(address, "us", fleetToken)))
	first := must(agent.(*client).current())
	swallow()
	for _, b := range []bus.Bus{agent, leaving} {
		for range 10 { // more than the socket's buffers hold
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			err := b.Publish(ctx, bus.Fresh, "", make([]byte, bus.LargestMessage))
			wantError(t, "a report into the hole", err, context.DeadlineExceeded)
			cancel()
		}
	}
	leaving.Close()
	if first.ctx.Err() != nil {
		t.Error("the calls or the close waited until the connection was given up")
	}
	eventually(t, func() error {
		if first.ctx.Err() == nil {
			return errors.New("the agent is still in the hole")
		}
		return nil
	})
	publish(t, agent, "out")
	wantReport(t, reading(t, hub, bus.Fresh, bus.Position{}), "eu", "out")
}

func BenchmarkPublishAndRead50kB(b *testing.B) {
	options := hubOptions(b)
	hub, agent := ready(b, open(b, options)), ready(b, open(b, agentOptions(options.Listen, "eu", fleetToken)))
	reports, report := reading(b, hub, bus.Fresh, bus.Position{}), make([]byte, 50_000)
	b.SetBytes(int64(len(report)))
	for i := 0; b.Loop(); i++ {
		check(b, agent.Publish(b.Context(), bus.Fresh, fmt.Sprint(i), report))
		<-reports
	}
}
