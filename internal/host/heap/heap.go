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

// percentFor allows for Go taking the percentage of the stacks too. Thousands of runs that hang need no room for garbage.
func percentFor(live, stacks uint64) int {
	const step = 10 // each change stops the world
	scanned := max(live+stacks, 1)
	least := max(int(leastPercent*live/scanned+step/2)/step*step, leastPercent/2)
	return min(max(int(100*room/scanned)/step*step, least), mostPercent)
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
	sizes := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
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
		metrics.Read(sizes)
		before = percent
		percent = percentFor(sizes[0].Value.Uint64(), sizes[1].Value.Uint64())
	}
}
