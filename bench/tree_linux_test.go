package main

import (
	"context"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestMeterCountsAProcessThatHasLostItsParent(t *testing.T) {
	// The orphan holds 20 MB, and spins until the kernel ends it for having used a second of CPU. Only then does cat end.
	const script = `( (ulimit -c 0; ulimit -t 1; held=$(head -c 20000000 /dev/zero | tr '\0' x); while :; do :; done) & ) | cat`
	trial := &trial{folder: t.TempDir()}
	trial.ctx, trial.cancel = context.WithCancelCause(t.Context())
	defer trial.cancel(nil)
	meter, err := trial.launchMetered(nil, "/bin/sh", "-c", script)
	probetest.Must(t, err)

	used, err := meter.treeUsage()

	probetest.Must(t, err)
	// The kernel counts that second in ticks, so on a busy machine it is less. Without the orphan there would be a few ms.
	if used.CPU < 300*time.Millisecond || used.PeakPSS < 20e6 {
		t.Errorf("the meter counted %s and %d bytes", used.CPU, used.PeakPSS)
	}
}
