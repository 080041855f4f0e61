package heap

import (
	"context"
	"runtime/debug"
	"testing"
	"testing/synctest"
)

func TestSparingLowersTheHeadroomForItsWorkUnlessGOGCIsSet(t *testing.T) {
	endStart()
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for gogc, want := range map[string][2]int{"100": {100, 100}, "": {leastPercent / 3, leastPercent}} {
		t.Setenv("GOGC", gogc)
		debug.SetGCPercent(100)
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go Pace(ctx)
			synctest.Wait()
			var during int
			Sparing(func() { during = percent() })
			if got := [2]int{during, percent()}; got != want {
				t.Errorf("with GOGC=%q, the headroom during the work and after it is %v, want %v", gogc, got, want)
			}
		})
	}
}
