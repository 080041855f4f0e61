//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/probetest"
	"github.com/probe/probe/internal/slacktest"
	"github.com/probe/probe/internal/wire"
)

func TestFullDiskStopsNoAlertAndHealsUnaided(t *testing.T) {
	const size = 4 << 20
	disk, target, slack := t.TempDir(), probetest.NewTarget(t), slacktest.Start(t)
	probetest.Must(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", size)))
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf("storage: {path: %s/probe.db}\njourneys: [{name: pay, every: 200ms, steps: [{url: %s/pay}]}]", disk, target.URL)).Start()
	p.AwaitVerdict("pay", alerting.Healthy)

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	awaitMessage(t, slack, "probe: cannot write to its database")
	target.Set(probetest.Broken, "/pay")
	awaitMessage(t, slack, "pay: its journey is failing")
	target.Set(probetest.Up, "/pay")
	awaitMessage(t, slack, "pay has recovered")

	probetest.Must(t, os.Remove(filler))
	awaitMessage(t, slack, "no longer the case: cannot write to its database")
	p.Stop()
	p.Start()
	if failed := probetest.Get[wire.RunList](p, "/journeys/pay/runs?only=bad").Runs; len(failed) < 3 || len(p.Incidents()) != 2 {
		t.Errorf("from the time when the disk was full, %d failed runs and %d incidents were stored", len(failed), len(p.Incidents()))
	}
}
