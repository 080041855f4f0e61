package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestBackupOfARunningProbeRestoresItsHistoryAndQuarantine(t *testing.T) {
	p, target, slack := startShop(t, "  - {name: clock, steps: [{url: /clock}]}")
	p.AwaitRuns("clock", 1)
	target.Set(probetest.PlacesOrders, "/checkout")
	awaitMessage(t, slack, "dry-run-checkout is quarantined")
	p.AwaitDelivery()
	var before []apijson.Run
	probetest.Eventually(t, "the unproven run is stored", func() bool {
		before = probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs?limit=1000").Runs
		return len(before) > 0 && before[0].Failure != nil
	})
	p.AwaitRuns("clock", 10)
	incident := p.Incidents()[0]

	p.Expect("backup copy.db", 0, "Copied probe.db to copy.db")
	p.Expect("backup probe.db", 2, "probe.db exists, and is left as it is")
	p.Expect("backup nowhere/copy.db", 2, "cannot create nowhere/copy.db")
	p.AwaitRuns("clock", 1)

	p.Kill()
	lost, _ := filepath.Glob(filepath.Join(p.Folder, "probe.db*"))
	for _, file := range lost {
		probetest.Must(t, os.Remove(file))
	}
	probetest.Must(t, os.Rename(filepath.Join(p.Folder, "copy.db"), filepath.Join(p.Folder, "probe.db")))
	p.Start().AwaitRuns("clock", 5)
	after, incidents := probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs?limit=1000").Runs, p.Incidents()
	if len(after) != len(before) || len(incidents) != 1 || incidents[0].ID != incident.ID || target.Orders() != 1 {
		t.Errorf("%d runs of %d, incidents %+v, %d orders", len(after), len(before), incidents, target.Orders())
	}
}
