//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
	"github.com/probe/probe/store"
)

// passes makes runs of the journey home.
func passes(from time.Time, every time.Duration, count int) []alerting.Run {
	runs := make([]alerting.Run, count)
	for i := range runs {
		runs[i] = alerting.Run{Service: "home", Readiness: alerting.Readiness{State: alerting.Unknown}, Result: checks.Result{
			Journey: "home", StartedAt: from.Add(time.Duration(i) * every),
			Duration: 80 * time.Millisecond, Outcome: checks.Pass, Trigger: checks.Scheduled,
			Steps: []checks.StepResult{{Name: "step 1", Method: http.MethodGet, URL: "/", Status: http.StatusOK}},
		}}
	}
	return runs
}

// seed gives a database a past, as if a probe had run then.
func seed(t *testing.T, path string, runs []alerting.Run) {
	t.Helper()
	for some := range slices.Chunk(runs, 50_000) {
		s, err := store.Open(t.Context(), store.Options{Path: path, Retention: store.Retention{Runs: 365 * 24 * time.Hour}})
		probetest.Must(t, err)
		for _, r := range some {
			s.AddRun(r)
		}
		probetest.Must(t, s.Close(t.Context()))
	}
}

func awaitStatusPage(t *testing.T, p *probetest.Probe, path string, texts ...string) (page string) {
	t.Helper()
	for _, text := range texts {
		probetest.Eventually(t, path+" to say "+text, func() bool {
			_, page = probetest.Fetch(t, http.MethodGet, p.Public+path, "")
			return strings.Contains(page, text)
		})
	}
	return page
}

func publicHome(t *testing.T) (*probetest.Target, string) {
	target := probetest.NewTarget(t)
	return target, fmt.Sprintf("services: [{name: home, public: true}]\n"+
		"journeys: [{name: home, every: 200ms, steps: [{url: %s/home}]}]\n", target.URL)
}

func TestFiveHoursOffAreNoDataAndOutsideTheRatio(t *testing.T) {
	_, config := publicHome(t)
	p, stopped := probetest.New(t, config), time.Now().Truncate(time.Hour).Add(-5*time.Hour)
	runs := passes(stopped.Add(-time.Hour), time.Second, 1000)
	runs[0].Outcome, runs[0].Failure = checks.Fail, &checks.Failure{Class: checks.ClassStatus}
	seed(t, filepath.Join(p.Folder, "probe.db"), runs)
	p.Start().AwaitRuns("home", 1)
	history := probetest.Get[apijson.History](p, "/services/home/history?range=24h")
	var counted, empty int64
	for _, b := range history.Buckets {
		counted += b.Runs
		if !b.Start.Before(stopped) && b.Start.Before(stopped.Add(5*time.Hour)) && b.Runs == 0 && b.Failed == 0 {
			empty++
		}
	}
	if empty != 5 || counted <= 1000 || *history.Uptime != 1-1/float64(counted) || len(p.Incidents()) > 0 {
		t.Errorf("%d empty hours, uptime %v of %d runs, incidents %+v", empty, *history.Uptime, counted, p.Incidents())
	}
	awaitStatusPage(t, p, "/", "<b>99.9", ": No data")
}

func TestFailuresInMaintenanceHaveTheirOwnStateAndPageNobody(t *testing.T) {
	slack := slacktest.Start(t)
	target, config := publicHome(t)
	target.Set(probetest.Broken, "/home")
	p := probetest.New(t, config+slackNotifier(slack)+
		fmt.Sprintf("maintenance: [{name: upgrade, start: %s, duration: 1h}]", time.Now().Add(-time.Minute).Format(time.RFC3339)))
	seed(t, filepath.Join(p.Folder, "probe.db"), passes(time.Now().Add(-time.Hour), time.Second, 10))
	p.Start().AwaitVerdict("home", alerting.Failing)
	p.AwaitRuns("home", 5)
	p.Stop()
	p.Start()
	awaitStatusPage(t, p, "/", "Maintenance in progress", "<b>100%</b> uptime since", ": Under maintenance")
	if uptime := probetest.Get[apijson.History](p, "/services/home/history?range=24h").Uptime; *uptime != 1 || len(slack.Messages()) > 0 {
		t.Errorf("uptime %v, messages %+v", *uptime, slack.Messages())
	}
}

