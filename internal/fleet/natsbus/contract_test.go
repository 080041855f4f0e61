package natsbus

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/testkit/membus"
)

// fleet is what the contract needs of a bus in memory and of a real one.
type fleet struct {
	hub   bus.Bus
	agent func(location string) bus.Bus
	// restart takes the server away and brings it back, with or without its data. It returns the hub to use from then on.
	restart func(wipe bool) bus.Bus
}

func inMemory(*testing.T) fleet {
	f := membus.New()
	hub := f.Hub("hub")
	return fleet{hub, func(location string) bus.Bus { return f.Agent(location, location) }, func(wipe bool) bus.Bus {
		f.Down()
		if wipe {
			f.Wipe()
		}
		f.Up()
		return hub
	}}
}

func onNATS(t *testing.T) fleet {
	options := hubOptions(t)
	hub := ready(t, open(t, options))
	agent := func(location string) bus.Bus {
		return ready(t, open(t, agentOptions(options.Listen, location, fleetToken)))
	}
	return fleet{hub, agent, func(wipe bool) bus.Bus {
		hub.Close()
		if wipe {
			check(t, os.RemoveAll(options.Folder))
		}
		hub = ready(t, open(t, options))
		return hub
	}}
}

// onBoth keeps the bus on which other packages are tested true to the real one.
func onBoth(t *testing.T, test func(*testing.T, fleet)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { test(t, inMemory(t)) })
	t.Run("NATS", func(t *testing.T) { test(t, onNATS(t)) })
}

func TestReportsComeOnceAndInOrderFromAPosition(t *testing.T) {
	onBoth(t, func(t *testing.T, f fleet) {
		eu, us := f.agent("eu"), f.agent("us")
		publish(t, eu, "1")
		publish(t, eu, "1")
		publish(t, us, "1")
		check(t, eu.Publish(t.Context(), bus.Late, "1", []byte("late")))
		largest := strings.Repeat("x", bus.LargestMessage)
		check(t, eu.Publish(t.Context(), bus.Fresh, "an id\r\nwith: anything", []byte(largest)))

		all := reading(t, f.hub, bus.Fresh, bus.Position{})
		first := wantReport(t, all, "eu", "1")
		wantReport(t, all, "us", "1")
		last := wantReport(t, all, "eu", largest)
		if end := must(f.hub.End(t.Context(), bus.Fresh)); end != last.Position || time.Since(first.StoredAt).Abs() > patience {
			t.Errorf("the end is %v after %v, and the first was stored at %v", end, last.Position, first.StoredAt)
		}
		wantReport(t, reading(t, f.hub, bus.Fresh, first.Position), "us", "1")
		wantReport(t, reading(t, f.hub, bus.Late, first.Position), "eu", "late")
		wantReport(t, reading(t, f.hub, bus.Fresh, bus.Position{Stream: first.Position.Stream, Sequence: 99}), "eu", "1")
	})
}

func TestAnyLocationKeepsItsNameAndHearsOnlyItsOwnOrders(t *testing.T) {
	onBoth(t, func(t *testing.T, f fleet) {
		reports := reading(t, f.hub, bus.Fresh, bus.Position{})
		orders := map[string]<-chan string{}
		for _, location := range []string{"a.b", "a%2Eb", "a b", "a+b", "*", ">", "São Paulo"} {
			agent := f.agent(location)
			publish(t, agent, "report")
			wantReport(t, reports, location, "report")
			orders[location] = hearing(t, f.hub, agent, location)
		}
		for location := range orders {
			check(t, f.hub.Tell(location, []byte(location)))
		}
		for location, heard := range orders {
			if got := receive(t, heard); got != location {
				t.Errorf("%q heard the order for %q", location, got)
			}
		}
	})
}

func TestRolesSizesAndKeysAreChecked(t *testing.T) {
	onBoth(t, func(t *testing.T, f fleet) {
		ctx, agent, tooLarge := t.Context(), f.agent("eu"), make([]byte, bus.LargestMessage+1)
		wantError(t, "a hub's report", f.hub.Publish(ctx, bus.Fresh, "1", nil), bus.ErrNotAllowed)
		wantError(t, "an agent's order", agent.Tell("eu", nil), bus.ErrNotAllowed)
		wantError(t, "an agent's plan", agent.Bucket(bus.Plans).Delete(ctx, "a", 0), bus.ErrNotAllowed)
		_, err := agent.Bucket(bus.Hubs).Get(ctx, "a")
		wantError(t, "an agent's look at the hubs", err, bus.ErrNotAllowed)
		wantError(t, "a large report", agent.Publish(ctx, bus.Fresh, "1", tooLarge), bus.ErrTooLarge)
		for _, key := range []string{"", "a.", "a..b", "a.*", ">", "a b", "a\n", strings.Repeat("k", bus.LongestKey+1)} {
			wantError(t, key, agent.Bucket(bus.Safety).Delete(ctx, key, 0), bus.ErrBadKey)
		}
		key := strings.Repeat("k", bus.LongestKey)
		must(f.hub.Bucket(bus.Plans).Swap(ctx, key, tooLarge[1:], 0))
		if e := must(agent.Bucket(bus.Plans).Get(ctx, key)); len(e.Value) != bus.LargestMessage {
			t.Errorf("the largest value came back with %d bytes", len(e.Value))
		}
	})
}

