package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/probetest"
)

// shop answers every path alike.
type shop struct {
	requests              atomic.Int32
	broken, ignoresMarker atomic.Bool
	delay                 time.Duration
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	_, _ = io.Copy(io.Discard, r.Body)
	time.Sleep(s.delay)
	if s.broken.Load() {
		w.WriteHeader(http.StatusInternalServerError)
	}
	_, _ = fmt.Fprintf(w, `{"dry_run": %t}`, !s.ignoresMarker.Load())
}

func checkout(name, host string) string {
	return fmt.Sprintf(`
journeys:
  - name: %s
    every: 10s
    steps: [{method: POST, url: "http://%s/pay", dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]
`, name, host)
}

func TestARareJourneyIsConfirmedByExtraRunsThatAreStoredAsSuch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shop
		s.broken.Store(true)
		rig := apprig.Start(t, `journeys: [{name: daily, every: 24h, steps: [{url: "http://rare.test/"}]}]`, &s)
		time.Sleep(2 * time.Minute)

		if !rig.Evaluator.Snapshot().IsOpen(alerting.Availability, "daily") {
			t.Errorf("after %d requests, no incident is open", s.requests.Load())
		}
		runs, err := rig.Store.Runs(t.Context(), alerting.RunQuery{Journey: "daily", Limit: 100})
		probetest.Must(t, err)
		if len(runs) != int(s.requests.Load()) || runs[0].Trigger != checks.Confirm {
			t.Errorf("the shop got %d requests, and the stored runs are %+v", s.requests.Load(), runs)
		}
	})
}

func TestAQuarantineStopsTheJourneyThroughARenameUntilItIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shop
		s.ignoresMarker.Store(true)
		rig := apprig.Start(t, checkout("pay", "quarantine.test"), &s)
		time.Sleep(time.Minute)
		rig.Configure(checkout("renamed", "quarantine.test"))
		time.Sleep(time.Minute)

		open := rig.Evaluator.Snapshot().OpenIncidents()
		status, _ := rig.Evaluator.Service("renamed")
		if s.requests.Load() != 1 || len(open) != 1 || open[0].Kind != alerting.Safety || !status.Journeys[0].Quarantined {
			t.Fatalf("%d requests, the incidents %+v, and the status %+v", s.requests.Load(), open, status)
		}

		s.ignoresMarker.Store(false)
		if !rig.Runner.Release("renamed") {
			t.Fatal("there was nothing to release")
		}
		time.Sleep(time.Minute)
		if open := rig.Evaluator.Snapshot().OpenIncidents(); s.requests.Load() < 5 || len(open) > 0 {
			t.Errorf("after the release: %d requests, and the incidents %+v", s.requests.Load(), open)
		}
	})
}

func TestAQuarantineInTheDatabaseIsAdopted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shop
		rig := apprig.Start(t, checkout("pay", "adopted.test"), &s)
		time.Sleep(time.Minute)
		rig.Store.SaveQuarantine(checks.Quarantine{ID: "from-check", Journey: "pay", Reason: "probe check saw a write"})
		time.Sleep(2 * time.Second)

		before := s.requests.Load()
		time.Sleep(time.Minute)
		if open := rig.Evaluator.Snapshot().OpenIncidents(); s.requests.Load() != before || len(open) != 1 {
			t.Errorf("%d more requests, and the incidents %+v", s.requests.Load()-before, open)
		}
	})
}

func TestAnImpatientStopStillJudgesADryRunInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := shop{delay: 3 * time.Second}
		s.ignoresMarker.Store(true)
		rig := apprig.Start(t, checkout("pay", "stop.test"), &s)
		for s.requests.Load() == 0 {
			time.Sleep(100 * time.Millisecond)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		rig.Runner.Stop(ended)

		rig.Evaluator.Evaluate()
		if open := rig.Evaluator.Snapshot().OpenIncidents(); len(open) != 1 || open[0].Kind != alerting.Safety {
			t.Errorf("the open incidents are %+v", open)
		}
	})
}

func TestARunAtAPodIsRefusedForAnUnprovenARemovedOrAStoppedJourney(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s shop
		s.broken.Store(true)
		rig := apprig.Start(t, checkout("pay", "pods.test"), &s)
		runAt := func(journey string) error {
			steps := []string{rig.Runner.Plan("pay")[0].Name}
			_, err := rig.Runner.RunAt(t.Context(), journey, checks.Pod{Name: "a", Address: "pod.test:80", Steps: steps})
			return err
		}
		if runAt("pay") == nil {
			t.Error("a dry run that was never proven went to a pod")
		}

		s.broken.Store(false)
		time.Sleep(time.Minute)
		probetest.Must(t, runAt("pay"))
		if runAt("gone") == nil {
			t.Error("a journey that is not in the config was run")
		}
		rig.Runner.Drain()
		if runAt("pay") == nil {
			t.Error("a run began during a shutdown")
		}
	})
}

func TestProbeCountsAsAtWorkOnlyUntilARunIsMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := apprig.Start(t, checkout("pay", "alive.test"), &shop{})
		time.Sleep(time.Minute)
		if !rig.Runner.IsRunningJourneys() {
			t.Error("journeys run, but probe does not count as at work")
		}
		rig.Runner.Drain()
		time.Sleep(time.Minute)
		if rig.Runner.IsRunningJourneys() {
			t.Error("no journey runs, but probe counts as at work")
		}
	})
}