func TestOneFailureInAHundredThousandIsNeverAHundredPercent(t *testing.T) {
	_, config := publicHome(t)
	p, runs := probetest.New(t, config), passes(time.Now().Add(-4*time.Hour), 100*time.Millisecond, 100_000)
	runs[0].Outcome, runs[0].Failure = checks.Fail, &checks.Failure{Class: checks.ClassStatus}
	seed(t, filepath.Join(p.Folder, "probe.db"), runs)
	page := awaitStatusPage(t, p.Start(), "/", "%</b> uptime since")
	dashboard := p.Text("/service?name=home&range=24h")
	if !strings.Contains(page, "<b>99.99") || !strings.Contains(dashboard, "Uptime over 24h</dt><dd>99.99") {
		t.Errorf("the status page:\n%s\nThe dashboard:\n%s", page, dashboard)
	}
}

// multiply copies a database's runs, which are one journey's, until there are so many.
func multiply(t *testing.T, path string, wanted int) {
	db := openSQL(t, path)
	columns := queryOne[string](t, db, `SELECT group_concat(name) FROM pragma_table_info('runs') WHERE name != 'id'`)
	for queryOne[int](t, db, `SELECT max(id) FROM runs`) < wanted {
		_, err := db.ExecContext(t.Context(), fmt.Sprintf(`INSERT INTO runs (%s) SELECT %[1]s FROM runs WHERE id <= 250000;
			UPDATE checkpoint SET last_run = (SELECT max(id) FROM runs)`, columns))
		probetest.Must(t, err)
	}
	probetest.Must(t, db.Close())
}

func testPruningABacklog(t *testing.T) {
	const backlog = 2_000_000
	_, config := publicHome(t)
	p := probetest.New(t, config)
	path := filepath.Join(p.Folder, "probe.db")
	seed(t, path, passes(time.Now().AddDate(0, 0, -30), time.Second, 1000))
	multiply(t, path, backlog)
	sizeOf := func(name string) int64 {
		info, err := os.Stat(name)
		probetest.Must(t, err)
		return info.Size()
	}
	full := sizeOf(path)
	p.Start()
	db, began := openSQL(t, path), time.Now()
	defer func() { _ = db.Close() }()

	var largestFile, largestLog int64
	var slowestPage time.Duration
	for _, left := range []int{backlog / 2, 0} {
		probetest.Eventually(t, fmt.Sprint(left, " old runs to be left"), func() bool {
			time.Sleep(250 * time.Millisecond)
			asked := time.Now()
			p.Text("/service?name=home")
			slowestPage = max(slowestPage, time.Since(asked))
			largestFile = max(largestFile, sizeOf(path))
			largestLog = max(largestLog, sizeOf(path+"-wal"))
			return queryOne[int](t, db, `SELECT min(id) FROM runs`) > backlog-left
		})
	}
	took := time.Since(began)
	probetest.Eventually(t, "the file to shrink", func() bool { return sizeOf(path) < full*3/4 })
	metrics := p.Text("/metrics")
	runs := sumOf(t, metrics, "probe_scheduler_lateness_seconds_count")
	punctual := sumOf(t, metrics, `probe_scheduler_lateness_seconds_bucket{le="0.1"}`)
	t.Logf("%d MiB pruned in %s; the log reached %d MiB, the slowest page took %s, and %v of %v runs began within 100 ms",
		full>>20, took.Round(time.Second), largestLog>>20, slowestPage.Round(time.Millisecond), punctual, runs)
	if largestFile > full+1<<20 || largestLog > 16<<20 || slowestPage > 5*time.Second ||
		punctual < runs*0.9 || sumOf(t, metrics, "probe_store_errors_total") > 0 {
		t.Error("pruning got in the way")
	}
	days := probetest.Get[apijson.History](p, "/services/home/history?range=90d").Buckets
	if days[len(days)-32].Runs+days[len(days)-31].Runs+days[len(days)-30].Runs != 1000 {
		t.Errorf("the rollups of the pruned runs are gone: %+v", days)
	}
}
