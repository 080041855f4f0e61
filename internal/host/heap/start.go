package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// Libraries allocate about 5 MB before main. Go would collect twice meanwhile, which is a quarter of the work of a short command.
// So the first collection waits until the heap is 16 MB. This package imports little, and so starts before those libraries.
const startPercent = 400

// endStart gives the collector its usual pace back.
var endStart = func() {}

func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(startPercent)
	endStart = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	// Nothing points to this object, so the first collection finds it dead.
	runtime.AddCleanup(new(*int), func(end func()) { end() }, endStart)
}
