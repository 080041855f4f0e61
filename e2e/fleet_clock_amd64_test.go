//go:build e2e

package e2e

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

// probeWithClock returns a copy of the binary in which every time.Now is off by some seconds.
//
// Go ignores libfaketime, a time namespace leaves the wall clock alone, and building with another package time takes minutes.
// But time.Now adds a constant to the kernel's seconds, to count from 1885, and that constant is easy to change.
func probeWithClock(t *testing.T, ahead time.Duration) string {
	t.Helper()
	path, err := exec.LookPath("probe")
	probetest.Must(t, err)
	program := []byte(readFile(t, path))
	file, err := elf.NewFile(bytes.NewReader(program))
	probetest.Must(t, err)
	symbols, err := file.Symbols()
	probetest.Must(t, err)
	found := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "time.Now" })
	if found < 0 {
		t.Fatal("probe has no symbol time.Now")
	}
	now, text := symbols[found], file.Section(".text")
	code := program[now.Value-text.Addr+text.Offset:][:now.Size]

	epoch := -time.Date(1885, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	constant := binary.LittleEndian.AppendUint32(nil, uint32(epoch))
	at := bytes.Index(code, constant)
	if at < 0 || bytes.Count(code, constant) > 1 {
		t.Fatal("time.Now has changed in this version of Go; see how it now counts")
	}
	binary.LittleEndian.PutUint32(code[at:], uint32(epoch+int64(ahead.Seconds())))

	// A process that is forked meanwhile would hold the file open for writing, and then it could not be run.
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	path = filepath.Join(t.TempDir(), "probe")
	probetest.Must(t, os.WriteFile(path, program, 0o700))
	return path
}

// The two wrong clocks are a majority. The errors are longer than any lease, and than a run stays fresh.
func TestFleetWithWrongClocks(t *testing.T) {
	t.Parallel()
	const clockError = 20 * time.Minute
	f := newCluster(t, shopServices("checkout")+payJourney)
	fast, slow := f.agents[0], f.agents[1]
	fast.Program, slow.Program = probeWithClock(t, clockError), probeWithClock(t, -clockError)
	began := time.Now()
	f.start()
	if time.Until(runsAt(fast, "checkout", "eu-west")[0].StartedAt) < clockError/2 ||
		time.Since(runsAt(slow, "checkout", "us-east")[0].StartedAt) < clockError/2 {
		t.Fatal("the clocks are not wrong")
	}
	f.awaitMessage(warned, "the clock at eu-west")
	f.awaitMessage(warned, "the clock at us-east")

	// Runs that are sent late must be corrected too. The cut comes at the worst time, while the agent has the fleet's turn.
	fast.shopDelay.Store(int64(3 * time.Second))
	probetest.Eventually(t, "a dry run", func() bool { return fast.delayed.Load() > 0 })
	f.cut(fast.host)
	fast.shopDelay.Store(0)
	time.Sleep(40 * time.Second)
	f.mend(fast.host)
	f.awaitCalm()
	f.wantNoPageFromAHub()

	fast.shop.Set(probetest.Broken, "/checkout")
	slow.shop.Set(probetest.Broken, "/checkout")
	page := f.awaitMessage(paged, "checkout")
	f.setEverywhere(probetest.Up, "/checkout")
	f.awaitEnd("checkout", page)
	f.wantRunsCountedOnce("checkout")
	f.wantRunsCountedOnce("pay")
	f.wantOnlyHubsToHavePosted()
	for _, hub := range f.hubs {
		for _, location := range fleetLocations {
			for _, r := range runsAt(hub, "checkout", location) {
				if r.StartedAt.Before(began.Add(-time.Minute)) || time.Until(r.StartedAt) > time.Minute {
					t.Fatalf("%s has a run of %s at %s", hub.host.name, location, r.StartedAt)
				}
			}
		}
	}
}
