// Package heap paces the garbage collector for a process whose memory is mostly its config, and seldom changes.
package heap

import (
	"context"
	"os"
	"runtime/metrics"
	"time"
)

// Go lets the heap double between collections. A large config then holds twice what it needs, and a small one is
// collected far more often than its few megabytes are worth.
const (
	room         = 14 << 20
	leastPercent = 40
	mostPercent  = 200
)

func percentFor(live uint64) int {
	const step = 10 // each change stops the world
	return min(max(int(100*room/max(live, 1))/step*step, leastPercent), mostPercent)
}

// Pace keeps the collector's headroom fitted to the heap until ctx ends. It leaves it alone if GOGC is set.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	endStart()
	ticker := time.NewTicker(time.Second) // large answers can swell a small heap within seconds
	defer ticker.Stop()
	defer setPercent(0)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	// The config is read first, and how large it is has yet to be seen.
	percent := leastPercent
	before := 0
	for {
		if percent != before {
			setPercent(percent)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(live)
		before = percent
		percent = percentFor(live[0].Value.Uint64())
	}
}
