//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

// Two journeys take turns at one browser, so that it never waits for the schedule. A second would starve other tests.
const browserSoakConfig = `
browser: {max_concurrent: 1}
defaults: {base_url: %q, every: 100ms, timeout: 1m, tls: {insecure: true}}
journeys:
  - name: first
    steps: &buy
      - browser:
          url: /shop.html
          do: [{click: {role: button, name: Add to cart}}, {see: Total 12}, {click: {role: button, name: Place order}}]
          requests:
            - {url: /cart, read_only: this shop keeps no cart}
            - {url: /quote, read_only: calculates the total}
            - {url: /orders, stop: true, expect: json.total == 12}
        expect: size(page.errors) == 0 && size(page.failed) == 0
  - {name: second, steps: *buy}
`

var (
	ownPSS      = regexp.MustCompile(`Pss_(?:Anon|Shmem): +(\d+) kB`)
	droppedRuns = regexp.MustCompile(`probe_journey_runs_dropped_total\{.*reason="(\w+)".*\} [1-9]`)
)

// megabytesOf is a process's PSS without its mapped files, whose share changes whenever another test starts the same program.
func megabytesOf(process int) (sum float64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", process)) // it may have ended
	for _, match := range ownPSS.FindAllSubmatch(rollup, -1) {
		kilobytes, _ := strconv.ParseFloat(string(match[1]), 64)
		sum += kilobytes / 1000
	}
	return sum
}

// footprint is what probe and its browser hold in the middle of a run.
type footprint struct {
	probe, browser      float64 // MB
	processes, profiles float64
}

func (p browsingProbe) footprint() footprint {
	profiles, _ := filepath.Glob(p.folder + "/*")
	f := footprint{probe: megabytesOf(p.ProcessID()), profiles: float64(len(profiles))}
	for process := range p.processes() {
		f.browser += megabytesOf(process)
		f.processes++
	}
	return f
}

func TestBrowserRuns500TimesWithNoFalseFailureAndFlatMemory(t *testing.T) {
	t.Parallel()
	const runs = 500
	s := newSite(t, true)
	p := newBrowsingProbe(t, fmt.Sprintf(browserSoakConfig, s.URL))
	var mu sync.Mutex
	var samples []footprint
	s.page("/cart", "{}")
	s.HandleFunc("/orders", func(http.ResponseWriter, *http.Request) { t.Error("an order has arrived") })
	// The page waits for this answer, so each sample is from the same moment of a run.
	s.HandleFunc("/quote", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		samples = append(samples, p.footprint())
		_, _ = io.WriteString(w, `{"total": 12}`)
	})
	began := time.Now()
	p.Start()

	// The wait is in parts, so that its deadline is for progress and not for speed.
	for reached := 10; reached <= runs; reached += 10 {
		probetest.Eventually(t, fmt.Sprint("run ", reached), func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(samples) >= reached
		})
	}
	var stored []apijson.Run
	probetest.Eventually(t, "the runs to be stored", func() bool {
		stored = slices.Concat(
			probetest.Get[apijson.RunList](p.Probe, "/journeys/first/runs?limit=1000").Runs,
			probetest.Get[apijson.RunList](p.Probe, "/journeys/second/runs?limit=1000").Runs)
		return len(stored) >= runs
	})
	t.Logf("%d runs in %s", len(stored), time.Since(began).Round(time.Second))
	for _, run := range stored {
		if run.Outcome != checks.Pass {
			t.Errorf("a run of a healthy page was a %s: %s", run.Outcome, run.Message)
		}
	}
	// The schedule is quicker than the browser, so runs overlap. Any other reason to drop one is a fault.
	for _, dropped := range droppedRuns.FindAllStringSubmatch(p.Text("/metrics"), -1) {
		if dropped[1] != "overlap" {
			t.Errorf("runs were dropped: %s", dropped[0])
		}
	}
	if incidents := p.Incidents(); len(incidents) > 0 {
		t.Errorf("a healthy page has opened %+v", incidents)
	}
	p.Stop()
	probetest.Eventually(t, "no process or profile to be left", p.isClean)
	mu.Lock()
	defer mu.Unlock()
	wantFlat(t, samples)
}

// wantFlat takes a sample for each run. A browser is replaced after 100 runs, which would hide what it leaks. So the
// fifth browser is compared with the second, and also with its own youth. The first 100 runs fill probe's caches.
func wantFlat(t *testing.T, samples []footprint) {
	t.Helper()
	ofProbe := func(f footprint) float64 { return f.probe }
	ofBrowser := func(f footprint) float64 { return f.browser }
	for _, gauge := range []struct {
		name        string
		read        func(footprint) float64
		early, late []footprint
		slack       float64
	}{
		{"probe's MB", ofProbe, samples[100:200], samples[400:500], 8},
		{"the browser's MB, from one to another", ofBrowser, samples[100:200], samples[400:500], 15},
		{"the browser's MB, as it ages", ofBrowser, samples[410:440], samples[470:500], 15},
		{"the browser's processes", func(f footprint) float64 { return f.processes }, samples[100:200], samples[400:500], 1},
		{"profiles", func(f footprint) float64 { return f.profiles }, samples[100:200], samples[400:500], 0},
	} {
		early, late := medianOf(gauge.early, gauge.read), medianOf(gauge.late, gauge.read)
		t.Logf("%s: %.1f early, %.1f late", gauge.name, early, late)
		if early == 0 || late > early+gauge.slack {
			t.Errorf("%s: want a figure that grows by %g at most", gauge.name, gauge.slack)
		}
	}
}

func medianOf(samples []footprint, read func(footprint) float64) float64 {
	var figures []float64
	for _, sample := range samples {
		figures = append(figures, read(sample))
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}
