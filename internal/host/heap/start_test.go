package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	endStart()
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	pace := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	t.Setenv("GOGC", "100")
	putOffFirstCollection()
	if pace() != 100 {
		t.Fatalf("GOGC=100 became %d", pace())
	}

	t.Setenv("GOGC", "")
	runtime.GC() // so that none is under way
	putOffFirstCollection()
	if pace() <= 100 {
		t.Fatalf("the heap may grow by only %d%%", pace())
	}
	runtime.GC()
	probetest.Eventually(t, "the usual pace", func() bool { return pace() == 100 })
}
