package lease

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/testkit/membus"
)

// withTwo has a holder and another that watches it.
func withTwo(t *testing.T, test func(t *testing.T, nats *membus.Fleet, holder, other *Lease)) {
	synctest.Test(t, func(t *testing.T) {
		nats := membus.New()
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		start := func(name string) *Lease {
			l := New(Options{
				Bucket: nats.Hub(name).Bucket(bus.Hubs), Key: "lease", Holder: name, IsNewcomer: true,
				Wanted: func() bool { return true }, BeforeRelease: func() {}, Changed: func() {},
			})
			running.Go(func() { l.Run(ctx) })
			time.Sleep(5300 * time.Millisecond)
			return l
		}
		holder, other := start("holder"), start("other")
		if holder.Tenure() == "" || other.Tenure() != "" {
			t.Fatal("the first to come does not hold the lease alone")
		}
		test(t, nats, holder, other)
	})
}

func TestAHolderStopsLongBeforeAnotherStarts(t *testing.T) {
	faults := map[string]func(*membus.Fleet){
		"cut":          func(nats *membus.Fleet) { nats.Cut("holder") },
		"hang":         func(nats *membus.Fleet) { nats.Hang("holder") },
		"cut and wipe": func(nats *membus.Fleet) { nats.Cut("holder"); nats.Wipe() },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			withTwo(t, func(t *testing.T, nats *membus.Fleet, holder, other *Lease) {
				fault(nats)
				began, heldAt := time.Now(), time.Now()
				for other.Tenure() == "" && time.Since(began) < time.Minute {
					if holder.Tenure() != "" {
						heldAt = time.Now()
					}
					time.Sleep(100 * time.Millisecond)
				}
				if gap, took := time.Since(heldAt), time.Since(began); gap < TakeAfter-HoldFor || took > TakeAfter+2*time.Second {
					t.Errorf("the other took over after %s, and %s after the holder had stopped", took, gap)
				}
				nats.Mend("holder")
				time.Sleep(time.Minute)
				if holder.Tenure() != "" {
					t.Error("the former holder has taken the lease back")
				}
			})
		})
	}
}

func TestAPassingFaultLeavesTheTenureAsItWas(t *testing.T) {
	faults := map[string]func(*membus.Fleet){
		"failover":     (*membus.Fleet).Down,
		"wipe":         (*membus.Fleet).Wipe,
		"lost answers": func(nats *membus.Fleet) { nats.LoseAnswers("holder") },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			withTwo(t, func(t *testing.T, nats *membus.Fleet, holder, other *Lease) {
				tenure := holder.Tenure()
				fault(nats)
				time.Sleep(14 * time.Second)
				nats.Up()
				nats.Mend("holder")
				time.Sleep(time.Minute)
				if holder.Tenure() != tenure || other.Tenure() != "" {
					t.Errorf("the tenures are %q and %q, want %q alone", holder.Tenure(), other.Tenure(), tenure)
				}
			})
		})
	}
}
