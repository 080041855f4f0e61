package heap

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// headroom is what the collector has been told.
var headroom struct {
	sync.Mutex
	percent int // 0 unless [Pace] is at work
	sparing int // calls of [Sparing] under way
}

// Sparing does work that holds much memory for a moment, as a reload does, with a third of the usual headroom. Otherwise the
// collector would take that memory for the new size of the heap, and leave room on top of it.
func Sparing(work func()) {
	isPaced := addSparing(1)
	defer addSparing(-1)
	work()
	if isPaced {
		runtime.GC() // so that the next goal is set by what has stayed
	}
}

func addSparing(calls int) (isPaced bool) {
	headroom.Lock()
	defer headroom.Unlock()
	headroom.sparing += calls
	tellCollector()
	return headroom.percent > 0
}

func setPercent(percent int) {
	headroom.Lock()
	defer headroom.Unlock()
	headroom.percent = percent
	tellCollector()
}

func tellCollector() {
	switch {
	case headroom.percent == 0:
	case headroom.sparing > 0:
		debug.SetGCPercent(headroom.percent / 3)
	default:
		debug.SetGCPercent(headroom.percent)
	}
}
