package heap

import (
	"context"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func percent() int {
	was := debug.SetGCPercent(100)
	debug.SetGCPercent(was)
	return was
}

func TestHeadroomFollowsTheHeapUnlessGOGCIsSet(t *testing.T) {
	endStart()
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	paced := func(held int) (got int) {
		memory := make([]byte, held)
		runtime.GC()
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			Pace(ctx)
			got = percent()
		})
		runtime.KeepAlive(memory)
		return got
	}
	t.Setenv("GOGC", "100")
	if got := paced(0); got != 100 {
		t.Errorf("GOGC=100 became %d", got)
	}
	t.Setenv("GOGC", "")
	if small, large := paced(0), paced(100<<20); small != mostPercent || large != leastPercent {
		t.Errorf("a small heap may grow by %d%%, and a large one by %d%%", small, large)
	}
}

func TestStacksGetNoHeadroom(t *testing.T) {
	const live = 40 << 20
	for stacks, want := range map[uint64]int{0: leastPercent, 1 << 20: leastPercent, 12 << 20: 30, 1 << 30: leastPercent / 2} {
		if got := percentFor(live, stacks); got != want {
			t.Errorf("with %d bytes of stacks, the heap may grow by %d%%, want %d%%", stacks, got, want)
		}
	}
}
