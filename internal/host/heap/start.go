package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// Libraries allocate over 4 MB before main. Go would collect twice meanwhile, which is a quarter of a short command's work.
// This package imports little, and so starts before they do.
var endStart = putOffFirstCollection()

// putOffFirstCollection lets the heap grow to 16 MB in place of 4. The usual pace is back after that collection, or after end.
func putOffFirstCollection() (end func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	usual := debug.SetGCPercent(400)
	end = sync.OnceFunc(func() { debug.SetGCPercent(usual) })
	// Nothing points to this object, so the first collection finds it dead.
	runtime.AddCleanup(new(*int), func(end func()) { end() }, end)
	return end
}
