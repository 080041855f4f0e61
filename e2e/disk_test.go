//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const diskSize = 4 << 20

// mountEmptyDisk lasts until the test ends, and shows only in the tests' mount namespace.
func mountEmptyDisk(t *testing.T, folder string) string {
	t.Helper()
	probetest.Must(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprint("size=", diskSize)))
	t.Cleanup(func() { _ = syscall.Unmount(folder, syscall.MNT_DETACH) })
	return folder
}

func fill(t *testing.T, disk string) (filler string) {
	t.Helper()
	filler = filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, diskSize), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	return filler
}

func TestFullDiskStopsNoAlertAndHealsUnaided(t *testing.T) {
	disk, target, slack := mountEmptyDisk(t, t.TempDir()), probetest.NewTarget(t), slacktest.Start(t)
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(
		"storage: {path: %s/probe.db}\njourneys: [{name: pay, every: 200ms, steps: [{url: %s/pay}]}]", disk, target.URL)).Start()
	p.AwaitVerdict("pay", alerting.Healthy)

	filler := fill(t, disk)
	awaitMessage(t, slack, "probe: cannot write to its database")
	target.Set(probetest.Broken, "/pay")
	awaitMessage(t, slack, "pay: its journey is failing")
	target.Set(probetest.Up, "/pay")
	awaitMessage(t, slack, "pay has recovered")

	probetest.Must(t, os.Remove(filler))
	awaitMessage(t, slack, "probe no longer reports “cannot write to its database")
	p.Stop()
	p.Start()
	if failed := probetest.Get[apijson.RunList](p, "/journeys/pay/runs?only=bad").Runs; len(failed) < 3 || len(p.Incidents()) != 2 {
		t.Errorf("from the time when the disk was full, %d failed runs and %d incidents were stored", len(failed), len(p.Incidents()))
	}
}

func TestProbeStartsOnAFullDisk(t *testing.T) {
	disk, target, slack := mountEmptyDisk(t, t.TempDir()), probetest.NewTarget(t), slacktest.Start(t)
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(
		"storage: {path: %s/probe.db}\njourneys: [{name: pay, every: 200ms, steps: [{url: %s/pay}]}]", disk, target.URL)).Start()
	p.AwaitRuns("pay", 1)
	p.Stop()
	fill(t, disk)
	target.Set(probetest.Broken, "/pay")
	p.Start()
	awaitMessage(t, slack, "pay: its journey is failing")
	p.Kill()
	p.Start().AwaitVerdict("pay", alerting.Failing)
}

func TestMaintenanceFollowsTheLocalCalendarWithoutZoneFiles(t *testing.T) {
	if _, err := os.Stat("/usr/share/zoneinfo"); err == nil {
		mountEmptyDisk(t, "/usr/share/zoneinfo")
	}
	_, config := publicHome(t)
	p := probetest.New(t, config+`maintenance: [{name: nightly, cron: "0 23 * * *", duration: 2h, timezone: Australia/Perth}]`)
	p.Env = []string{"GOROOT=" + p.Folder, "ZONEINFO="} // Go has zone files of its own
	// Perth is eight hours ahead all year, so the window ends on the next day there.
	start := time.Now().UTC().Add(-17 * time.Hour).Truncate(24 * time.Hour).Add((24 + 15) * time.Hour)
	awaitStatusPage(t, p.Start(), "/api/v2/scheduled-maintenances.json",
		`"scheduled_for":"`+start.Format("2006-01-02T15:04"), `"scheduled_until":"`+start.Add(2*time.Hour).Format("2006-01-02T15:04"))
}
