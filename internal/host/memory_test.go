package host

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// fill takes all of the heavy lane for bodies.
func fill(t *testing.T, h *Host) *Hold {
	t.Helper()
	hold := h.Hold(Body)
	if !hold.TryGrow(h.memory.heavy[Body].size) {
		t.Fatal("an empty lane has no room")
	}
	return &hold
}

func TestAWaitForMemoryEndsInALackUnlessItIsUrgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{Memory: usualMemory})
		fill(t, h)
		start, ordinary, urgent := time.Now(), h.Hold(Body), h.Hold(Body)
		if err := ordinary.Grow(t.Context(), 4<<20, false); lackOf(err) != Memory || time.Since(start) != longestWait {
			t.Errorf("after %s: %v", time.Since(start), err)
		}
		if err := urgent.Grow(t.Context(), 4<<20, true); err != nil || urgent.Bytes() != 4<<20 {
			t.Errorf("an urgent need got %d bytes: %v", urgent.Bytes(), err)
		}
	})
}

func TestASmallNeedDoesNotWaitBehindLargeOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{Memory: usualMemory})
		full, large, small := fill(t, h), h.Hold(Body), h.Hold(Body)
		done := make(chan error)
		go func() { done <- large.Grow(t.Context(), 4<<20, false) }()
		synctest.Wait()
		if !small.TryGrow(500 << 10) {
			t.Error("a small need must wait")
		}
		full.Release()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestHoldersOfMemoryNeverWaitForEachOtherInACircle(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			h := New(Machine{Memory: 32 << 20})
			var running sync.WaitGroup
			for i := range uint64(100) {
				random := rand.New(rand.NewPCG(seed, i))
				running.Go(func() {
					body, work := h.Hold(Body), h.Hold(Work)
					defer body.Release()
					defer work.Release()
					for _, hold := range []*Hold{&body, &body, &work, &work} {
						if err := hold.Grow(t.Context(), 1<<(16+random.IntN(11)), false); err != nil {
							t.Errorf("seed %d: %v", seed, err)
						}
						time.Sleep(time.Millisecond)
					}
				})
			}
			running.Wait()
			m := &h.memory
			if left := m.light[Body].used + m.light[Work].used + m.heavy[Body].used + m.heavy[Work].used; left != 0 {
				t.Errorf("seed %d: %d bytes were not given back", seed, left)
			}
		})
	}
}