func TestOnlyTheLatestRevisionCanBeSwappedOrDeleted(t *testing.T) {
	onBoth(t, func(t *testing.T, f fleet) {
		ctx, b := t.Context(), f.agent("eu").Bucket(bus.Safety)
		first := must(b.Swap(ctx, "turn", []byte("1"), 0))
		second := must(b.Swap(ctx, "turn", nil, first))
		for _, stale := range []uint64{0, first} {
			_, err := b.Swap(ctx, "turn", []byte("2"), stale)
			wantError(t, "a stale swap", err, bus.ErrConflict)
		}
		wantError(t, "a stale delete", b.Delete(ctx, "turn", first), bus.ErrConflict)
		if e := must(b.Get(ctx, "turn")); e.Revision != second || e.Key != "turn" || len(e.Value) != 0 || e.StoredAt.IsZero() {
			t.Errorf("got %+v at revision %d", e, second)
		}
		check(t, b.Delete(ctx, "turn", second))
		_, err := b.Get(ctx, "turn")
		wantError(t, "a deleted key", err, bus.ErrNoKey)
		_, err = b.Swap(ctx, "turn", nil, second)
		wantError(t, "a swap of a deleted key", err, bus.ErrConflict)
		check(t, b.Delete(ctx, "never", 0))

		var winners atomic.Int32
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				if _, err := b.Swap(ctx, "turn", []byte("mine"), 0); err == nil {
					winners.Add(1)
				} else if !errors.Is(err, bus.ErrConflict) {
					t.Error(err)
				}
			})
		}
		rivals.Wait()
		if winners.Load() != 1 {
			t.Errorf("%d rivals took the deleted key", winners.Load())
		}
	})
}

func TestAWatchGetsAllAndThenChanges(t *testing.T) {
	onBoth(t, func(t *testing.T, f fleet) {
		ctx, plans, seen := t.Context(), f.hub.Bucket(bus.Plans), f.agent("eu").Bucket(bus.Plans)
		wantSight(t, watching(t, seen, ""), "all")
		for _, key := range []string{"pause.a", "pause.b.c", "pause.d", "pauses.x", "pause"} {
			must(plans.Put(ctx, key, []byte("1")))
		}
		check(t, plans.Delete(ctx, "pause.d", 0))
		sights := watching(t, seen, "pause.")
		wantSight(t, sights, "all pause.a=1 pause.b.c=1")
		must(plans.Put(ctx, "pauses.x", []byte("2")))
		must(plans.Put(ctx, "pause.a", []byte("2")))
		wantSight(t, sights, "pause.a=2")
		check(t, plans.Delete(ctx, "pause.a", 0))
		wantSight(t, sights, "pause.a gone")
	})
}

func TestARestartKeepsEverythingAndAWipeIsNoticed(t *testing.T) {
	onBoth(t, func(t *testing.T, f fleet) {
		agent := f.agent("eu")
		publish(t, agent, "1")
		position := must(f.hub.End(t.Context(), bus.Fresh))
		must(agent.Bucket(bus.Safety).Put(t.Context(), "held", []byte("1")))
		sights := watching(t, agent.Bucket(bus.Safety), "")
		before := wantSight(t, sights, "all held=1")

		hub := f.restart(false)
		if after := wantSight(t, sights, "all held=1"); after.bucket != before.bucket {
			t.Error("a restart gave the bucket another id")
		}
		publish(t, agent, "1")
		publish(t, agent, "2")
		wantReport(t, reading(t, hub, bus.Fresh, position), "eu", "2")

		hub = f.restart(true)
		if after := wantSight(t, sights, "all"); after.bucket == before.bucket {
			t.Error("a new bucket has the old one's id")
		}
		publish(t, agent, "3")
		publish(t, agent, "4")
		wantReport(t, reading(t, hub, bus.Fresh, position), "eu", "3")
	})
}
