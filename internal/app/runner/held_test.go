package runner_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/probetest"
)

// matrixOutage lets a matrix of eight with a verify pass for a minute, and then fails the paths with a prefix for three.
// It returns the uptime during the outage, and each impact that the service had after its first 70 s.
func matrixOutage(t *testing.T, host, prefix string) (uptime float64, impacts map[alerting.Impact]bool) {
	t.Helper()
	impacts = map[alerting.Impact]bool{}
	synctest.Test(t, func(t *testing.T) {
		var broken atomic.Bool
		rig := apprig.Start(t, fmt.Sprintf(`
defaults: {base_url: "http://%s", every: 10s}
journeys:
  - name: buy
    service: shop
    matrix: {sku: [A, B, C, D, E, F, G, H]}
    steps:
      - method: POST
        url: "/buy/${matrix.sku}"
        dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true, verify: {url: /orders, expect: json.orders == 0}}
`, host), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if broken.Load() && strings.HasPrefix(r.URL.Path, prefix) {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = io.WriteString(w, `{"dry_run": true, "orders": 0}`)
		}))
		time.Sleep(time.Minute)
		began := time.Now()
		broken.Store(true)
		// Three failing dry runs are let through each 30 s, so the failures that show a total outage are in just after a minute.
		time.Sleep(70 * time.Second)
		for range 110 {
			time.Sleep(time.Second)
			shop, _ := rig.Evaluator.Service("shop")
			impacts[shop.Impact] = true
		}

		var counts alerting.Counts
		for _, j := range rig.Runner.Config().Journeys {
			runs, err := rig.Store.Runs(t.Context(), alerting.RunQuery{Journey: j.Name(), Since: began, Limit: 1000})
			probetest.Must(t, err)
			for _, run := range runs {
				if run.Counts() {
					counts.Add(run.Tally())
				}
			}
		}
		uptime, _ = counts.Uptime()
		for _, trouble := range rig.Evaluator.Snapshot().OpenIncidents()[0].Journeys {
			if trouble.Failure.Class == checks.ClassHeld {
				t.Errorf("a run that was never sent is given as the failure of %s", trouble.Journey)
			}
		}
		if counts.Runs < 100 && prefix == "/buy/" {
			t.Errorf("only %d of the 144 scheduled runs of the outage count", counts.Runs)
		}

		broken.Store(false)
		time.Sleep(3 * time.Minute)
		if open := rig.Evaluator.Snapshot().OpenIncidents(); len(open) > 0 {
			t.Errorf("after the recovery, the open incidents are %+v", open)
		}
	})
	return uptime, impacts
}

func TestATotalOutageOfAMatrixLooksTotalThoughMostRunsAreHeldBack(t *testing.T) {
	uptime, impacts := matrixOutage(t, "total.test", "/buy/")
	if uptime > 0 || len(impacts) != 1 || !impacts[alerting.MajorOutage] {
		t.Errorf("the uptime was %.2f, and the impacts %v", uptime, impacts)
	}
}

func TestOneBrokenJourneyOfAMatrixDoesNotMakeTheOthersLookBroken(t *testing.T) {
	uptime, impacts := matrixOutage(t, "partial.test", "/buy/G")
	if uptime < 0.8 || uptime > 0.9 || len(impacts) != 1 || !impacts[alerting.PartialOutage] {
		t.Errorf("with one of eight broken, the uptime was %.2f, and the impacts %v", uptime, impacts)
	}
}
