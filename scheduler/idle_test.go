package scheduler

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

func TestIdleGoroutineDoesNotKeepARemovedJobAlive(t *testing.T) {
	for _, lasts := range []time.Duration{time.Second, 3 * time.Second} {
		inVirtualTime(t, func(t *testing.T, r *rig) {
			config := new([1 << 10]byte)
			kept := weak.Make(config)
			r.Set([]Job{{Name: "a", Schedule: Every(time.Second), Run: func(context.Context, Start) { config[0]++ }}})
			go r.Run(t.Context())
			time.Sleep(lasts)
			synctest.Wait()
			r.Set(nil)
			runtime.GC()
			if kept.Value() != nil {
				t.Errorf("after %s, what the job refers to is still in memory", lasts)
			}
		})
	}
}
